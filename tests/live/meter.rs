//! Uses of the real agents that no recording has.

use serde_json::json;

use crate::rig::{self, Agent, Rig};
use crate::support::{column, eventually, independent, sum};

#[test]
fn deleting_an_opencode_session_loses_no_history_and_hides_no_new_spend() {
    let rig = Rig::new(&rig::OPENCODE, &independent(1));
    let lab = &rig.lab;
    let run = rig::OPENCODE.headless;
    lab.ok(&format!("{run} <<< LAB:loop=3"));
    let first = lab.one("cuer usage")["key"]
        .as_str()
        .unwrap()
        .replace("opencode:", "");
    lab.ok(&format!(
        "opencode session delete {first} && {run} <<< LAB:loop=1"
    ));
    assert_eq!(lab.fresh(), rig.served().iter().sum::<u64>());
}

#[test]
fn pi_on_an_openai_provider_is_exact_with_reasoning() {
    for api in ["openai-completions", "openai-responses"] {
        let rig = Rig::new(
            &Agent {
                mock: "openai",
                ..rig::PI
            },
            &independent(1),
        );
        let provider = json!({
            "api": api,
            "apiKey": "made-up",
            "models": [{ "id": "lab-model", "reasoning": true }],
        });
        let address = r#"{baseUrl: (.providers.anthropic.baseUrl + "/v1")}"#;
        let edit = format!("jq '{{providers: {{lab: ({provider} + {address})}}}}'");
        rig.lab.ok(&format!(
            "cd ~/.pi/agent && {edit} models.json > new && mv new models.json"
        ));
        rig.lab
            .ok("pi -p --model lab/lab-model <<< 'LAB:loop=2 LAB:cw'");
        let served = rig.lab.records("jq -c .usage ~/served.jsonl");
        let usage = rig.lab.one("cuer usage");
        for count in ["input", "cache_write", "cache_read", "output", "reasoning"] {
            assert_eq!(usage[count], sum(&served, count), "{api}: {count}");
        }
    }
}

#[test]
fn a_claude_sub_agent_that_outlives_its_turn_is_counted_in_its_session() {
    let rig = Rig::new(&rig::CLAUDE, &independent(1));
    rig.lab
        .ok("claude -p --allowedTools Bash Agent <<< 'LAB:bgagent=6 LAB:slow=0.2'");
    assert_eq!(
        rig.lab.one("cuer usage --by turn")["fresh"],
        rig.served().iter().sum::<u64>()
    );
}

#[test]
fn gemini_in_a_terminal_has_a_turn_for_each_prompt_and_a_new_session_after_clear() {
    let rig = Rig::new(&rig::GEMINI, &independent(1));
    let lab = &rig.lab;
    lab.ok("tmux new -d -x 120 -y 40 'gemini --approval-mode yolo'");
    let types = |line: &str, replies: usize| {
        eventually("its prompt", || {
            lab.text("tmux capture-pane -p")
                .contains("Type your message")
        });
        lab.ok(&format!(
            "sleep 1; tmux send-keys -l '{line}'; sleep 0.5; tmux send-keys Enter; sleep 1"
        ));
        eventually("its replies", || rig.served().len() == replies);
    };
    types("LAB:loop=2", 3);
    types("LAB:loop=1", 5);
    types("/clear", 5);
    types("LAB:say=bye", 6);
    let served = rig.served();
    eventually("the last row", || lab.fresh() >= served.iter().sum());
    let mut turns = lab.records("cuer usage --by turn");
    turns.sort_by_key(|turn| std::cmp::Reverse(turn["requests"].as_u64()));
    assert_eq!(column(&turns, "turn"), "1 2 1");
    assert_eq!(
        column(&turns, "fresh"),
        format!(
            "{} {} {}",
            served[..3].iter().sum::<u64>(),
            served[3] + served[4],
            served[5]
        )
    );
    assert_eq!(column(&lab.records("cuer scan"), "activity"), "idle idle");
}
