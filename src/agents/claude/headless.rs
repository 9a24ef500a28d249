//! Driving Claude Code with nobody watching.

use std::process::Command;

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use crate::agents::headless::{ANSWER_IN_JSON, simple_commands};
use crate::agents::{
    Access, AgentReport, AnthropicUsage, Headless, LaunchOptions, Purpose, ReportedUsage, Tokens,
    token_count,
};
use crate::json::{elements, entries, text};
use crate::units::Time;

pub const HEADLESS: Headless = Headless {
    payment: super::payment::PAYMENT,
    takes_session: true,
    configure,
    on_line,
    status_of_exit: |_| None,
};

/// Switching permissions off is refused to root, so full access names each tool.
const ALL_TOOLS: [&str; 7] = [
    "Bash",
    "Read",
    "Edit",
    "Write",
    "NotebookEdit",
    "WebFetch",
    "WebSearch",
];

fn configure(command: &mut Command, options: &LaunchOptions) -> Result<()> {
    command.args(["-p", "--output-format", "stream-json", "--verbose"]);
    command.args(["--session-id", options.session]);
    options.add_model_flag(command);
    match options.purpose {
        Purpose::Answer => {
            command.args(["--tools", "", "--strict-mcp-config"]);
            command.args(["--system-prompt", ANSWER_IN_JSON]);
        }
        Purpose::Work { access, checks } => {
            command.args(["--permission-mode", "acceptEdits"]);
            for rule in allowed_tools(access, checks) {
                command.args(["--allowedTools", &rule]);
            }
        }
    }
    Ok(())
}

fn allowed_tools(access: Access, checks: &[&str]) -> Vec<String> {
    match access {
        Access::Edit => simple_commands(checks)
            .flat_map(|check| [format!("Bash({check})"), format!("Bash({check} *)")])
            .collect(),
        Access::Shell => vec!["Bash".to_owned()],
        Access::Full => ALL_TOOLS.map(String::from).into(),
    }
}

fn on_line(report: &mut AgentReport, event: &Value) {
    match event["type"].as_str().unwrap_or_default() {
        "rate_limit_event" if event["rate_limit_info"]["status"] == "rejected" => {
            let seconds = event["rate_limit_info"]["resetsAt"].as_i64();
            report.limit_resets = seconds.map(|seconds| Time(seconds.saturating_mul(1000)));
        }
        "assistant" => note_reply(report, event),
        "result" => note_result(report, event),
        _ => {}
    }
}

fn note_result(report: &mut AgentReport, event: &Value) {
    // Unlike `usage`, this includes sub-agents and compaction.
    let totals = entries(&event["modelUsage"])
        .map(|(model, usage)| ReportedUsage::new(Some(model.clone()), total_of_model(usage)));
    report.note_totals(totals.collect());
    // `subtype` says "success" even after an API failure.
    let ending = event["terminal_reason"].as_str().unwrap_or("completed");
    report.finished = event["is_error"] == false && ending == "completed";
    report.answer = text(&event["result"]).unwrap_or_default();
    report.status = event["api_error_status"].as_u64();
    report.error = (!report.finished).then(|| format!("{} ({ending})", report.answer));
    report.denied = elements(&event["permission_denials"])
        .filter_map(|denial| text(&denial["tool_name"]))
        .collect();
}

/// Each block of a reply is an event, with the usage as it was when the reply began. Its output is
/// known only from the totals.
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
