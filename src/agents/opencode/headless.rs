//! Driving OpenCode with nobody watching.

use std::process::Command;

use serde_json::{Value, json};

use crate::agents::headless::{count, key_of_provider, simple_commands, text};
use crate::agents::{Access, Brief, Headless, Job, Report, Tokens};

pub const HEADLESS: Headless = Headless {
    key_variables: key_of_provider,
    base_url_variable: None,
    takes_session: false,
    configure,
    hear,
    status_of_exit: |_| None,
};

fn configure(command: &mut Command, brief: &Brief) {
    // Without a title it would make a request for one, and never log it.
    command.args(["run", "--format", "json", "--title", "cuer"]).args(brief.model_flag());
    // The last rule that matches wins.
    let mut rules = json!({ "*": "deny" });
    match brief.job {
        Job::Plan => {}
        Job::Work { access: Access::Full, .. } => rules["*"] = "allow".into(),
        Job::Work { access, checks } => {
            ["read", "edit", "glob", "grep", "list", "todowrite"]
                .into_iter()
                .for_each(|tool| rules[tool] = "allow".into());
            rules["bash"]["*"] = if access == Access::Shell { "allow" } else { "deny" }.into();
            simple_commands(checks).for_each(|check| rules["bash"][format!("{check} *")] = "allow".into());
        }
    }
    command.env("OPENCODE_PERMISSION", rules.to_string());
}

fn hear(report: &mut Report, event: &Value) {
    let (part, error) = (&event["part"], &event["error"]);
    report.session = report.session.take().or_else(|| text(&event["sessionID"]));
    match event["type"].as_str().unwrap_or_default() {
        "text" => report.answer = text(&part["text"]).unwrap_or_default(),
        "step_finish" => {
            // A rejected permission ends the run early, with exit 0.
            report.finished = part["reason"] == "stop";
            report.note_request(text(&part["id"]), None, tokens(&part["tokens"]));
        }
        "tool_use" if part["state"]["error"].as_str().is_some_and(is_denial) => {
            report.denied.extend(text(&part["tool"]));
        }
        "error" => {
            report.error = text(&error["data"]["message"]).or_else(|| text(&error["name"]));
            (report.finished, report.status) = (false, error["data"]["statusCode"].as_u64());
        }
        _ => {}
    }
}

/// A rule refused the call, or kept the tool from being offered at all.
fn is_denial(error: &str) -> bool {
    error.starts_with("The user ") || error.starts_with("Model tried to call unavailable tool")
}

fn tokens(usage: &Value) -> Tokens {
    Tokens {
        input: count(&usage["input"]),
        cache_write: count(&usage["cache"]["write"]),
        cache_read: count(&usage["cache"]["read"]),
        output: count(&usage["output"]),
        reasoning: count(&usage["reasoning"]),
        cache_write_1h: 0,
    }
}

#[cfg(test)]
mod tests {
    use super::HEADLESS;

    const OUTPUT: &str = include_str!("../../../tests/data/output/opencode.jsonl");

    #[test]
    fn each_step_is_one_request() {
        let served = [(None, [1330, 0, 4480, 71, 29, 0]), (None, [1468, 0, 4608, 78, 32, 0])];
        assert_eq!(HEADLESS.usage_in(OUTPUT), served);
        assert_eq!(HEADLESS.usage_in(&OUTPUT.repeat(2)), served);
    }
}
