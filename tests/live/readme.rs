//! The README's commands, as typed, with the real Claude Code.
//! `tests/ship` runs those that build and install.

use crate::rig::{self, Rig};
use crate::support::{independent, sample_plan};

#[test]
fn every_cuer_command_in_the_readme_works() {
    let rig = Rig::new(&rig::CLAUDE, &independent(1));
    let mut plan = sample_plan();
    let lab = &rig.lab;
    for task in plan["tasks"].as_array_mut().unwrap() {
        task["action"] = format!("LAB:write={}.txt", task["id"].as_str().unwrap()).into();
    }
    lab.ok("rm -r .cuer");
    // The mock has no sign-in, so Claude Code gets its key the way that a login would give it.
    lab.write(
        ".claude/settings.json",
        r#"{"apiKeyHelper": "echo lab-made-up-key"}"#,
    );
    lab.write("app/.cuer/prompts/planner.md", format!("LAB:say={plan}\n"));
    lab.program("cargo", "true");
    crate::guard::stand_in_for_systemd(lab);

    let lines = include_str!("../../README.md")
        .lines()
        .map(|line| line.trim_start_matches("$ "));
    let commands: Vec<_> = lines
        .filter(|line| line.starts_with("cuer ") && !line.starts_with("cuer turns"))
        .collect();
    assert!(commands.len() >= 10);
    for command in commands {
        let stays = ["cuer app", "cuer dashboard"]
            .iter()
            .any(|foreground| command.starts_with(foreground));
        lab.ok(&format!(
            "unset ANTHROPIC_API_KEY; {}{command}",
            if stays {
                "timeout --preserve-status 2 "
            } else {
                ""
            }
        ));
    }
    assert_eq!(lab.text("ls T*.txt | wc -l"), "8");
}
