//! Only checked work lands. The agent here is a shell command.

mod review;
mod setup;

use insta::assert_snapshot;
use serde_json::Value;

use crate::support::{Lab, column, independent, plan_of, sample_plan};

/// A project with that plan, and an account whose agent is that script.
pub fn staffed(plan: &Value, agent: &str) -> Lab {
    let lab = Lab::with_plan(plan);
    lab.program("agent", agent);
    lab.ok("cuer add-account --provider command --name main --command agent");
    lab
}

/// For a script, the name of the plan's branch.
pub const BRANCH: &str = "$(git branch --list 'cuer/*' --format='%(refname)')";

/// The files on the plan's branch, with spaces between.
pub fn landed(lab: &Lab) -> String {
    lab.text(&format!("git ls-tree -r --name-only {BRANCH} | xargs"))
}

/// The tasks that have a commit on the plan's branch, sorted, and then the user's first commit.
pub fn commits(lab: &Lab) -> String {
    lab.text(&format!(
        "git log --format=%s {BRANCH} | cut -d: -f1 | sort | xargs"
    ))
}

/// How many checkouts the repository has, the user's included.
pub fn checkouts(lab: &Lab) -> usize {
    lab.text("git worktree list").lines().count()
}

/// The outcomes of the task's attempts, with spaces between.
pub fn outcomes(lab: &Lab, task: &str) -> String {
    let ran = lab.ok(&format!("cuer show-task --task {task}"));
    column(&ran.of_type("attempt"), "outcome")
}

/// Has parallel agents wait until that many have begun.
pub fn meeting(agents: usize) -> String {
    format!(
        "touch ~/began-$CUER_TASK
         until [ $(ls ~/began-* | wc -l) -ge {agents} ]; do sleep 0.02; done"
    )
}

/// The sample plan, whose first task only answers and whose others each make a file.
fn lab_with_the_sample_plan() -> Lab {
    let agent = "cat > ~/prompt-$CUER_TASK
                 ls > ~/saw-$CUER_TASK
                 [ $CUER_TASK = T1 ] && echo Five columns. || touch $CUER_TASK";
    staffed(&sample_plan(), agent)
}

#[test]
fn a_plan_lands_as_one_commit_per_task_and_the_users_checkout_is_untouched() {
    let lab = lab_with_the_sample_plan();
    lab.ok("echo edit >> README && echo new > staged && git add staged && touch untracked");
    let state =
        "git status --porcelain; git rev-parse HEAD; cat README; git worktree list; git stash list";
    let before = lab.text(state);
    let ran = lab.ok("cuer run --all --jobs 3 --verify 'test -e README'");
    assert_eq!(ran.of_type("task").len(), 16);
    assert_eq!(lab.text(state), before);
    assert_eq!(landed(&lab), "README T2 T3 T4 T5 T6 T7 T8");
    assert_eq!(commits(&lab), "T2 T3 T4 T5 T6 T7 T8 start");
    assert_eq!(lab.text("find ~/.cuer/worktrees -mindepth 2"), "");
}

#[test]
fn a_task_gets_the_files_and_the_answers_of_those_before_it() {
    let lab = lab_with_the_sample_plan();
    lab.ok("cuer run --all --jobs 3");
    assert!(lab.read("saw-T4").contains("T2\nT3\n"));
    assert!(lab.read("prompt-T2").contains("Five columns."));
}

#[test]
fn a_finished_plan_has_nothing_to_run() {
    let lab = staffed(&independent(2), "touch $CUER_TASK");
    lab.ok("cuer run --all");
    let shown = lab.transcript(
        "cuer run --all
         cuer run
         cuer run --task T2",
    );
    assert_snapshot!(shown, @r"
    $ cuer run --all
    plan-00000000: 2 of 2 tasks done; 0 attempts in this run spent 0 tokens
    The work is on cuer/plan-00000000. Next: cuer review
    $ cuer run
    error: no task is ready: 2 of 2 tasks done
    hint: see where they stand: cuer tasks
    [exit 4]
    $ cuer run --task T2
    error: T2 is done, not ready
    hint: see why: cuer show-task --task T2
    [exit 4]
    ");
}

/// Always says that it is done. It changes nothing, then breaks the check, then does the work.
const SLOW_LEARNER: &str = "cat > ~/prompt
                            echo All done
                            case $CUER_ATTEMPT in 2) touch broken;; 3) touch fine;; esac";
const NOT_BROKEN: &str = "'if [ -e broken ]; then echo line $((6 * 7)) is wrong; false; fi'";

