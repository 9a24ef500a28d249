//! Driving Pi with nobody watching.

use std::process::Command;

use anyhow::Result;
use serde_json::Value;

use crate::agents::headless::ANSWER_IN_JSON;
use crate::agents::{Access, AgentReport, Headless, LaunchOptions, Purpose, Tokens, token_count};
use crate::json::{elements, text};

pub const HEADLESS: Headless = Headless {
    payment: super::payment::PAYMENT,
    takes_session: true,
    configure,
    on_line,
    status_of_exit: |_| None,
};

fn configure(command: &mut Command, options: &LaunchOptions) -> Result<()> {
    command.args(["-p", "--mode", "json", "--no-approve"]);
    command.args(["--session-id", options.session]);
    options.add_model_flag(command);
    match options.purpose {
        Purpose::Answer => {
            command.args(["--no-tools", "--no-skills", "--no-context-files"]);
            command.args(["--system-prompt", ANSWER_IN_JSON]);
        }
        Purpose::Work { access, .. } => {
            let tools = match access {
                Access::Edit => "read,edit,write,grep,find,ls",
                Access::Shell | Access::Full => "read,edit,write,grep,find,ls,bash",
            };
            command.args(["--tools", tools]);
        }
    }
    Ok(())
}

fn on_line(report: &mut AgentReport, event: &Value) {
    let message = &event["message"];
    match event["type"].as_str().unwrap_or_default() {
        "message_end" if message["role"] == "assistant" => {
            let blocks = elements(&message["content"]);
            report.answer = blocks.filter_map(|block| block["text"].as_str()).collect();
            report.finished = message["stopReason"] == "stop";
            report.error = text(&message["errorMessage"]);
            report.note_request(None, text(&message["model"]), tokens(&message["usage"]));
        }
        "compaction_end" => {
            // A summary names no model, and is written by the one in use.
            let model = report.usage.last().and_then(|last| last.model.clone());
            report.note_request(None, model, tokens(&event["result"]["usage"]));
        }
        "tool_execution_end" if is_denial(&event["result"]) => {
            report.note_denial(event["toolName"].as_str());
        }
        _ => {}
    }
}

/// A tool that is left off the list does not exist, as far as Pi is concerned.
fn is_denial(result: &Value) -> bool {
    let text = result["content"][0]["text"].as_str().unwrap_or_default();
    text.starts_with("Tool ") && text.ends_with(" not found")
}

fn tokens(usage: &Value) -> Tokens {
    let cache_write = token_count(&usage["cacheWrite"]);
    let tokens = Tokens {
        input: token_count(&usage["input"]),
        cache_write,
        cache_read: token_count(&usage["cacheRead"]),
        output: token_count(&usage["output"]),
        reasoning: token_count(&usage["reasoning"]),
        cache_write_1h: token_count(&usage["cacheWrite1h"]).min(cache_write),
    };
    tokens.less_reasoning_in_output()
}

#[cfg(test)]
mod tests {
    use super::HEADLESS;

    const OUTPUT: &str = include_str!("../../../tests/data/output/pi.jsonl");

    #[test]
    fn a_reply_counts_when_it_ends_and_a_summary_is_the_same_models() {
        let summary = r#"{"type":"compaction_end","result":{"usage":{"input":900,"output":80}}}"#;
        let model = Some("claude-haiku-4-5".to_owned());
        assert_eq!(
            HEADLESS.usage_in(&format!("{OUTPUT}{summary}")),
            [
                (model.clone(), [657, 3478, 11052, 259, 0, 0]),
                (model.clone(), [356, 1296, 10377, 292, 0, 0]),
                (model, [900, 0, 0, 80, 0, 0]),
            ]
        );
    }
}
