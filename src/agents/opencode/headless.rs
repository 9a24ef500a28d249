//! Driving OpenCode with nobody watching.

use std::process::Command;

use anyhow::Result;
use serde_json::{Value, json};

use super::inline_config::{self, Plugin};
use super::version::Major;
use crate::agents::headless::simple_commands;
use crate::agents::{Access, AgentReport, Headless, LaunchOptions, Purpose, Tokens, token_count};
use crate::json::text;

pub const HEADLESS: Headless = Headless {
    payment: super::payment::PAYMENT,
    takes_session: false,
    configure,
    on_line,
    status_of_exit: |_| None,
};

/// The tools that change nothing outside the worktree. OpenCode 2 has only some of them.
const FILE_TOOLS: [&str; 6] = ["read", "edit", "glob", "grep", "list", "todowrite"];

/// One permission. Of those that match a call, the last wins.
struct Rule {
    tool: &'static str,
    pattern: String,
    effect: &'static str,
}

impl Rule {
    fn allow(tool: &'static str, pattern: &str) -> Self {
        Self {
            tool,
            pattern: pattern.to_owned(),
            effect: "allow",
        }
    }

    fn deny(tool: &'static str, pattern: &str) -> Self {
        Self {
            tool,
            pattern: pattern.to_owned(),
            effect: "deny",
        }
    }
}

fn configure(command: &mut Command, options: &LaunchOptions) -> Result<()> {
    // Without a title it would make a request for one, and never log it.
    command.args(["run", "--format", "json", "--title", "cuer"]);
    options.add_model_flag(command);
    match Major::installed(options.env) {
        Major::One => configure_one(command, options),
        Major::Two => configure_two(command, options)?,
    }
    Ok(())
}

fn configure_one(command: &mut Command, options: &LaunchOptions) {
    let mut permissions = json!({});
    for rule in rules(options.purpose, "bash") {
        permissions[rule.tool][rule.pattern] = rule.effect.into();
    }
    command.env("OPENCODE_PERMISSION", permissions.to_string());
}

fn configure_two(command: &mut Command, options: &LaunchOptions) -> Result<()> {
    // The shared service has another environment, and would work on after the job was stopped.
    command.arg("--standalone");
    let no_resume = Plugin {
        name: "no-resume",
        source: include_str!("no_resume.js"),
        options: json!({}),
    };
    no_resume.load(command, options.env, options.scratch)?;

    let mut rules = rules(options.purpose, "shell");
    if !options.purpose.has_full_access() {
        // Its tool for removing a git worktree asks for no more than leave to edit that path.
        rules.extend(["/*", "../*"].map(|outside| Rule::deny("edit", outside)));
    }
    let as_json = |rule: Rule| {
        json!({
            "action": rule.tool,
            "resource": rule.pattern,
            "effect": rule.effect,
        })
    };
    let permissions = rules.into_iter().map(as_json).collect();
    inline_config::append(command, options.env, "permissions", permissions)
}

/// `shell` is the name of the tool that runs commands.
fn rules(purpose: Purpose, shell: &'static str) -> Vec<Rule> {
    if purpose.has_full_access() {
        return vec![Rule::allow("*", "*")];
    }
    let mut rules = vec![Rule::deny("*", "*")];
    let Purpose::Work { access, checks } = purpose else {
        return rules;
    };
    rules.extend(FILE_TOOLS.map(|tool| Rule::allow(tool, "*")));
    if access == Access::Shell {
        rules.push(Rule::allow(shell, "*"));
    } else {
        rules.push(Rule::deny(shell, "*"));
    }
    for check in simple_commands(checks) {
        rules.push(Rule::allow(shell, &format!("{check} *")));
    }
    rules
}

fn on_line(report: &mut AgentReport, event: &Value) {
    if report.session.is_none() {
        report.session = text(&event["sessionID"]);
    }
    let part = &event["part"];
    match event["type"].as_str().unwrap_or_default() {
        "text" => report.answer = text(&part["text"]).unwrap_or_default(),
        "step_finish" => {
            // A rejected permission ends the run early, with exit 0.
            report.finished = part["reason"] == "stop";
            report.note_request(text(&part["id"]), None, tokens(&part["tokens"]));
        }
        "tool_use" if part["state"]["error"].as_str().is_some_and(is_denial) => {
            report.note_denial(part["tool"].as_str());
        }
        "error" => {
            let error = &event["error"];
            // OpenCode 1 keeps the details under `data`.
            let details = error.get("data").unwrap_or(error);
            report.finished = false;
            report.error = text(&details["message"]).or_else(|| text(&error["name"]));
            report.status = details["statusCode"]
                .as_u64()
                .or(details["status"].as_u64());
        }
        _ => {}
    }
}

/// A rule refused the call, or kept the tool from being offered at all.
fn is_denial(error: &str) -> bool {
    let openings = [
        "The user ",
        "Model tried to call unavailable tool",
        "Permission denied: ",
        "No tool named ",
    ];
    openings.iter().any(|opening| error.starts_with(opening))
}

fn tokens(usage: &Value) -> Tokens {
    Tokens {
        input: token_count(&usage["input"]),
        cache_write: token_count(&usage["cache"]["write"]),
        cache_read: token_count(&usage["cache"]["read"]),
        output: token_count(&usage["output"]),
        reasoning: token_count(&usage["reasoning"]),
        cache_write_1h: 0,
    }
}

#[cfg(test)]
mod tests {
    use super::HEADLESS;

    const OUTPUT: &str = include_str!("../../../tests/data/output/opencode.jsonl");

    #[test]
    fn each_step_is_one_request() {
        let served = [
            (None, [1330, 0, 4480, 71, 29, 0]),
            (None, [1468, 0, 4608, 78, 32, 0]),
        ];
        assert_eq!(HEADLESS.usage_in(OUTPUT), served);
        assert_eq!(HEADLESS.usage_in(&OUTPUT.repeat(2)), served);
    }
}
