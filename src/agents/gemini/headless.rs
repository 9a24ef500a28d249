//! Driving Gemini CLI with nobody watching.

use std::process::Command;

use anyhow::Result;
use serde_json::Value;

use crate::agents::headless::simple_commands;
use crate::agents::{
    Access, AgentReport, Headless, LaunchOptions, Purpose, ReportedUsage, Tokens, token_count,
};
use crate::json::text;

pub const HEADLESS: Headless = Headless {
    payment: super::payment::PAYMENT,
    takes_session: true,
    configure,
    on_line,
    status_of_exit,
};

/// It exits with the HTTP status of its error, modulo 256.
fn status_of_exit(code: i32) -> Option<u64> {
    let status = u64::try_from(code + 256).ok()?;
    (status >= 400).then_some(status)
}

fn configure(command: &mut Command, options: &LaunchOptions) -> Result<()> {
    command.args(["-o", "stream-json", "--skip-trust"]);
    command.args(["--session-id", options.session]);
    options.add_model_flag(command);
    let Purpose::Work { access, checks } = options.purpose else {
        command.args(["--approval-mode", "plan"]);
        return Ok(());
    };
    match access {
        Access::Edit => {
            command.args(["--approval-mode", "auto_edit"]);
            for check in simple_commands(checks) {
                command.arg(format!("--allowed-tools=run_shell_command({check})"));
            }
        }
        Access::Shell => {
            command.args(["--approval-mode", "auto_edit"]);
            command.arg("--allowed-tools=run_shell_command");
        }
        Access::Full => {
            command.args(["--approval-mode", "yolo"]);
        }
    }
    Ok(())
}

fn on_line(report: &mut AgentReport, event: &Value) {
    match event["type"].as_str().unwrap_or_default() {
        "message" if event["role"] == "assistant" => {
            report.answer += event["content"].as_str().unwrap_or_default();
        }
        "tool_use" => report.answer.clear(),
        "tool_result" if is_denial(&event["error"]) => {
            // A call's id begins with its tool's name.
            let id = event["tool_id"].as_str();
            report.note_denial(id.and_then(|id| id.split("__").next()));
        }
        "result" => {
            report.finished = event["status"] == "success";
            report.error = text(&event["error"]["message"]);
            report.note_totals(totals(&event["stats"]));
        }
        _ => {}
    }
}

fn is_denial(error: &Value) -> bool {
    error["type"] == "policy_violation" || error["type"] == "tool_not_registered"
}

/// Older versions give one sum for all models.
fn totals(stats: &Value) -> Vec<ReportedUsage> {
    match stats["models"].as_object() {
        Some(models) => models
            .iter()
            .map(|(model, stats)| ReportedUsage::new(Some(model.clone()), tokens(stats)))
            .collect(),
        None => vec![ReportedUsage::new(None, tokens(stats))],
    }
}

fn tokens(stats: &Value) -> Tokens {
    let input = token_count(&stats["input_tokens"]);
    let output = token_count(&stats["output_tokens"]);
    // Thoughts have no field, but are part of the total.
    let reasoning = token_count(&stats["total_tokens"]).saturating_sub(input + output);
    let cache_read = token_count(&stats["cached"]);
    Tokens {
        input,
        cache_read,
        output,
        reasoning,
        ..Tokens::default()
    }
    .less_cache_in_input()
}

#[cfg(test)]
mod tests {
    use super::HEADLESS;

    const OUTPUT: &str = include_str!("../../../tests/data/output/gemini.jsonl");

    #[test]
    fn thoughts_are_what_is_left_of_the_total() {
        assert_eq!(
            HEADLESS.usage_in(OUTPUT),
            [(Some("gemini-2.5-pro".into()), [2312, 0, 8576, 121, 49, 0])]
        );
    }
}