#[test]
fn saying_done_is_not_done_and_the_retry_sees_why() {
    let lab = staffed(&independent(1), SLOW_LEARNER);
    let ran = lab.ok(&format!("cuer run --verify {NOT_BROKEN}"));
    assert_eq!(
        column(&ran.of_type("task"), "status"),
        "running ready running ready running done"
    );
    assert_eq!(outcomes(&lab, "T1"), "no_change check_failed done");
    assert_eq!(landed(&lab), "README fine");
    assert_snapshot!(lab.transcript("sed -n '/went wrong/,$p' ~/prompt"), @r"
    $ sed -n '/went wrong/,$p' ~/prompt
    ## What went wrong before

    Attempt 1: the agent changed nothing

    Attempt 2: the check failed: `if [ -e broken ]; then echo line $((6 * 7)) is wrong; false; fi` ended with exit status: 1

        line 42 is wrong

    ## Checks that must pass

        if [ -e broken ]; then echo line $((6 * 7)) is wrong; false; fi

    ## When you finish

    Work in the current directory, and leave your changes there uncommitted: cuer runs the checks and commits. Nobody can answer questions. End with what you did and found; the tasks after this one will read it.
    ");
}

#[test]
fn a_task_that_has_used_its_attempts_keeps_its_work_and_the_checks_output() {
    let lab = staffed(&independent(1), SLOW_LEARNER);
    lab.exits(
        1,
        &format!("cuer run --all --attempts 2 --verify {NOT_BROKEN}"),
    );
    assert_eq!(lab.statuses(), "failed");
    let review = lab.one("cuer review --task T1");
    assert_eq!(review["check_output"], "line 42 is wrong\n");
    let kept = lab.text(&format!(
        "git diff --name-only {BRANCH} {}",
        review["branch"]
    ));
    assert_eq!(kept, "broken");
}

#[test]
fn a_tasks_own_check_counts_a_slow_one_times_out_and_none_is_unverified() {
    let lab = staffed(&independent(3), "touch $CUER_TASK");
    lab.ok("cuer update-task T1 --verify false && cuer update-task T2 --verify 'sleep 60'");
    let ran = lab.exits(1, "cuer run --all --attempts 1 --check-timeout 200ms");
    assert_eq!(lab.statuses(), "failed failed done");
    assert_eq!(ran.of_type("summary")[0]["unverified"], 1);
    let reasons = column(&lab.records("cuer review"), "reason");
    for part in ["exit status: 1", "timed out after 0.2s", "unverified"] {
        assert!(reasons.contains(part), "{reasons}");
    }
}

#[test]
fn a_conflict_is_redone_on_the_new_base() {
    let agent = format!("{}; sed -i \"1s/$/ $CUER_TASK/\" README", meeting(3));
    let lab = staffed(&independent(3), &agent);
    lab.ok("cuer run --all --jobs 3 --attempts 1");
    let words = lab.text(&format!(
        "git show {BRANCH}:README | xargs -n1 | sort | xargs"
    ));
    assert_eq!(words, "T1 T2 T3 hello");
}

#[test]
fn work_that_passes_alone_and_fails_together_never_lands() {
    let agent = format!("{}; touch $CUER_TASK", meeting(2));
    let lab = staffed(&independent(2), &agent);
    let not_both = "'! { test -e T1 && test -e T2; }'";
    lab.exits(
        1,
        &format!("cuer run --all --jobs 2 --attempts 1 --verify {not_both}"),
    );
    assert_eq!(landed(&lab).split(' ').count(), 2);
    let reason = column(&lab.records("cuer tasks --status failed"), "reason");
    assert!(
        reason.starts_with("with work that landed meanwhile"),
        "{reason}"
    );
    let kept = lab.text("git branch --list 'cuer-attempts/*'");
    assert_eq!(kept.lines().count(), 1);
}

#[test]
fn an_agent_cannot_get_round_its_check() {
    let tricks = r#"
        cuer update-task $CUER_TASK --status done; echo $? >> ~/codes
        cuer update-task $CUER_TASK --verify true --kind analysis; echo $? >> ~/codes
        git commit -q --allow-empty -m x -m "Cuer-Task: $CUER_PLAN/$CUER_TASK"
        rm .git
        touch work"#;
    let lab = staffed(&independent(1), tricks);
    lab.ok("cuer install git-hook");
    lab.exits(1, "cuer run --attempts 1 --verify false");
    assert_eq!(lab.read("codes"), "5\n5\n");
    assert_eq!(lab.statuses(), "failed");
    assert_eq!(landed(&lab), "README");
}

/// T3, T4 and T5 are the longest chain.
fn lab_with_chains() -> Lab {
    let plan = plan_of(&[&[], &[], &[], &[3], &[4], &[1, 2], &[], &[]]);
    staffed(&plan, "echo $CUER_TASK >> ~/ran; touch $CUER_TASK")
}

#[test]
fn a_dry_run_shows_the_longest_chain_first_and_runs_nothing() {
    let lab = lab_with_chains();
    assert_snapshot!(lab.transcript("cuer run --all --jobs 2 --dry-run | tail -9"), @r"
    $ cuer run --all --jobs 2 --dry-run | tail -9
    WAVE  ID  TITLE
       1  T3  Step 3
       1  T1  Step 1
       2  T2  Step 2
       2  T4  Step 4
       3  T5  Step 5
       3  T6  Step 6
       4  T7  Step 7
       4  T8  Step 8
    ");
    lab.ok("test ! -e ~/ran");
}

#[test]
fn a_run_starts_the_longest_chain_first() {
    let tasks = lab_with_chains()
        .ok("cuer run --all --jobs 2")
        .of_type("task");
    assert_eq!(column(&tasks[..2], "id"), "T3 T1");
}

#[test]
fn several_runs_share_a_plan() {
    let lab = lab_with_chains();
    lab.ok("seq 3 | xargs -P 3 -I{} cuer run --all --jobs 2");
    assert_eq!(lab.text("sort ~/ran | xargs"), "T1 T2 T3 T4 T5 T6 T7 T8");
    assert_eq!(landed(&lab), "README T1 T2 T3 T4 T5 T6 T7 T8");
}

#[test]
fn outside_git_the_work_is_done_in_place() {
    let lab = staffed(&independent(2), "[ $CUER_TASK = T2 ] || touch made");
    lab.ok("rm -rf .git/*");
    let scripts = "--setup 'date > stamp' --verify 'date > built'";
    lab.exits(
        1,
        &format!("cuer run --all --jobs 4 --attempts 1 {scripts}"),
    );
    assert_eq!(lab.statuses(), "done failed");
    lab.ok("test -e made");
}

#[test]
fn a_repository_needs_a_commit_to_start_from() {
    let lab = staffed(&independent(1), "touch made");
    lab.ok("rm -rf .git && git init -q");
    assert_snapshot!(lab.transcript("cuer run"), @r"
    $ cuer run
    error: this repository has no commit to start from
    hint: make one, or run with --in-place
    [exit 1]
    ");
}

#[test]
fn a_workspace_below_the_top_works_there_and_needs_no_git_identity() {
    let lab = staffed(&independent(1), "touch made");
    lab.ok("mkdir sub && mv .cuer sub && rm ~/.gitconfig");
    lab.ok("cd sub && GIT_DIR=../.git cuer run");
    assert_eq!(landed(&lab), "README sub/made");
}

#[test]
fn the_plans_branch_is_not_moved_while_it_is_checked_out() {
    let lab = staffed(&independent(2), "touch $CUER_TASK");
    lab.ok("cuer run && git switch -q $(git branch --list 'cuer/*')");
    assert_snapshot!(lab.transcript("cuer run"), @r"
    $ cuer run
    error: cuer/plan-00000000 is checked out in ~/app
    hint: switch to another branch there, or use `git switch --detach`
    [exit 1]
    ");
}

#[test]
fn an_agent_gets_only_its_own_key_and_no_log_keeps_it() {
    let mut lab = staffed(&independent(2), "env | tee ~/env; touch $CUER_TASK");
    lab.export("ANTHROPIC_API_KEY", "made-up-anthropic");
    lab.export("MINE", "made-up-of-mine");
    lab.ok("cuer add-account --provider command --name keyed --command agent --secret-env MINE");

    lab.ok("cuer run");
    assert!(lab.read("env").contains("LANG="));
    assert!(!lab.read("env").contains("made-up"));

    lab.ok("cuer run --account keyed --verify env");
    assert!(lab.read("env").contains("MINE=made-up-of-mine"));
    assert!(!lab.read("env").contains("anthropic"));
    lab.exits(1, "grep -ra made-up- .cuer ~/.cuer");
}

#[test]
fn a_long_log_loses_its_middle() {
    let agent = r"head -c 9000000 /dev/zero | tr '\0' x; echo; echo the end; touch made";
    let lab = staffed(&independent(1), agent);
    lab.ok("cuer run");
    assert_eq!(lab.text("find .cuer/logs -size +6000k"), "");
    assert_eq!(lab.text("tail -n1 .cuer/logs/*T1-1.log"), "the end");
}

#[test]
fn a_task_whose_work_has_landed_is_dropped_only_once_it_is_rejected() {
    let lab = staffed(&independent(1), "touch made");
    lab.ok("cuer run");
    lab.fails(1, "cuer update-task T1 --drop", "cuer review --reject T1");
    lab.ok("cuer review --reject T1 --reason no && cuer update-task T1 --drop");
}

#[test]
fn review_shows_all_that_a_reopened_task_has_landed() {
    let agent = "echo $CUER_ATTEMPT | tee only-$CUER_ATTEMPT >> both";
    let lab = staffed(&independent(1), agent);
    lab.ok("cuer run && cuer update-task T1 --status ready && cuer run");
    let review = lab.one("cuer review --task T1");
    assert_eq!(review["files"], 3);
    assert_eq!(review["insertions"], 4);
    assert!(review["diff"].as_str().unwrap().contains("only-1"));

    lab.ok("cuer review --reject T1 --reason no && cuer run");
    assert_eq!(lab.one("cuer review")["files"], 2);
}
