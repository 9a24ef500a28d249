//! Driving Codex with nobody watching.

use std::process::Command;

use anyhow::Result;
use serde_json::Value;

use crate::agents::{
    Access, AgentReport, Headless, LaunchOptions, Payer, Payment, Purpose, ReportedUsage, Tokens,
    Variables, token_count,
};
use crate::json::text;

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
    command.args(["exec", "--json", "--skip-git-repo-check"]);
    command.args(["-c", r#"approval_policy="never""#]);
    options.add_model_flag(command);
    match options.purpose {
        Purpose::Answer => {
            command.args(["-s", "read-only"]);
            command.args(["-c", "features.shell_tool=false"]);
            command.args(["-c", r#"web_search="disabled""#]);
        }
        Purpose::Work { access, .. } => {
            let sandbox = match access {
                Access::Edit | Access::Shell => "workspace-write",
                Access::Full => "danger-full-access",
            };
            command.args(["-s", sandbox]);
        }
    }
    Ok(())
}

fn impose(command: &mut Command, payer: &Payer) -> Result<()> {
    if payer.key.is_some() {
        // The snapshot is a file of the shell's variables, key and all, which outlives a kill.
        command.args(["-c", "features.shell_snapshot=false"]);
    }
    Ok(())
}

fn on_line(report: &mut AgentReport, event: &Value) {
    let item = &event["item"];
    match event["type"].as_str().unwrap_or_default() {
        "thread.started" => report.session = text(&event["thread_id"]),
        "item.completed" if item["type"] == "agent_message" => {
            report.answer = text(&item["text"]).unwrap_or_default();
        }
        "item.completed" if item["status"] == "declined" => {
            report.note_denial(item["type"].as_str());
        }
        "turn.completed" => {
            report.finished = true;
            let total = total_of_thread(&event["usage"]);
            report.note_totals(vec![ReportedUsage::new(None, total)]);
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
