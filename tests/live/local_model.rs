//! A real llama-server. It shows that the protocol is right, not that the plans are good.

use crate::rig::{await_port, free_port, lab};
use crate::support::eventually;

#[test]
#[ignore = "needs a model: tests/live/run --local-model"]
fn llama_server_refuses_a_wrong_key_obeys_the_schema_and_is_metered() {
    let lab = lab();
    let port = free_port();
    let directory = std::env::var("LOCAL_MODEL").unwrap();
    let _server = lab.spawn(&format!(
        "exec {directory}/llama/bin/llama-server -m {directory}/smol.gguf \
         --alias smol --port {port} -c 4096 -np 1 --api-key made-up-key"
    ));
    await_port(port);
    eventually("the model to load", || {
        lab.run(&format!("curl -sf 127.0.0.1:{port}/health")).code == 0
    });
    let url = format!("http://127.0.0.1:{port}/v1");
    lab.ok(&format!(
        "cuer add-account --provider openai-compatible --name local --model smol \
         --base-url {url} --secret-env KEY --secret-store env --max-output-tokens 60"
    ));

    lab.fails(1, "KEY=wrong cuer plan Add a greeting", "answered 401");
    lab.fails(
        1,
        "seq 9000 | KEY=made-up-key cuer plan --goal-file -",
        "context size",
    );
    lab.fails(
        1,
        "KEY=made-up-key cuer plan Add a greeting",
        "cut off at the model's token limit",
    );
    let reply: String = lab
        .read("app/.cuer/logs/planner-response.txt")
        .split_whitespace()
        .collect();
    assert!(reply.starts_with(r#"{"projectId":""#), "{reply}");
    let usage = lab.one("cuer usage --by model");
    assert_eq!(usage["key"], "smol");
    assert_eq!(usage["requests"], 3);
    assert_eq!(usage["output"], 180);
}
