//! The man pages, the completions and the help stay true to the command line.

use crate::support::{Lab, REPOSITORY};

/// Rewrite them with `UPDATE=1 cargo test manual`.
#[test]
fn man_pages_and_completions_are_those_that_the_binary_makes() {
    let lab = Lab::new();
    lab.ok("cuer install binary --prefix ~/p");
    lab.ok("mv ~/p/share/man/man1 man");
    lab.ok("mkdir completions && cp ~/p/share/*/*/*cuer* completions");
    if std::env::var_os("UPDATE").is_some() {
        lab.ok(&format!(
            "rm -rf '{REPOSITORY}'/{{man,completions}} && cp -R man completions '{REPOSITORY}'"
        ));
    }
    lab.ok(&format!(
        "diff -rq man '{REPOSITORY}/man' && diff -rq completions '{REPOSITORY}/completions'"
    ));
}

#[test]
fn help_begins_with_the_core_commands_and_each_has_an_example() {
    let lab = Lab::new();
    let help = lab.text("cuer --help");
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let commands: Vec<_> = listed
        .filter(|line| !line.starts_with("   "))
        .filter_map(|line| line.split_whitespace().next())
        .collect();
    assert_eq!(
        commands[..11].join(" "),
        "init add-account plan resume run update-task usage tail scan watch ack"
    );
    for command in commands.into_iter().filter(|command| *command != "help") {
        let help = lab.text(&format!("cuer {command} --help"));
        assert!(
            help.split_once("\nExample")
                .is_some_and(|(_, examples)| examples.contains("cuer ")),
            "{command}"
        );
    }
}
