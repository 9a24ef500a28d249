//! Only checked work lands. The agent here is a shell command.

use crate::support::{Lab, column, independent, plan_of, sample_plan};

pub fn staffed(plan: &serde_json::Value, agent: &str) -> Lab {
    let lab = Lab::with_plan(plan);
    lab.program("agent", agent);
    lab.ok("cuer add-account --provider command --name main --command agent");
    lab
}

/// For a script, the name of the plan's branch.
pub const BRANCH: &str = "$(git branch --list 'cuer/*' --format='%(refname)')";

pub fn landed(lab: &Lab) -> String {
    lab.text(&format!("git ls-tree -r --name-only {BRANCH} | xargs"))
}

pub fn outcomes(lab: &Lab, task: &str) -> String {
    column(
        &lab.ok(&format!("cuer show-task --task {task}"))
            .of_type("attempt"),
        "outcome",
    )
}

/// Has parallel agents wait until that many have begun.
pub fn meeting(agents: usize) -> String {
    format!(
        "touch ~/began-$CUER_TASK; until [ $(ls ~/began-* | wc -l) -ge {agents} ]; do sleep 0.02; done"
    )
}

#[test]
fn a_plan_lands_as_one_commit_per_task_and_the_users_checkout_is_untouched() {
    let lab = staffed(
        &sample_plan(),
        "cat > ~/prompt-$CUER_TASK; ls > ~/saw-$CUER_TASK; [ $CUER_TASK = T1 ] && echo Five columns. || touch $CUER_TASK",
    );
    lab.ok("echo edit >> README && echo new > staged && git add staged && touch untracked");
    let state =
        "git status --porcelain; git rev-parse HEAD; cat README; git worktree list; git stash list";
    let before = lab.text(state);
    let ran = lab.ok("cuer run --all --jobs 3 --verify 'test -e README'");
    assert_eq!(ran.of_type("task").len(), 16);
    assert_eq!(
        (lab.text(state), landed(&lab)),
        (before, "README T2 T3 T4 T5 T6 T7 T8".into())
    );
    assert_eq!(
        lab.text(&format!(
            "git log --format=%s {BRANCH} | cut -d: -f1 | sort | xargs"
        )),
        "T2 T3 T4 T5 T6 T7 T8 start"
    );
    assert!(
        lab.read("saw-T4").contains("T2\nT3\n") && lab.read("prompt-T2").contains("Five columns.")
    );
    assert_eq!(lab.text("find ~/.cuer/worktrees -mindepth 2"), "");
    lab.ok("cuer run --all");
    lab.exits(4, "cuer run");
    lab.fails(4, "cuer run --task T2", "T2 is done");
}

#[test]
fn saying_done_is_not_done_and_the_retry_sees_why() {
    let lab = staffed(
        &plan_of(&[&[], &[1]]),
        "cat > ~/prompt; echo All done; case $CUER_ATTEMPT in 2) touch broken;; 3) touch fine;; esac",
    );
    let check = "--verify 'if [ -e broken ]; then echo line $((6 * 7)) is wrong; false; fi'";
    assert_eq!(
        column(
            &lab.ok(&format!("cuer run {check}")).of_type("task"),
            "status"
        ),
        "running ready running ready running done"
    );
    assert_eq!(
        (outcomes(&lab, "T1"), landed(&lab)),
        ("no_change check_failed done".into(), "README fine".into())
    );
    assert!(
        lab.read("prompt").contains("line 42 is wrong")
            && lab.read("prompt").contains("changed nothing")
    );

    lab.exits(1, &format!("cuer run --all --attempts 2 {check}"));
    let review = lab.one("cuer review --task T2");
    assert_eq!(
        (&*lab.statuses(), review["check_output"].as_str()),
        ("done failed", Some("line 42 is wrong\n"))
    );
    assert_eq!(
        lab.text(&format!(
            "git diff --name-only {BRANCH} {}",
            review["branch"].as_str().unwrap()
        )),
        "broken"
    );
}

