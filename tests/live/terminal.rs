//! Prompts and live lines, in a real pseudo-terminal.

use crate::rig::lab;
use crate::support::{Lab, eventually, independent};

struct Terminal<'a>(&'a Lab);

impl<'a> Terminal<'a> {
    fn open(lab: &'a Lab) -> Self {
        eventually("tmux", || {
            lab.run("tmux new -d -x 80 -y 50 'PS1=\"> \" bash --norc'")
                .code
                == 0
        });
        Self(lab)
    }

    fn screen(&self) -> String {
        self.0.text("tmux capture-pane -p")
    }

    #[track_caller]
    fn shows(&self, text: &str) -> &Self {
        eventually(text, || self.screen().contains(text));
        self
    }

    fn types(&self, line: &str) -> &Self {
        self.0
            .command("sleep 0.1; tmux send-keys -l \"$LINE\" && tmux send-keys Enter")
            .env("LINE", line)
            .status()
            .unwrap();
        self
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.0.run("tmux kill-server");
    }
}

#[test]
fn what_is_missing_is_asked_for_and_planning_goes_on() {
    let lab = lab();
    lab.program(
        "model",
        "sleep 0.5
         grep -q Thousands && mode=create-plan || mode=ask-user
         cat $DATA/plans/order-export.$mode.json",
    );
    let terminal = Terminal::open(&lab);
    terminal
        .types("cuer add-account --planning confirm")
        .shows("Provider (")
        .types("command")
        .shows("Name:")
        .types("own");
    terminal
        .shows("Command:")
        .types("model")
        .shows("GATEWAY FOR");
    terminal
        .types("cuer plan")
        .shows("Goal:")
        .types("Export orders")
        .shows("for planning? [y/N]")
        .types("y")
        .shows("planning with own");
    terminal
        .shows("Which file format")
        .types("CSV")
        .shows("Who may")
        .types("Staff")
        .shows("How many")
        .types("Thousands");
    terminal.shows("T8  blocked");
    assert!(
        lab.text("cuer run --print-prompt")
            .contains("Who may download the export? Staff")
    );

    terminal
        .types("clear; cuer add-account --provider openai --name api --model m")
        .shows("Secret (not shown)")
        .types("made-up-key");
    assert!(
        !terminal
            .shows("no keychain")
            .screen()
            .contains("made-up-key")
    );
}

#[test]
fn a_run_shows_a_live_line_for_each_agent_and_ctrl_c_puts_its_tasks_back() {
    let lab = lab();
    lab.start_project(&independent(2));
    lab.program(
        "agent",
        r#"echo '{"model":"claude-haiku-4-5","input":250000}' >> $CUER_USAGE_FILE; sleep 100"#,
    );
    lab.ok("cuer add-account --provider command --name main --command agent");
    let terminal = Terminal::open(&lab);
    terminal.types("cuer run --all --jobs 2 --task-tokens 500k");
    terminal
        .shows("T1 █████····· 250k/500k $0.25/$25.00 Step 1")
        .shows("T2 █████····· 250k/500k");
    lab.ok("tmux send-keys C-c");
    let screen = terminal.shows("error: cuer was interrupted").screen();
    assert!(!screen.contains('█'), "{screen}");
    assert_eq!(lab.statuses(), "ready ready");
}

#[test]
fn completions_and_man_pages_work_where_they_are_installed() {
    let lab = lab();
    assert!(
        lab.text("cuer install binary > /dev/null; man -M ~/.local/share/man cuer-run")
            .contains("--task-tokens")
    );
    for start in [
        ". ~/.local/share/bash-completion/completions/cuer",
        "exec zsh -f\nfpath+=~/.local/share/zsh/site-functions; autoload -U compinit; compinit -u",
        "mkdir -p ~/.local/share/fish/generated_completions; exec fish",
    ] {
        let terminal = Terminal::open(&lab);
        for line in start.lines() {
            terminal.types(line);
        }
        terminal
            .types("echo $USER-ready-| tr a-z A-Z")
            .shows("-READY-");
        lab.ok("tmux send-keys 'cuer update-ta' Tab && sleep 0.5 && tmux send-keys -- --summ Tab");
        terminal.shows("cuer update-task --summary");
    }
}
