//! Plans from other task trackers.

use insta::assert_snapshot;
use serde_json::json;

use crate::support::{Lab, column};

/// With `~/tasks.json`, which has the tags `spike` and `master`.
fn lab_with_task_master() -> Lab {
    let subtasks = json!([
        { "id": 1, "title": "Form", "dependencies": [2] },
        { "id": 2, "title": "Model", "status": "done" },
    ]);
    let tasks = json!([
        {
            "id": 3, "title": "Ship", "dependencies": ["2", 4],
            "priority": "high", "testStrategy": "It is up.",
        },
        {
            "id": 2, "title": "Login", "dependencies": [1],
            "status": "in-progress", "subtasks": subtasks,
        },
        { "id": 1, "title": "Set up", "status": "done" },
        { "id": 4, "title": "Fax", "status": "cancelled" },
        { "id": 5, "title": "Later", "status": "deferred", "dependencies": ["2.2"] },
    ]);
    let tags = json!({
        "spike": { "tasks": [{ "id": 1, "title": "Try" }] },
        "master": { "tasks": tasks },
    });
    let lab = Lab::new();
    lab.write("tasks.json", tags.to_string());
    lab
}

#[test]
fn task_masters_subtasks_and_statuses_are_imported() {
    let lab = lab_with_task_master();
    let imported = lab.ok("cuer plan --import ~/tasks.json").of_type("task");
    assert_eq!(imported[4]["validation"], "It is up.");
    assert_snapshot!(lab.transcript("cuer tasks"), @r"
    $ cuer tasks
    ID  STATUS   KIND            TITLE   AFTER
    T1  done     implementation  Set up
    T2  done     implementation  Model   T1
    T3  ready    implementation  Form    T1 T2
    T4  blocked  analysis        Login   T1 T2 T3
    T5  blocked  implementation  Ship    T4
    T6  held     implementation  Later   T2
    ");
}

#[test]
fn an_imported_plan_exports_and_imports_again() {
    let lab = lab_with_task_master();
    lab.ok("cuer plan --import ~/tasks.json");
    lab.ok("cuer show-plan --export | cuer plan --import -");
}

#[test]
fn a_tag_chooses_among_task_masters_lists() {
    let ran = lab_with_task_master().ok("cuer plan --import ~/tasks.json --tag spike");
    assert_eq!(column(&ran.of_type("task"), "title"), "Try");
}

#[test]
fn an_unknown_tag_is_answered_with_those_that_there_are() {
    let lab = lab_with_task_master();
    assert_snapshot!(lab.transcript("cuer plan --import ~/tasks.json --tag nope"), @r"
    $ cuer plan --import ~/tasks.json --tag nope
    error: cannot import ~/tasks.json: choose one of its tags with --tag: spike, master
    [exit 1]
    ");
}

/// A line of a Beads export. Each link is its type and the other issue.
fn issue(id: &str, status: &str, links: &[(&str, &str)]) -> String {
    let links: Vec<_> = links
        .iter()
        .map(|(kind, other)| json!({ "issue_id": id, "depends_on_id": other, "type": kind }))
        .collect();
    let issue = json!({
        "id": id, "title": id, "status": status,
        "priority": 1, "description": null, "dependencies": links,
    });
    format!("{issue}\n")
}

#[test]
fn beads_issues_are_imported_and_only_blocking_links_order_them() {
    let lab = Lab::new();
    let issues = [
        issue("epic", "open", &[("blocks", "bug")]),
        issue(
            "child",
            "in_progress",
            &[("parent-child", "epic"), ("related", "old")],
        ),
        issue("bug", "open", &[("blocks", "elsewhere")]),
        issue("old", "closed", &[]),
        issue("gone", "tombstone", &[]),
    ];
    lab.write("issues.jsonl", issues.concat());
    let shown = lab.transcript(
        "cuer plan --import ~/issues.jsonl > /dev/null
         cuer tasks",
    );
    assert_snapshot!(shown, @r"
    $ cuer plan --import ~/issues.jsonl > /dev/null
    warning: bug refers to elsewhere, which is not in the file; that link is left out
    $ cuer tasks
    ID  STATUS   KIND            TITLE  AFTER
    T1  ready    implementation  bug
    T2  blocked  implementation  child  T1
    T3  blocked  analysis        epic   T1 T2
    T4  done     implementation  old
    ");
}

#[test]
fn beads_issues_that_block_each_other_are_refused() {
    let lab = Lab::new();
    lab.append("issues.jsonl", issue("a", "open", &[("blocks", "b")]));
    lab.append("issues.jsonl", issue("b", "open", &[("blocks", "a")]));
    assert_snapshot!(lab.transcript("cuer plan --import ~/issues.jsonl"), @r"
    $ cuer plan --import ~/issues.jsonl
    error: cannot import ~/issues.jsonl: its dependencies form a cycle: a → b → a
    [exit 1]
    ");
}