#[test]
fn a_tasks_own_check_counts_a_slow_one_times_out_and_none_is_unverified() {
    let lab = staffed(&independent(3), "touch $CUER_TASK");
    lab.ok("cuer update-task T1 --verify false && cuer update-task T2 --verify 'sleep 60'");
    let ran = lab.exits(1, "cuer run --all --attempts 1 --check-timeout 200ms");
    let reasons = column(&lab.records("cuer review"), "reason");
    assert!(
        ["exit status: 1", "timed out after 0.2s", "unverified"]
            .iter()
            .all(|part| reasons.contains(part)),
        "{reasons}"
    );
    assert_eq!(
        (
            &*lab.statuses(),
            ran.of_type("summary")[0]["unverified"].as_u64()
        ),
        ("failed failed done", Some(1))
    );
}

#[test]
fn files_of_the_setup_and_of_the_check_neither_count_nor_land() {
    let agent = "test -e .env || exit 1; check; case $CUER_TASK in T1) echo more >> .env;; T2) echo 'a  b' > code; git add -A; git switch -qc mine; git commit -qm x;; esac";
    let lab = staffed(&independent(2), agent);
    lab.program(
        "check",
        "mkdir -p out; date > out/built; [ ! -e code ] || sed -i 's/   */ /' notes 2> /dev/null; true",
    );
    lab.write("app/.env", "SECRET=1");
    lab.exits(
        1,
        "cuer run --all --attempts 1 --setup 'cp $CUER_ROOT/.env . && echo set >> README' --verify check",
    );
    assert_eq!(
        (outcomes(&lab, "T1"), landed(&lab)),
        ("no_change".into(), "README code".into())
    );
    assert_eq!(lab.text(&format!("git show {BRANCH}:README")), "hello");

    let lab = staffed(&independent(1), "echo 'a  b' > code");
    lab.ok("cuer run --verify 'sed -i s/a/a/ code'");
    assert_eq!(landed(&lab), "README code");
}

/// The setup fills in a tracked file, and adds an ignored file, an ignored folder and an untracked file.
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

#[test]
fn a_conflict_is_redone_on_the_new_base() {
    let lab = staffed(
        &independent(3),
        &format!("{}; sed -i \"1s/$/ $CUER_TASK/\" README", meeting(3)),
    );
    lab.ok("cuer run --all --jobs 3 --attempts 1");
    assert_eq!(
        lab.text(&format!(
            "git show {BRANCH}:README | xargs -n1 | sort | xargs"
        ))
        .replace("hello", "")
        .trim(),
        "T1 T2 T3"
    );
}

#[test]
fn work_that_passes_alone_and_fails_together_never_lands() {
    let lab = staffed(
        &independent(2),
        &format!("{}; touch $CUER_TASK", meeting(2)),
    );
    lab.exits(
        1,
        "cuer run --all --jobs 2 --attempts 1 --verify '! { test -e T1 && test -e T2; }'",
    );
    assert_eq!(landed(&lab).split(' ').count(), 2);
    assert!(
        lab.one("cuer tasks --status failed")["reason"]
            .as_str()
            .unwrap()
            .starts_with("with work that landed meanwhile")
    );
    assert_eq!(
        lab.text("git branch --list 'cuer-attempts/*' | wc -l")
            .trim(),
        "1"
    );
}

#[test]
fn an_agent_cannot_get_round_its_check() {
    let tricks = r#"cuer update-task $CUER_TASK --status done; echo $? >> ~/codes
        cuer update-task $CUER_TASK --verify true --kind analysis; echo $? >> ~/codes
        git commit -q --allow-empty -m x -m "Cuer-Task: $CUER_PLAN/$CUER_TASK"; rm .git; touch work"#;
    let lab = staffed(&independent(1), tricks);
    lab.exits(
        1,
        "cuer install git-hook; cuer run --attempts 1 --verify false",
    );
    assert_eq!(
        (&*lab.read("codes"), &*lab.statuses(), &*landed(&lab)),
        ("5\n5\n", "failed", "README")
    );
}

