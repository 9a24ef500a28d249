//! Each example, with the real programs that it is for.

use serde_json::Value;

use crate::rig::{await_port, free_port, lab};
use crate::support::{Lab, column, eventually, independent, sample_plan};

fn project(plan: &Value) -> Lab {
    let mut lab = lab();
    lab.export(
        "EXAMPLES",
        format!("{}/examples", crate::support::REPOSITORY),
    );
    lab.start_project(plan);
    lab
}

#[test]
fn the_provider_wrapper_plans() {
    let lab = project(&independent(1));
    let port = free_port();
    let server = r#"
import http.server, json, os, sys
class Model(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["content-length"])))
        assert asked["model"] == "m" and "Export orders" in asked["messages"][0]["content"]
        plan = open(os.environ["DATA"] + "/plans/order-export.create-plan.json").read()
        self.send_response(200)
        self.end_headers()
        message = {"content": f"```json\n{plan}```"}
        self.wfile.write(json.dumps({"choices": [{"message": message}]}).encode())
http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Model).serve_forever()"#;
    lab.write("server.py", server);
    let _server = lab.spawn(&format!("exec python3 ~/server.py {port}"));
    await_port(port);
    let wrapper = format!("MODEL=m BASE_URL=http://127.0.0.1:{port} $EXAMPLES/provider-wrapper.sh");
    assert_eq!(
        lab.records(&format!(
            "cuer plan --print-prompt Export orders | {wrapper} | cuer plan --planner-response -"
        ))
        .len(),
        9
    );
}

#[test]
fn the_timers_are_valid_and_their_commands_work() {
    let lab = project(&independent(1));
    lab.ok("cuer install binary");
    lab.ok("cuer add-account --provider command --name main --command 'touch $CUER_TASK'");
    lab.ok("crontab -n $EXAMPLES/crontab");
    lab.ok("grep -v '^#' $EXAMPLES/crontab | cut -d' ' -f6- | \
         env -i HOME=~ PATH=/usr/bin:/bin sh -e");
    lab.ok("cuer add-task More");
    lab.ok("sed -n \"s|%h|$HOME|g; s/^ExecStart=//p\" $EXAMPLES/systemd/*.service | sh -e");
    assert_eq!(lab.statuses(), "done done");
    lab.ok("CODEX_HOME=~/'50% \"odd\"' ~/.local/bin/cuer install timer");
    lab.ok("cp $EXAMPLES/systemd/* ~/.config/systemd/user");
    let verify = "XDG_RUNTIME_DIR=~ systemd-analyze --user verify ~/.config/systemd/user/* 2>&1";
    let complaints = lab.text(verify);
    assert!(!complaints.contains("cuer"), "{complaints}");
}

#[test]
fn the_git_hooks_report_a_task_and_refuse_a_push() {
    let lab = project(&independent(2));
    lab.ok("cp $EXAMPLES/git-hooks/* .git/hooks && git init -q --bare ~/remote");
    lab.fails(
        0,
        "git commit --allow-empty -m Work -m \"Cuer-Task: $(cuer plans | jq -r .id)/T1\"",
        "Step 2",
    );
    assert_eq!(lab.statuses(), "done ready");
    lab.ok("git push ~/remote main:first");
    lab.session("a").spend(21_000_000);
    lab.fails(
        1,
        "git push ~/remote main:second",
        "$21.00 is over the limit of $20.00",
    );
}

#[test]
fn the_jq_recipes_and_the_status_line_print_what_they_say() {
    let lab = project(&independent(2));
    let mut session = lab.session("a");
    session.model = "brand-new";
    let usage = serde_json::json!({
        "input_tokens": 1_000_000,
        "cache_read_input_tokens": 3_000_000,
        "output_tokens": 0,
    });
    session.add(&session.reply(usage));
    let printed =
        lab.text("cuer update-task T2 --kind test > /dev/null && $EXAMPLES/jq-recipes.sh");
    for part in [
        "claude:a turn 1: 1000000 tokens",
        "brand-new: 75%",
        "price:\nbrand-new",
        "attention:\nclaude:a",
        "first:\nT2",
    ] {
        assert!(printed.contains(part), "{part} in {printed}");
    }
    assert!(
        lab.text(
            r#"echo '{"session_id":"a"}' | $(jq -r .statusLine.command $EXAMPLES/statusline.json)"#
        )
        .starts_with("WARN turn 1M")
    );
}

#[test]
fn prometheus_scrapes_the_export_and_fires_the_alert() {
    let lab = project(&independent(1));
    let exporter = free_port();
    let server = free_port();
    lab.session("a").spend(150_000_000);
    lab.ok("mkdir ~/text && $EXAMPLES/prometheus/export.sh ~/text");
    lab.ok("promtool check metrics < ~/text/cuer.prom");
    lab.ok("promtool check rules $EXAMPLES/prometheus/rules.yml");
    let config = format!(
        "global: {{scrape_interval: 1s, evaluation_interval: 1s}}\n\
         rule_files: [rules.yml]\n\
         scrape_configs:\n\
         - {{job_name: node, static_configs: [{{targets: ['127.0.0.1:{exporter}']}}]}}\n"
    );
    lab.write("prometheus.yml", config);
    let collect =
        "--collector.disable-defaults --collector.textfile --collector.textfile.directory ~/text";
    let _exporter = lab.spawn(&format!(
        "exec prometheus-node-exporter --web.listen-address 127.0.0.1:{exporter} {collect}"
    ));
    lab.ok("cp $EXAMPLES/prometheus/rules.yml ~");
    let _server = lab.spawn(&format!(
        "cd && exec prometheus --config.file prometheus.yml --storage.tsdb.path db \
         --web.listen-address 127.0.0.1:{server}"
    ));
    let alerts = || {
        lab.run(&format!(
            "curl -sf 127.0.0.1:{server}/api/v1/alerts | jq -c '.data.alerts[].labels'"
        ))
        .records()
    };
    eventually("the alert", || !alerts().is_empty());
    assert_eq!(column(&alerts(), "alertname"), "AgentsSpendHeavily");
    assert_eq!(
        alerts()[0]["machine_id"],
        lab.one("cuer events")["machine_id"]
    );
}

#[test]
fn gnu_parallel_spreads_the_tasks_and_reports_back() {
    let lab = project(&sample_plan());
    lab.exits(
        1,
        "$EXAMPLES/parallel.sh 'head -1 | tee -a ~/seen | grep -qv T7' --jobs 3",
    );
    assert_eq!(
        lab.statuses(),
        "done done done done done done failed blocked"
    );
    lab.ok("cuer update-task T7 --status ready && $EXAMPLES/parallel.sh 'head -1 >> ~/seen'");
    assert_eq!(
        lab.text("cut -d: -f1 ~/seen | sort | cut -c8- | xargs"),
        "T1 T2 T3 T4 T5 T6 T7 T7 T8"
    );
}
