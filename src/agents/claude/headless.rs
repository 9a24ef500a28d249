//! Driving Claude Code with nobody watching.

use std::process::Command;

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use crate::agents::headless::{simple_commands, text, token_count};
use crate::agents::{
    Access, AgentReport, AnthropicUsage, Headless, LaunchOptions, Purpose, Tokens,
};
use crate::units::Time;

pub const HEADLESS: Headless = Headless {
    payment: super::payment::PAYMENT,
    takes_session: true,
    configure,
    on_line,
    status_of_exit: |_| None,
};

fn configure(command: &mut Command, options: &LaunchOptions) -> Result<()> {
    command.args([
        "-p",
        "--output-format",
        "stream-json",
        "--verbose",
        "--session-id",
        options.session,
    ]);
    command.args(options.model_flag());
    let Purpose::Work { access, checks } = options.purpose else {
        command.args([
            "--tools",
            "",
            "--strict-mcp-config",
            "--system-prompt",
            "Answer with one JSON object.",
        ]);
        return Ok(());
    };
    let allowed = match access {
        Access::Edit => simple_commands(checks)
            .flat_map(|check| [format!("Bash({check})"), format!("Bash({check} *)")])
            .collect(),
        Access::Shell => vec!["Bash".to_owned()],
        // Switching permissions off is refused to root.
        Access::Full => [
            "Bash",
            "Read",
            "Edit",
            "Write",
            "NotebookEdit",
            "WebFetch",
            "WebSearch",
        ]
        .map(String::from)
        .into(),
    };
    command
        .args(["--permission-mode", "acceptEdits"])
        .args(allowed.iter().flat_map(|rule| ["--allowedTools", rule]));
    Ok(())
}

fn on_line(report: &mut AgentReport, event: &Value) {
    if event["type"] == "rate_limit_event" && event["rate_limit_info"]["status"] == "rejected" {
        report.limit_resets = event["rate_limit_info"]["resetsAt"]
            .as_i64()
            .map(|seconds| Time(seconds.saturating_mul(1000)));
    }
    if event["type"] == "assistant" {
        note_reply(report, event);
    }
    if event["type"] != "result" {
        return;
    }
    // Unlike `usage`, this includes sub-agents and compaction.
    let models = event["modelUsage"].as_object().into_iter().flatten();
    report.note_totals(
        models
            .map(|(model, usage)| (Some(model.clone()), total_of_model(usage)))
            .collect(),
    );
    // `subtype` says "success" even after an API failure.
    let ending = event["terminal_reason"].as_str().unwrap_or("completed");
    report.finished = event["is_error"] == false && ending == "completed";
    report.answer = text(&event["result"]).unwrap_or_default();
    report.status = event["api_error_status"].as_u64();
    report.error = (!report.finished).then(|| format!("{} ({ending})", report.answer));
    report.denied = event["permission_denials"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|denial| text(&denial["tool_name"]))
        .collect();
}

/// Each block of a reply is an event, with the usage as it was when the reply began. The totals bring the output.
fn note_reply(report: &mut AgentReport, event: &Value) {
    let message = &event["message"];
    let usage = AnthropicUsage::deserialize(&message["usage"]).ok();
    let Some(tokens) = usage.and_then(|usage| usage.tokens()) else {
        return;
    };
    // Some gateways give every reply the same id.
    let id = format!(
        "{} {} {}",
        message["id"],
        event["request_id"],
        tokens.context()
    );
    report.note_request(Some(id), text(&message["model"]), tokens);
}

fn total_of_model(usage: &Value) -> Tokens {
    let tokens = Tokens {
        input: token_count(&usage["inputTokens"]),
        cache_write: token_count(&usage["cacheCreationInputTokens"]),
        cache_read: token_count(&usage["cacheReadInputTokens"]),
        output: token_count(&usage["outputTokens"]),
        reasoning: token_count(&usage["thinkingTokens"]),
        cache_write_1h: token_count(&usage["cacheCreationEphemeral1hInputTokens"]),
    };
    tokens.less_reasoning_in_output()
}

#[cfg(test)]
mod tests {
    use super::HEADLESS;

    const OUTPUT: &str = include_str!("../../../tests/data/output/claude.jsonl");

    fn counts_in(output: &str) -> Vec<[u64; 6]> {
        HEADLESS
            .usage_in(output)
            .into_iter()
            .map(|(_, counts)| counts)
            .collect()
    }

    #[test]
    fn a_reply_counts_once_however_many_blocks_it_has() {
        let (before_the_result, _) = OUTPUT.trim_end().rsplit_once('\n').unwrap();
        assert_eq!(
            counts_in(before_the_result),
            [
                [154, 3493, 15210, 1, 0, 0],
                [286, 1727, 18161, 1, 0, 0],
                [377, 2352, 15355, 1, 0, 0]
            ]
        );
    }

    #[test]
    fn the_totals_add_the_output_and_the_request_that_was_never_shown() {
        assert_eq!(counts_in(OUTPUT)[3..], [[597, 3578, 10229, 1337, 0, 0]]);
    }

    #[test]
    fn a_second_result_adds_nothing() {
        let result = OUTPUT.lines().last().unwrap();
        assert_eq!(counts_in(&format!("{OUTPUT}{result}")), counts_in(OUTPUT));
    }

    #[test]
    fn totals_under_another_name_replace_the_replies() {
        let output = OUTPUT.replace(r#""model":"claude-opus-5-6""#, r#""model":"gateway-name""#);
        assert_eq!(counts_in(&output), [[1414, 11150, 58955, 1340, 0, 0]]);
    }
}
