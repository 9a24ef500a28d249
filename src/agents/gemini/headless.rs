//! Driving Gemini CLI with nobody watching.

use std::process::Command;

use anyhow::Result;
use serde_json::Value;

use crate::agents::headless::{simple_commands, text, token_count};
use crate::agents::{Access, AgentReport, Headless, LaunchOptions, Purpose, Tokens};

pub const HEADLESS: Headless = Headless {
    payment: super::payment::PAYMENT,
    takes_session: true,
    configure,
    on_line,
    // It exits with the status, modulo 256.
    status_of_exit: |code| {
        u64::try_from(code + 256)
            .ok()
            .filter(|status| *status >= 400)
    },
};

fn configure(command: &mut Command, options: &LaunchOptions) -> Result<()> {
    command
        .args([
            "-o",
            "stream-json",
            "--skip-trust",
            "--session-id",
            options.session,
        ])
        .args(options.model_flag());
    let (mode, allowed) = match options.purpose {
        Purpose::Answer => ("plan", Vec::new()),
        Purpose::Work {
            access: Access::Edit,
            checks,
        } => (
            "auto_edit",
            simple_commands(checks)
                .map(|check| format!("run_shell_command({check})"))
                .collect(),
        ),
        Purpose::Work {
            access: Access::Shell,
            ..
        } => ("auto_edit", vec!["run_shell_command".to_owned()]),
        Purpose::Work {
            access: Access::Full,
            ..
        } => ("yolo", Vec::new()),
    };
    command
        .args(["--approval-mode", mode])
        .args(allowed.iter().map(|tool| format!("--allowed-tools={tool}")));
    Ok(())
}

fn on_line(report: &mut AgentReport, event: &Value) {
    match event["type"].as_str().unwrap_or_default() {
        "message" if event["role"] == "assistant" => {
            report.answer += event["content"].as_str().unwrap_or_default()
        }
        "tool_use" => report.answer.clear(),
        "tool_result"
            if ["policy_violation", "tool_not_registered"]
                .iter()
                .any(|kind| event["error"]["type"] == *kind) =>
        {
            report.denied.extend(
                event["tool_id"]
                    .as_str()
                    .and_then(|id| id.split("__").next())
                    .map(str::to_owned),
            );
        }
        "result" => {
            report.finished = event["status"] == "success";
            report.error = text(&event["error"]["message"]);
            report.note_totals(totals(&event["stats"]));
        }
        _ => {}
    }
}

/// Older versions give one sum for all models.
fn totals(stats: &Value) -> Vec<(Option<String>, Tokens)> {
    match stats["models"].as_object() {
        Some(models) => models
            .iter()
            .map(|(model, stats)| (Some(model.clone()), tokens(stats)))
            .collect(),
        None => vec![(None, tokens(stats))],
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
