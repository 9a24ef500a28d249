//! Looking at a run's work, and taking it or sending it back.

use insta::assert_snapshot;

use super::{checkouts, landed, staffed};
use crate::support::{Lab, column, plan_of};

/// Each task has landed a file of its name. T4 builds on T2, and that on T1.
fn lab_after_a_run() -> Lab {
    let agent = "cat > ~/prompt-$CUER_TASK; echo attempt $CUER_ATTEMPT > $CUER_TASK";
    let lab = staffed(&plan_of(&[&[], &[1], &[], &[2]]), agent);
    lab.ok("cuer run --all");
    lab
}

#[test]
fn a_review_shows_what_each_task_changed() {
    let lab = lab_after_a_run();
    assert_eq!(column(&lab.records("cuer review"), "insertions"), "1 1 1 1");
    assert_snapshot!(lab.transcript("cuer review --task T2 | grep -v ^index"), @r"
    $ cuer review --task T2 | grep -v ^index
    ID  OUTCOME           TRIES  FILES  LINES  COST  TITLE
    T2  done, unverified      1      1  +1 -0     -  Step 2

    T2       unverified: no check is set

    diff --git a/T2 b/T2
    new file mode 100644
    --- /dev/null
    +++ b/T2
    @@ -0,0 +1 @@
    +attempt 1
    ");
}

#[test]
fn a_rejected_task_is_reverted_with_what_was_built_on_it() {
    let lab = lab_after_a_run();
    assert_snapshot!(lab.transcript("cuer review --reject T2 --reason 'Use a cursor.'"), @r"
    $ cuer review --reject T2 --reason 'Use a cursor.'
    T2 ready: Step 2 (Use a cursor.)
    T4 blocked: Step 4 (T2, which it builds on, was rejected: Use a cursor.)
    ");
    assert_eq!(lab.statuses(), "done ready done blocked");
    assert_eq!(landed(&lab), "README T1 T3");
}

#[test]
fn a_rejected_task_is_done_again_and_told_why() {
    let lab = lab_after_a_run();
    lab.ok("cuer review --reject T2 --reason 'Use a cursor.'");
    lab.ok("cuer run --all && cuer review --accept");
    assert!(lab.read("prompt-T2").contains("Use a cursor."));
    assert_eq!(lab.text("cat T4"), "attempt 2");
}

#[test]
fn accepting_never_overwrites_uncommitted_work() {
    let lab = lab_after_a_run();
    lab.ok("echo mine > T1");
    lab.fails(1, "cuer review --accept", "uncommitted work");
    assert_eq!(lab.text("cat T1"), "mine");
}

#[test]
fn a_conflict_on_accepting_leaves_the_checkout_alone() {
    let lab = lab_after_a_run();
    lab.ok("echo mine > T1 && git add T1 && git commit -qm mine");
    let shown = lab.transcript(
        "cuer review --accept
         cat T1
         git status --porcelain",
    );
    assert_snapshot!(shown, @r"
    $ cuer review --accept
    error: cuer/plan-00000000 conflicts with main in T1; nothing was changed
    hint: resolve it with: git merge cuer/plan-00000000
    [exit 1]
    $ cat T1
    mine
    $ git status --porcelain
    ");
    assert_eq!(checkouts(&lab), 1);
}

#[test]
fn accepting_merges_with_new_commits_and_keeps_unrelated_edits() {
    let lab = lab_after_a_run();
    lab.ok("git commit -q --allow-empty -m mine && echo unrelated >> README");
    let shown = lab.transcript(
        "cuer review --accept
         cat T4 README",
    );
    assert_snapshot!(shown, @r"
    $ cuer review --accept
    cuer/plan-00000000 is merged into main
    $ cat T4 README
    attempt 1
    hello
    unrelated
    ");
    assert_eq!(checkouts(&lab), 1);
}

#[test]
fn a_stored_commit_that_is_no_hash_never_reaches_git() {
    let lab = lab_after_a_run();
    lab.sql(
        "app/.cuer/cuer.db",
        "UPDATE attempt SET body = json_set(body, '$.commit', '--output=written');
         UPDATE artifact SET body = json_set(body, '$.commit', '--output=written');",
    );
    assert!(lab.one("cuer review --task T2")["commit"].is_null());
    lab.ok("cuer review --reject T2 --reason 'Use a cursor.'");
    assert_eq!(lab.text("find ~ -name written"), "");
}
