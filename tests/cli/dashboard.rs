//! The dashboard: one frame in a pipe, and the full screen under tmux. `tests/web/run` runs the
//! tests that need tmux.

use console::measure_text_width;
use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Background, Lab, column, eventually, independent};

#[test]
fn a_pipe_gets_one_plain_frame() {
    let mut plan = independent(3);
    plan["tasks"][0]["title"] = format!("Clear \u{1b}[2J {}", "界".repeat(60)).into();
    let lab = Lab::with_plan(&plan);
    lab.session("calm").spend(500_000);
    lab.session("wild").spend(3_500_000);
    lab.session("resting").spend(9).finish();
    lab.ok("cuer run --manual && cuer watch --once");
    let frame = lab.text("cuer dashboard");
    let rows: Vec<_> = frame.lines().collect();
    assert_eq!(
        rows[..5],
        [
            "cuer  today 4M tokens, $4.00  ·  watch mode",
            "",
            "Agents  2 working, 1 idle  ·  this turn's tokens: ┆ warn, ┃ kill",
            "  claude:wild     app           ███████┆███████████████┃  3.5M   $3.50 kill",
            "  claude:calm     app           ███▉···┆···············┃  500k   $0.50 ok",
        ]
    );
    for expected in [
        "0 of 3 tasks done, 1 running",
        "T1 running  Clear \u{fffd}[2J 界",
        "warned: 3.5M tokens spent",
    ] {
        assert!(frame.contains(expected), "{expected}\n{frame}");
    }
    assert!(!frame.contains('\u{1b}'), "{frame}");
    for row in rows {
        assert!(measure_text_width(row) <= 80, "{frame}");
    }
    assert_eq!(lab.text("cuer dashboard --once"), frame);
}

/// A shell in an 80x24 terminal, on a tmux server of the test's own.
struct Terminal<'a> {
    lab: &'a Lab,
    _server: Background,
}

impl<'a> Terminal<'a> {
    fn open(lab: &'a Lab) -> Self {
        let terminal = Self {
            lab,
            _server: lab.spawn("exec tmux -S ~/tmux -f /dev/null -D"),
        };
        eventually("tmux", || {
            lab.run("tmux -N -S ~/tmux set -g status off").code == 0
        });
        terminal.tmux("new-session -d -x 80 -y 24 'bash --norc'");
        terminal
    }

    fn tmux(&self, arguments: &str) -> String {
        self.lab.text(&format!("tmux -N -S ~/tmux {arguments}"))
    }

    /// Starts the dashboard, noting the terminal's modes before and after it.
    fn start(&self, variables: &str) {
        let script = [
            "rm -f ~/after",
            "stty -g > ~/before",
            &format!("{variables} sh -c 'echo $$ > ~/pid; exec cuer dashboard'"),
            "code=$?",
            "stty -g > ~/after",
            "clear",
            "echo ended $code",
        ];
        self.lab.program("start", &script.join("\n"));
        self.press("start Enter", "q quit");
    }

    #[track_caller]
    fn press(&self, keys: &str, expected: &str) -> String {
        self.tmux(&format!("send-keys {keys}"));
        self.shows(expected)
    }

    #[track_caller]
    fn shows(&self, expected: &str) -> String {
        let mut screen = String::new();
        eventually(expected, || {
            screen = self.tmux("capture-pane -p");
            screen
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" ")
                .contains(expected)
        });
        screen
    }
}