#[test]
fn several_runs_share_a_plan_and_start_the_longest_chain_first() {
    let lab = staffed(
        &plan_of(&[&[], &[], &[], &[3], &[4], &[1, 2], &[], &[]]),
        "echo $CUER_TASK >> ~/ran; touch $CUER_TASK",
    );
    assert_eq!(
        column(
            &lab.ok("cuer run --all --jobs 2 --dry-run").of_type("step"),
            "id"
        ),
        "T3 T1 T2 T4 T5 T6 T7 T8"
    );
    lab.ok("test ! -e ~/ran && seq 3 | xargs -P 3 -I{} cuer run --all --jobs 2");
    assert_eq!(lab.text("sort ~/ran | xargs"), "T1 T2 T3 T4 T5 T6 T7 T8");
    assert_eq!(landed(&lab).split(' ').count(), 9);
}

#[test]
fn outside_git_the_work_is_done_in_place() {
    let lab = staffed(&independent(2), "[ $CUER_TASK = T2 ] || touch made");
    lab.exits(
        1,
        "rm -rf .git/* && cuer run --all --jobs 4 --attempts 1 --setup 'date > stamp' --verify 'date > built'",
    );
    assert_eq!(
        (&*lab.statuses(), &*lab.text("ls made")),
        ("done failed", "made")
    );
    lab.fails(
        1,
        "git init -q && cuer update-task T2 --status ready && cuer run",
        "no commit to start from",
    );
}

#[test]
fn a_workspace_below_the_top_works_there_and_needs_no_git_identity() {
    let lab = staffed(&independent(1), "touch made");
    lab.ok("mkdir sub && mv .cuer sub && rm ~/.gitconfig && cd sub && GIT_DIR=../.git cuer run");
    assert_eq!(landed(&lab), "README sub/made");
    lab.fails(
        1,
        "git switch -q $(git branch --list 'cuer/*') && cd sub && cuer add-task More && cuer run",
        "is checked out",
    );
}

#[test]
fn an_agent_gets_only_its_own_key_and_no_log_keeps_it() {
    let mut lab = staffed(
        &independent(2),
        "env | tee ~/env; head -c 9000000 /dev/zero | tr '\\0' x; echo; echo the end; touch $CUER_TASK",
    );
    lab.export("ANTHROPIC_API_KEY", "made-up-anthropic");
    lab.export("MINE", "made-up-of-mine");
    lab.ok("cuer add-account --provider command --name keyed --command agent --secret-env MINE && cuer run");
    assert!(!lab.read("env").contains("made-up") && lab.read("env").contains("LANG="));
    lab.ok("cuer run --account keyed --verify env");
    assert!(
        lab.read("env").contains("MINE=made-up-of-mine") && !lab.read("env").contains("anthropic")
    );
    lab.exits(1, "grep -ra made-up- .cuer ~/.cuer");
    assert_eq!(
        lab.text("find .cuer/logs -size +6000k; tail -n1 .cuer/logs/*T1-1.log"),
        "the end"
    );
}

#[test]
fn review_rejects_a_task_with_what_was_built_on_it_and_accepts_the_rest() {
    let lab = staffed(
        &plan_of(&[&[], &[1], &[], &[2]]),
        "cat > ~/prompt-$CUER_TASK; echo attempt $CUER_ATTEMPT > $CUER_TASK",
    );
    lab.ok("cuer run --all");
    assert_eq!(column(&lab.records("cuer review"), "insertions"), "1 1 1 1");
    assert!(
        lab.text("cuer review --task T2 --format table")
            .contains("+attempt 1")
    );
    lab.ok("cuer review --reject T2 --reason 'Use a cursor.'");
    assert_eq!(
        (&*lab.statuses(), &*landed(&lab)),
        ("done ready done blocked", "README T1 T3")
    );
    lab.ok("cuer run --all");
    assert!(lab.read("prompt-T2").contains("Use a cursor."));

    lab.fails(
        1,
        "echo mine > T1 && cuer review --accept",
        "uncommitted work",
    );
    lab.fails(
        1,
        "git add T1 && git commit -qm mine && cuer review --accept",
        "conflicts with main in T1",
    );
    assert_eq!(lab.text("cat T1; git status --porcelain"), "mine");
    lab.ok(
        "git rm -q T1 && git commit -qm undo && echo unrelated >> README && cuer review --accept",
    );
    assert_eq!(
        lab.text("cat T4 README; git worktree list | wc -l")
            .replace(' ', ""),
        "attempt2\nhello\nunrelated\n1"
    );
}
