//! The lifecycle of tasks, alone and under many processes.

mod imports;
mod model;

use std::collections::BTreeSet;

use insta::assert_snapshot;
use serde_json::Value;

use crate::support::{Lab, column, independent, plan_of, sample_plan};

/// Like `plan_of`, for dependencies that are worked out.
fn lab_with_needs(needs: &[Vec<usize>]) -> Lab {
    let needs: Vec<_> = needs.iter().map(Vec::as_slice).collect();
    Lab::with_plan(&plan_of(&needs))
}

/// The file that an artifact names.
fn file_of(lab: &Lab, artifact: &Value) -> String {
    lab.read(&format!("app/{}", artifact["path"].as_str().unwrap()))
}

#[test]
fn a_hand_off_names_the_file_of_its_prompt() {
    let lab = Lab::with_plan(&sample_plan());
    let claimed = lab.one("cuer run");
    let prompt = lab.text(&format!("cat {}", claimed["prompt"]));
    assert!(prompt.contains("Specify the export columns"), "{prompt}");
}

#[test]
fn a_report_readies_what_follows() {
    let lab = Lab::with_plan(&sample_plan());
    let shown = lab.transcript(
        "cuer run
         cuer run
         cuer update-task --status done --summary 'Five columns.'
         cuer tasks",
    );
    assert_snapshot!(shown, @r"
    $ cuer run
    T1 running: Specify the export columns (attempt 1, by manual)
      prompt: ~/app/.cuer/prompts/plan-00000000-T1-1.md
      then:   cuer update-task --task T1 --status done
    $ cuer run
    error: no task is ready: 0 of 8 tasks done, 1 running, 7 blocked
    hint: see where they stand: cuer tasks
    [exit 4]
    $ cuer update-task --status done --summary 'Five columns.'
    T1 done: Specify the export columns (Five columns.)
    $ cuer tasks
    ID  STATUS   KIND            TITLE                           AFTER
    T1  done     analysis        Specify the export columns
    T2  ready    implementation  Add the date-range order query  T1
    T3  ready    implementation  Add the CSV row encoder         T1
    T4  blocked  implementation  Add the export endpoint         T2 T3
    T5  blocked  implementation  Restrict the export to staff    T4
    T6  blocked  test            Test the date boundaries        T5
    T7  blocked  documentation   Document the export endpoint    T4
    T8  blocked  deployment      Build the release wheel         T6 T7
    ");
}

/// T1 is done. T2, which has a check of its own, has failed once and is ready again.
fn lab_with_a_retry() -> Lab {
    let lab = Lab::with_plan(&sample_plan());
    lab.ok("cuer update-task T2 --title 'Add the streaming query' --verify 'make lint'");
    lab.ok("cuer run && cuer update-task --status done --summary 'Five columns.'");
    lab.ok("cuer run --task t2 && cuer update-task --status failed --reason 'Too slow.'");
    lab.ok("cuer tasks --status failed | cuer update-task - --status ready");
    lab
}

#[test]
fn a_prompt_has_all_that_an_agent_needs_and_only_the_notes_that_match() {
    let lab = lab_with_a_retry();
    let notes = "app/.cuer/skills";
    lab.write(
        &format!("{notes}/streaming.md"),
        "For a CSV export, never buffer.",
    );
    lab.write(&format!("{notes}/payments.md"), "Ask finance.");
    assert_snapshot!(lab.transcript("cuer run --manual --print-prompt"), @r"
    $ cuer run --manual --print-prompt
    # Task T2: Add the streaming query

    This is one task, of type implementation, in a plan for the project app. Do this task and no other.

    ## The goal of the whole plan

    Add a staff-only endpoint that streams the orders of a date range as CSV.

    ## Assumptions

    - Order timestamps are stored in UTC.
    - The staff role already exists.

    ## What the tasks before it produced

    ### T1: Specify the export columns

    Output: docs/design/order-export.md

    Five columns.

    ## Notes from this project

    ### streaming

    For a CSV export, never buffer.

    ## The task

    - Goal: Read the orders of one date range without loading them all.
    - Input: docs/design/order-export.md and shop/db.py.
    - Action: Write a generator iter_orders(start, end) that pages by primary key.
    - Output: iter_orders in shop/queries.py
    - Done when: On the seed database, iter_orders for March 2026 yields 42 rows in ascending id order.

    ## What went wrong before

    Attempt 1: Too slow.

    ## Checks that must pass

        make lint

    ## When you finish

    Report with one of these:

        cuer -C ~/app update-task --plan plan-00000000 --task T2 --attempt 2 --status done --summary 'what you did and found'
        cuer -C ~/app update-task --plan plan-00000000 --task T2 --attempt 2 --status failed --reason 'why'

    With cuer's git hook installed, a commit with the trailer `Cuer-Task: plan-00000000/T2` reports it done too.
    ");
}

#[test]
fn the_command_in_a_prompt_reports_from_any_directory() {
    let lab = lab_with_a_retry();
    let report = lab.text("cuer run --manual --print-prompt | grep -e '--status done'");
    lab.ok(&format!("cd /; {report}"));
    let history = lab.records("cuer task-history --task T2 --limit 2");
    assert_eq!(column(&history, "next_status"), "done ready");
}

#[test]
fn a_report_on_an_earlier_attempt_is_refused() {
    let lab = lab_with_a_retry();
    lab.ok("cuer run --manual");
    assert_snapshot!(lab.transcript("cuer update-task T2 --attempt 1 --status done"), @r"
    $ cuer update-task T2 --attempt 1 --status done
    error: that attempt at T2 was replaced by attempt 2
    [exit 5]
    ");
}

#[test]
fn each_report_leaves_an_artifact_with_a_file_and_an_event() {
    let lab = lab_with_a_retry();
    lab.ok("cuer run --manual && cuer update-task --status done");
    let artifact = lab.one("cuer show-artifact --task T2");
    let in_file: Value = serde_json::from_str(&file_of(&lab, &artifact)).unwrap();
    assert_eq!(in_file, artifact);
    assert_eq!(lab.one("cuer show-artifact --artifact a4"), artifact);
    let events = lab.records("cuer events | grep task.execution.reported");
    assert_eq!(events.len(), 4);
}

#[test]
fn a_refusal_says_what_is_allowed_and_changes_nothing() {
    let lab = Lab::with_plan(&plan_of(&[&[], &[1], &[2], &[]]));
    let shown = lab.transcript(
        "cuer update-task T1 --status done
         cuer update-task T2 --status ready
         cuer update-task T1 --title New --depends-on T3
         cuer update-task T1 --depends-on T9
         cuer tasks --format ndjson | cuer update-task - --status running
         cuer update-task --status done
         cuer run --task T3
         cuer tasks",
    );
    assert_snapshot!(shown, @r"
    $ cuer update-task T1 --status done
    error: T1 is ready, so it cannot become done; it can become running or blocked
    hint: claim it first: cuer run --manual --task T1
    [exit 1]
    $ cuer update-task T2 --status ready
    error: T2 cannot become ready: it waits for T1
    hint: finish those first
    [exit 1]
    $ cuer update-task T1 --title New --depends-on T3
    error: that would make a cycle: T1 → T3 → T2 → T1
    [exit 1]
    $ cuer update-task T1 --depends-on T9
    error: plan-00000000 has no task T9
    hint: list them: cuer tasks
    [exit 1]
    $ cuer tasks --format ndjson | cuer update-task - --status running
    error: nothing was changed, because of line 2: T2 is blocked, so it cannot become running; it can become ready
    hint: see where it stands: cuer show-task --task T2
    [exit 1]
    $ cuer update-task --status done
    error: no task is running
    hint: name one with --task
    [exit 2]
    $ cuer run --task T3
    error: T3 is blocked, not ready
    hint: see why: cuer show-task --task T3
    [exit 4]
    $ cuer tasks
    ID  STATUS   KIND            TITLE   AFTER
    T1  ready    implementation  Step 1
    T2  blocked  implementation  Step 2  T1
    T3  blocked  implementation  Step 3  T2
    T4  ready    implementation  Step 4
    ");
}

/// T4 was added before T1, and T2 was dropped from between T1 and T3.
fn lab_with_an_edited_plan() -> Lab {
    let lab = Lab::with_plan(&plan_of(&[&[], &[1], &[2]]));
    lab.ok(r#"cuer add-task Prepare '"it"' --kind analysis --priority -1"#);
    lab.ok("cuer update-task T1 --depends-on T4");
    lab.ok("cuer update-task T2 --drop");
    lab
}

#[test]
fn an_edited_plan_is_drawn_for_other_tools() {
    let shown = lab_with_an_edited_plan().transcript(
        "cuer show-plan --graph dot
         cuer show-plan --graph mermaid",
    );
    assert_snapshot!(shown, @r#"
    $ cuer show-plan --graph dot
    digraph plan {
      node [shape=box];
      T1 [label="T1: Step 1 (blocked)"];
      T3 [label="T3: Step 3 (blocked)"];
      T4 [label="T4: Prepare \"it\" (ready)"];
      T4 -> T1;
      T1 -> T3;
    }
    $ cuer show-plan --graph mermaid
    flowchart TD
      T1["T1: Step 1 (blocked)"]
      T3["T3: Step 3 (blocked)"]
      T4["T4: Prepare #34;it#34; (ready)"]
      T4 --> T1
      T1 --> T3
    "#);
}

#[test]
fn each_edit_is_one_event() {
    let events = lab_with_an_edited_plan().records("cuer events");
    assert_eq!(
        column(&events, "event"),
        "plan.created task.added task.edited task.status.synced task.dropped"
    );
}

#[test]
fn an_edited_plan_exports_and_imports_again() {
    let lab = lab_with_an_edited_plan();
    let ran = lab.ok("cuer show-plan --export | cuer plan --planner-response -");
    let tasks = ran.of_type("task");
    assert_eq!(column(&tasks, "title"), "Prepare \"it\" Step 1 Step 3");
    assert_eq!(column(&tasks, "depends_on"), r#"[] ["T1"] ["T2"]"#);
}

#[test]
fn commands_follow_a_switch_to_an_earlier_plan() {
    let lab = lab_with_an_edited_plan();
    let first = column(&lab.records("cuer plans"), "id").to_uppercase();
    lab.ok("cuer plan --planner-response ~/plan.json");
    let plans = lab.records(&format!("cuer plans --switch {first}"));
    assert_eq!(column(&plans, "current"), "true false");
    assert_eq!(lab.one("cuer tasks --kind analysis")["id"], "T4");
}

#[test]
fn the_graph_is_drawn() {
    let lab = Lab::with_plan(&plan_of(&[&[], &[1], &[1], &[2, 3]]));
    lab.ok("cuer run");
    assert_snapshot!(lab.transcript("cuer show-plan | tail -5"), @r"
    $ cuer show-plan | tail -5
         ID  STATUS   TITLE   AFTER  COST  LATEST
    ◐    T1  running  Step 1            -  -
    ├─◌  T2  blocked  Step 2  T1        -  -
    ◌ │  T3  blocked  Step 3  T1        -  -
    ◌─╯  T4  blocked  Step 4  T2 T3     -  -
    ");
}

#[test]
fn sixteen_at_once_never_share_a_task_or_lose_an_update() {
    for (ready, claimed) in [(20, 16), (3, 3)] {
        // One more task waits for all that will be claimed.
        let mut needs = vec![Vec::new(); ready];
        needs.push((1..=claimed).collect());
        let lab = lab_with_needs(&needs);

        let claim = "cuer run --manual; echo $? >> ~/codes";
        let tasks = lab.records(&format!("for i in $(seq 16); do ({claim}) & done; wait"));
        let ids: BTreeSet<_> = tasks.iter().map(|task| task["id"].as_str()).collect();
        assert_eq!(ids.len(), claimed);
        let codes = "0".repeat(claimed) + &"4".repeat(16 - claimed);
        assert_eq!(lab.text("sort ~/codes | tr -d '\n'"), codes);

        let report = "cuer update-task T$i --status done";
        let ran = lab.ok(&format!(
            "for i in $(seq {claimed}); do {report} & done; wait"
        ));
        assert_eq!(ran.stderr, "");
        let statuses = "done ".repeat(claimed) + &"ready ".repeat(ready - claimed) + "ready";
        assert_eq!(lab.statuses(), statuses);
    }
}

/// Claims and finishes four tasks. It kills a third of its own commands at a random moment.
const RECKLESS_WORKER: &str = r#"
    RANDOM=$1
    risk() {
        cuer "$@" & pid=$!
        ((RANDOM % 3)) || { sleep 0.$((RANDOM % 4))$((RANDOM % 10)); kill -9 $pid 2> /dev/null; }
        wait $pid 2> /dev/null
    }
    for i in 1 2 3 4; do
        id=$(risk run --manual | cut -d'"' -f8) && [ "$id" ] && echo $id >> ~/claims || continue
        risk update-task $id --status done > /dev/null && echo $id >> ~/reports
    done"#;

#[test]
fn sixty_four_workers_with_kills_among_them_lose_nothing_that_was_acknowledged() {
    let lab = Lab::with_plan(&independent(256));
    lab.program("worker", RECKLESS_WORKER);
    let ran = lab.ok("for seed in $(seq 64); do worker $seed & done; wait");
    assert!(!ran.stderr.contains("error"), "{}", ran.stderr);
    assert_eq!(lab.text("sort ~/claims | uniq -d"), "");

    let done = lab.records("cuer tasks --status done");
    let acknowledged = lab.read("reports");
    assert!(acknowledged.lines().count() > 50);
    for id in acknowledged.lines() {
        assert!(done.iter().any(|task| task["id"] == id), "{id} is not done");
    }
    let artifacts = lab.records("cuer task-history --limit 999");
    assert_eq!(artifacts.len(), done.len());
    for artifact in &artifacts {
        assert!(file_of(&lab, artifact).ends_with("}\n"), "{artifact}");
    }
}

#[test]
fn a_chain_of_ten_thousand_is_imported_edited_drawn_and_forecast() {
    let mut needs = vec![Vec::new()];
    needs.extend((1..10_000).map(|before| vec![before]));
    let lab = lab_with_needs(&needs);
    lab.fails(1, "cuer update-task T1 --depends-on T10000", "T2 → T1");
    let drawn = lab.text("cuer show-plan --format table | grep -c Step");
    assert_eq!(drawn, "10000");
    let forecast = lab.text("cuer run --all --dry-run --jobs 2 | grep -c step");
    assert_eq!(forecast, "10000");
}

/// Whether the prompt has a private file's text, once a note has been linked to it so.
fn is_read_through(link: &str) -> bool {
    let lab = Lab::with_plan(&independent(1));
    lab.write("private/step.md", "The combination");
    lab.write("private/SKILL.md", "The combination");
    lab.ok(&format!("mkdir -p .cuer/skills && {link}"));
    let prompt = lab.text("cuer run --manual --print-prompt");
    prompt.contains("The combination")
}

#[test]
fn a_note_that_is_a_link_out_of_the_project_is_not_read() {
    for link in [
        "ln -s ~/private/step.md .cuer/skills/step.md",
        "ln -s ~/private .cuer/skills/step",
        "mkdir .cuer/skills/step && ln -s ~/private/SKILL.md .cuer/skills/step/",
        "rmdir .cuer/skills && ln -s ~/private .cuer/skills",
    ] {
        assert!(!is_read_through(link), "{link}");
    }
}

#[test]
fn a_note_that_is_a_link_within_the_project_is_read() {
    let link = "cp ~/private/step.md . && ln -s ../../step.md .cuer/skills/";
    assert!(is_read_through(link));
}