#[test]
#[ignore = "needs tmux"]
fn it_follows_the_logs_the_plan_and_the_size_of_the_terminal() {
    let lab = Lab::with_plan(&independent(2));
    let first = lab.session("first");
    let terminal = Terminal::open(&lab);
    terminal.start("");
    first.spend(1_200_000);
    terminal.shows("1.2M $1.20 warn");
    lab.ok("cuer run --manual");
    terminal.shows("T1 running Step 1");
    for number in 1..=30 {
        lab.session(&format!("s{number}")).spend(number * 1000);
    }
    terminal.shows("31 working");
    let screen = terminal.press(&"j ".repeat(40), "> claude:s1 ");
    assert_eq!(screen.lines().count(), 24, "{screen}");
    assert!(screen.contains("T1 running"), "{screen}");
    assert!(screen.ends_with("q quit"), "{screen}");

    terminal.tmux("resize-window -x 130 -y 50");
    assert!(
        terminal
            .shows("31 working, 0 idle")
            .lines()
            .any(|row| measure_text_width(row) > 110)
    );
    terminal.tmux("resize-window -x 9 -y 2");
    terminal.shows("cuer to… ↑↓");
    terminal.tmux("resize-window -x 80 -y 24");
    lab.write(".cuer/config.json", "{");
    first.spend(1);
    terminal.shows("config.json: EOF");
    let redrawn = terminal.press(&"k ".repeat(40), "> claude:first");
    assert!(redrawn.contains("config.json"), "{redrawn}");

    terminal.press("q", "ended 0");
}

#[test]
#[ignore = "needs tmux"]
#[cfg(target_os = "linux")]
fn keys_acknowledge_and_stop_only_after_a_yes() {
    let lab = Lab::new();
    let (mut runaway, _) = crate::watchdog::agent(lab.session("wild").spend(4_000_000), "");
    lab.session("unproven").spend(10);
    let terminal = Terminal::open(&lab);
    terminal.start("");
    terminal.press("a", "kill ack");
    terminal.press("Down s", "NOT stopped");
    terminal.press(
        "y Up s",
        &format!(
            "to process {}, on the evidence of pid_file. Stop it? [y/N]",
            runaway.pid()
        ),
    );
    terminal.press("Enter", "left running");
    assert!(runaway.is_running());
    terminal.press("s y", "it was stopped");
    assert!(!runaway.is_running());
    assert_eq!(
        column(&lab.records("cuer events"), "event"),
        "session.acked session.stopping session.stopped"
    );
}

#[test]
#[ignore = "needs tmux"]
fn every_way_out_restores_the_terminal() {
    let lab = Lab::new();
    let terminal = Terminal::open(&lab);
    let modes = || terminal.tmux("display -p '#{alternate_on}#{cursor_flag}#{wrap_flag}'");
    let assert_restored_after = |way_out: &str, leave: &dyn Fn()| {
        terminal.start("");
        assert_eq!(modes(), "100");
        leave();
        terminal.shows("ended 0");
        assert_eq!(modes(), "011", "{way_out}");
        assert_eq!(lab.read("after"), lab.read("before"), "{way_out}");
    };
    for key in ["q", "Escape", "C-c"] {
        assert_restored_after(key, &|| {
            terminal.tmux(&format!("send-keys {key}"));
        });
    }
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        assert_restored_after(&format!("{signal:?}"), &|| {
            let pid = Pid::from_raw(lab.pid_in("pid").cast_signed()).unwrap();
            kill_process(pid, signal).unwrap();
        });
    }
}

#[test]
#[ignore = "needs tmux"]
fn it_ends_with_its_terminal() {
    let lab = Lab::new();
    let terminal = Terminal::open(&lab);
    terminal.start("");
    terminal.tmux("kill-session");
    eventually("it to end with its terminal", || {
        !crate::support::is_alive(lab.pid_in("pid"))
    });
}

#[test]
#[ignore = "needs tmux"]
fn no_color_means_no_styles() {
    let lab = Lab::new();
    lab.session("a").spend(10);
    let terminal = Terminal::open(&lab);
    for (variables, is_styled) in [("", true), ("NO_COLOR=1", false)] {
        terminal.start(variables);
        assert_eq!(
            terminal.tmux("capture-pane -p -e").contains('\u{1b}'),
            is_styled
        );
        terminal.press("q", "ended 0");
    }
}
