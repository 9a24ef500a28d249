//! What a user would see, as text for `insta` to compare.

use regex_lite::Regex;

use super::Lab;

/// The time at which `Lab::stop_clock` stops it: half an hour after the logs in `tests/data/cases`.
pub const NOW: &str = "2027-01-02T12:30:00Z";

/// What differs from run to run, and what stands for it. Ids keep their width, so tables line up.
const RANDOM: [(&str, &str); 4] = [
    (r"plan-[0-9a-f]{8}", "plan-00000000"),
    (r"\b[0-9a-f]{40}\b", "COMMIT"),
    (r"\b[0-9a-f]{32}\b", "ID"),
    (r"\b[0-9a-f]{12}\b", "000000000000"),
];

impl Lab {
    /// From now on, every cuer in this lab takes the time to be `NOW`.
    pub fn stop_clock(&mut self) {
        self.export("CUER_TEST_TIME", NOW);
    }

    /// Runs each line as a command, and shows it with its output and, unless that is 0, its exit
    /// code. `cuer` prints tables, as it does on a terminal, unless the line gives a format.
    pub fn transcript(&self, commands: &str) -> String {
        let mut shown = String::new();
        for command in commands
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty())
        {
            let as_on_a_terminal = r#"cuer() { command cuer --format table "$@"; }"#;
            let prelude = if command.contains("--format") {
                ""
            } else {
                as_on_a_terminal
            };
            let ran = self.run(&format!("{prelude}\n{command}"));
            shown += &format!("$ {command}\n{}{}", ran.stdout, ran.stderr);
            if ran.code != 0 {
                shown += &format!("[exit {}]\n", ran.code);
            }
        }
        shown = shown.replace(&*self.home.to_string_lossy(), "~");
        for (pattern, stand_in) in RANDOM {
            shown = Regex::new(pattern)
                .unwrap()
                .replace_all(&shown, stand_in)
                .into_owned();
        }
        let lines: Vec<_> = shown.lines().map(str::trim_end).collect();
        lines.join("\n")
    }
}
