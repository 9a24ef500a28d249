//! Driving Codex with nobody watching.

use std::process::Command;

use anyhow::Result;
use serde_json::Value;

use crate::agents::headless::{text, token_count};
use crate::agents::{
    Access, AgentReport, Headless, LaunchOptions, Payer, Payment, Purpose, Tokens, Variables,
};

pub const HEADLESS: Headless = Headless {
    payment: Payment {
        // `codex exec` prefers the first of these to a stored login.
        key_variables: |_| vec!["CODEX_API_KEY".into(), "OPENAI_API_KEY".into()],
        base_url_variable: None,
        configured_variables: |_, _| Variables::new(),
        impose,
    },
    takes_session: false,
    configure,
    on_line,
    status_of_exit: |_| None,
};

fn configure(command: &mut Command, options: &LaunchOptions) -> Result<()> {
    command
        .args([
            "exec",
            "--json",
            "--skip-git-repo-check",
            "-c",
            r#"approval_policy="never""#,
        ])
        .args(options.model_flag());
    command.args::<&[&str], _>(match options.purpose {
        Purpose::Answer => &[
            "-s",
            "read-only",
            "-c",
            "features.shell_tool=false",
            "-c",
            r#"web_search="disabled""#,
        ],
        Purpose::Work {
            access: Access::Full,
            ..
        } => &["-s", "danger-full-access"],
        Purpose::Work { .. } => &["-s", "workspace-write"],
    });
    Ok(())
}

fn impose(command: &mut Command, payer: &Payer) -> Result<()> {
    if payer.key.is_some() {
        // The snapshot is a file of the shell's variables, the key's among them, and it outlives a kill.
        command.args(["-c", "features.shell_snapshot=false"]);
    }
    Ok(())
}

fn on_line(report: &mut AgentReport, event: &Value) {
    let item = &event["item"];
    match event["type"].as_str().unwrap_or_default() {
        "thread.started" => report.session = text(&event["thread_id"]),
        "item.completed" if item["type"] == "agent_message" => {
            report.answer = text(&item["text"]).unwrap_or_default()
        }
        "item.completed" if item["status"] == "declined" => {
            report.denied.extend(text(&item["type"]))
        }
        "turn.completed" => {
            report.finished = true;
            report.note_totals(vec![(None, total_of_thread(&event["usage"]))]);
        }
        "turn.failed" => report.error = text(&event["error"]["message"]),
        _ => {}
    }
}

/// The output names no model, and says nothing of single requests.
fn total_of_thread(usage: &Value) -> Tokens {
    let tokens = Tokens {
        input: token_count(&usage["input_tokens"]),
        cache_write: token_count(&usage["cache_write_input_tokens"]),
        cache_read: token_count(&usage["cached_input_tokens"]),
        output: token_count(&usage["output_tokens"]),
        reasoning: token_count(&usage["reasoning_output_tokens"]),
        cache_write_1h: 0,
    };
    tokens.less_cache_in_input().less_reasoning_in_output()
}

#[cfg(test)]
mod tests {
    use super::HEADLESS;

    const OUTPUT: &str = include_str!("../../../tests/data/output/codex.jsonl");

    #[test]
    fn the_running_total_is_split_into_buckets_and_never_summed() {
        let served = [(None, [2312, 639, 8576, 121, 49, 0])];
        assert_eq!(HEADLESS.usage_in(OUTPUT), served);
        assert_eq!(HEADLESS.usage_in(&OUTPUT.repeat(2)), served);
    }
}
