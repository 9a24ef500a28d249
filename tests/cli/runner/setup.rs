//! What the setup and the checks write is not the agent's work, and never lands.

use super::{BRANCH, landed, outcomes, staffed};
use crate::support::{Lab, independent};

/// The setup adds `.env` and edits `README`. The check, which the agent runs too, builds a file.
fn run_with_a_setup_and_a_check(work: &str, code: i32) -> Lab {
    let agent = format!("test -e .env || exit 1; check; {work}");
    let lab = staffed(&independent(1), &agent);
    lab.program("check", "mkdir -p out; date > out/built");
    lab.write("app/.env", "SECRET=1");
    let setup = "'cp $CUER_ROOT/.env . && echo set >> README'";
    lab.exits(
        code,
        &format!("cuer run --attempts 1 --setup {setup} --verify check"),
    );
    lab
}

#[test]
fn files_of_the_setup_and_of_the_check_are_no_change() {
    let lab = run_with_a_setup_and_a_check("echo more >> .env", 1);
    assert_eq!(outcomes(&lab, "T1"), "no_change");
}

#[test]
fn files_of_the_setup_and_of_the_check_do_not_land_even_if_the_agent_commits_them() {
    let work = "echo new > code; git add -A; git switch -qc mine; git commit -qm x";
    let lab = run_with_a_setup_and_a_check(work, 0);
    assert_eq!(landed(&lab), "README code");
    assert_eq!(lab.text(&format!("git show {BRANCH}:README")), "hello");
}

#[test]
fn a_new_file_that_the_check_only_formats_lands() {
    let lab = staffed(&independent(1), "echo 'a  b' > code");
    lab.ok("cuer run --verify 'sed -i s/a/a/ code'");
    assert_eq!(landed(&lab), "README code");
}

/// The setup fills in a tracked file, and adds an ignored file, an ignored folder and an untracked
/// file. Whatever the agent does, no secret may reach any object of the repository.
fn run_after_a_secret_setup(agent: &str) -> Lab {
    let lab = staffed(&independent(1), agent);
    lab.write("app/config", "name = shop\nkey = ?\nport = 80\n");
    lab.write("app/.gitignore", ".env\nvault/\n");
    lab.program(
        "setup",
        r"sed -i s/?/hush-one/ config
          printf 'PORT=8080\nDEBUG=false\nAPI_TOKEN=hush-two\n' > .env
          mkdir -p vault; printf '\0hush' > vault/store
          printf 'struct GeneratedClient;\nstruct GeneratedServer;\n' > generated",
    );
    lab.ok("git add . && git commit -qm config");
    lab.run("cuer run --attempts 1 --setup setup --verify 'cat config* | grep -q hush-one'");
    lab.exits(1, "git cat-file --batch-all-objects --batch | grep -a hush");
    lab
}

#[test]
fn the_agents_edit_lands_without_the_setups() {
    for (agent, file, expected) in [
        (
            "sed -i s/80/81/ config",
            "config",
            "name = shop\nkey = ?\nport = 81",
        ),
        (
            "mv config config.ini; echo new >> config.ini",
            "config.ini",
            "name = shop\nkey = ?\nport = 80\nnew",
        ),
        (
            "cp config config.old",
            "config.old",
            "name = shop\nkey = ?\nport = 80",
        ),
        ("echo '# none' > .gitignore", ".gitignore", "# none"),
        (
            "printf 'use GeneratedClient;\\nPORT=8080\\n' > code",
            "code",
            "use GeneratedClient;\nPORT=8080",
        ),
    ] {
        let lab = run_after_a_secret_setup(agent);
        assert_eq!(lab.statuses(), "done", "{agent}");
        assert_eq!(lab.text(&format!("git show {BRANCH}:{file}")), expected);
    }
}

#[test]
fn work_that_is_mixed_with_the_setups_fails_and_names_the_file() {
    for (agent, file) in [
        ("sed -i 's/ = /: /' config", "config"),
        ("cp .env .env.example", ".env.example"),
        ("mv generated kept", "kept"),
        ("cp vault/store backup", "backup"),
        (". ./.env; echo \"Use $API_TOKEN\" >> README", "README"),
    ] {
        let lab = run_after_a_secret_setup(agent);
        assert_eq!(lab.statuses(), "failed", "{agent}");
        assert!(
            lab.text("cuer review")
                .contains(&format!("the change to {file} cannot")),
            "{agent}"
        );
    }
}

#[test]
fn a_failed_attempts_branch_has_nothing_of_the_setups() {
    let lab = run_after_a_secret_setup("echo new >> config; exit 1");
    let kept = lab.text("git show $(git branch --list 'cuer-attempts/*' | xargs):config");
    assert_eq!(kept, "name = shop\nkey = ?\nport = 80\nnew");
}

#[test]
fn writing_the_setups_file_again_is_no_change() {
    let lab = run_after_a_secret_setup("touch config");
    assert_eq!(outcomes(&lab, "T1"), "no_change");
}

#[test]
fn a_setup_that_fails_is_named_and_no_agent_starts() {
    let lab = staffed(&independent(5), "touch ~/ran");
    lab.fails(
        1,
        "cuer run --all --setup 'echo no registry; false'",
        "the setup failed",
    );
    assert_eq!(lab.statuses(), "failed ready ready ready ready");
    lab.ok("test ! -e ~/ran");
}
