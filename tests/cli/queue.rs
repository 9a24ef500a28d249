//! The lifecycle of tasks, alone and under many processes.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::support::{Lab, column, dice, independent, plan_of, sample_plan};

#[test]
fn a_hand_off_has_all_that_an_agent_needs_and_its_report_readies_what_follows() {
    let lab = Lab::with_plan(&sample_plan());
    lab.write(
        "app/.cuer/skills/streaming.md",
        "For a CSV export, never buffer.",
    );
    lab.write("app/.cuer/skills/payments.md", "Ask finance.");
    lab.ok("cuer update-task T2 --title 'Add the streaming query' --verify 'make lint'");
    let claimed = lab.one("cuer run");
    assert!(
        std::fs::read_to_string(claimed["prompt"].as_str().unwrap())
            .unwrap()
            .contains("Specify the export columns")
    );
    lab.fails(4, "cuer run", "no task is ready");
    lab.ok("cuer update-task --status done --summary 'Five columns.'");
    assert_eq!(
        lab.statuses(),
        "done ready ready blocked blocked blocked blocked blocked"
    );

    lab.ok("cuer run --task t2 && cuer update-task --status failed --reason 'Too slow.'");
    lab.ok("cuer tasks --status failed | cuer update-task - --status ready");
    let prompt = lab.text("cuer run --manual --print-prompt");
    for part in [
        "streams the orders",
        "stored in UTC",
        "Five columns.",
        "Too slow.",
        "never buffer",
        "make lint",
    ] {
        assert!(prompt.contains(part), "{part} in {prompt}");
    }
    assert!(!prompt.contains("finance"));
    lab.fails(
        5,
        "cuer update-task T2 --attempt 1 --status done",
        "was replaced",
    );
    lab.ok(&format!(
        "cd /; {}",
        prompt
            .lines()
            .find(|line| line.contains("--status done"))
            .unwrap()
    ));
    let artifact = lab.one("cuer show-artifact --task T2");
    assert_eq!(
        serde_json::from_str::<Value>(
            &lab.read(&format!("app/{}", artifact["path"].as_str().unwrap()))
        )
        .unwrap(),
        artifact
    );
    assert_eq!(lab.one("cuer show-artifact --artifact a4"), artifact);
    assert_eq!(
        column(
            &lab.records("cuer task-history --task T2 --limit 2"),
            "next_status"
        ),
        "done ready"
    );
    assert_eq!(
        lab.records("cuer events | grep task.execution.reported")
            .len(),
        4
    );
}

#[test]
fn a_refusal_says_what_is_allowed_and_changes_nothing() {
    let lab = Lab::with_plan(&plan_of(&[&[], &[1], &[2], &[]]));
    lab.fails(
        1,
        "cuer update-task T1 --status done",
        "it can become running or blocked",
    );
    lab.fails(1, "cuer update-task T2 --status ready", "it waits for T1");
    lab.fails(
        1,
        "cuer update-task T1 --title New --depends-on T3",
        "T1 → T3 → T2 → T1",
    );
    lab.fails(1, "cuer update-task T1 --depends-on T9", "no task T9");
    lab.fails(
        1,
        "cuer tasks | cuer update-task - --status running",
        "line 2",
    );
    lab.fails(2, "cuer update-task --status done", "no task is running");
    lab.fails(4, "cuer run --task T3", "T3 is blocked");
    assert_eq!(
        (lab.statuses(), column(&lab.records("cuer tasks"), "title")),
        (
            "ready blocked blocked ready".into(),
            "Step 1 Step 2 Step 3 Step 4".into()
        )
    );
}

#[test]
fn an_edited_plan_exports_and_imports_again() {
    let lab = Lab::with_plan(&plan_of(&[&[], &[1], &[2]]));
    let first = lab.one("cuer plans")["id"].as_str().unwrap().to_owned();
    lab.ok("cuer add-task Prepare '\"it\"' --kind analysis --priority -1 && cuer update-task T1 --depends-on T4 && cuer update-task T2 --drop");
    assert!(
        lab.text("cuer show-plan --graph dot")
            .contains(r#"T4 [label="T4: Prepare \"it\" (ready)"];"#)
    );
    assert!(
        lab.text("cuer show-plan --graph mermaid")
            .contains("T1 --> T3")
    );
    let tasks = lab
        .ok("cuer show-plan --export | cuer plan --planner-response -")
        .of_type("task");
    assert_eq!(column(&tasks, "title"), "Prepare \"it\" Step 1 Step 3");
    assert_eq!(column(&tasks, "depends_on"), r#"[] ["T1"] ["T2"]"#);
    assert_eq!(
        column(
            &lab.records(&format!("cuer plans --switch {}", first.to_uppercase())),
            "current"
        ),
        "true false"
    );
    assert_eq!(
        column(&lab.records("cuer tasks --kind analysis"), "id"),
        "T4"
    );
}

#[test]
fn the_graph_is_drawn() {
    let lab = Lab::with_plan(&plan_of(&[&[], &[1], &[1], &[2, 3]]));
    let drawing =
        lab.text("cuer run > /dev/null; cuer show-plan --format table | tail -4 | cut -d T -f 1");
    assert_eq!(
        drawing.lines().map(str::trim_end).collect::<Vec<_>>(),
        ["◐", "├─◌", "◌ │", "◌─╯"]
    );
}

#[test]
fn sixteen_at_once_never_share_a_task_or_lose_an_update() {
    for (ready, claimed) in [(20, 16), (3, 3)] {
        let mut needs = vec![Vec::new(); ready];
        needs.push((1..=claimed).collect());
        let lab = Lab::with_plan(&plan_of(
            &needs.iter().map(Vec::as_slice).collect::<Vec<_>>(),
        ));
        let ran =
            lab.ok("for i in $(seq 16); do (cuer run --manual; echo $? >> ~/codes) & done; wait");
        assert_eq!(
            ran.records()
                .iter()
                .map(|task| task["id"].to_string())
                .collect::<BTreeSet<_>>()
                .len(),
            claimed
        );
        assert_eq!(
            lab.text("sort ~/codes | tr -d '\n'"),
            "0".repeat(claimed) + &"4".repeat(16 - claimed)
        );
        assert_eq!(
            lab.ok(&format!(
                "for i in $(seq {claimed}); do cuer update-task T$i --status done & done; wait"
            ))
            .stderr,
            ""
        );
        assert_eq!(
            lab.statuses(),
            "done ".repeat(claimed) + &"ready ".repeat(ready - claimed) + "ready"
        );
    }
}

#[test]
fn sixty_four_workers_with_kills_among_them_lose_nothing_that_was_acknowledged() {
    let lab = Lab::with_plan(&independent(256));
    lab.program(
        "worker",
        r#"RANDOM=$1
        risk() { cuer "$@" & pid=$!; ((RANDOM % 3)) || { sleep 0.$((RANDOM % 4))$((RANDOM % 10)); kill -9 $pid 2> /dev/null; }; wait $pid 2> /dev/null; }
        for i in 1 2 3 4; do
            id=$(risk run --manual | cut -d'"' -f8) && [ "$id" ] && echo $id >> ~/claims || continue
            risk update-task $id --status done > /dev/null && echo $id >> ~/reports
        done"#,
    );
    let ran = lab.ok("for seed in $(seq 64); do worker $seed & done; wait");
    assert!(!ran.stderr.contains("error"), "{}", ran.stderr);
    assert_eq!(lab.text("sort ~/claims | uniq -d"), "");
    let (done, artifacts) = (
        lab.records("cuer tasks --status done"),
        lab.records("cuer task-history --limit 999"),
    );
    assert!(
        lab.read("reports").lines().count() > 50
            && lab
                .read("reports")
                .lines()
                .all(|id| done.iter().any(|task| task["id"] == id))
    );
    assert_eq!(artifacts.len(), done.len());
    assert!(artifacts.iter().all(|artifact| {
        lab.read(&format!("app/{}", artifact["path"].as_str().unwrap()))
            .ends_with("}\n")
    }));
}

#[test]
fn a_chain_of_ten_thousand_is_imported_drawn_edited_and_exported() {
    let needs: Vec<Vec<_>> = (0..10_000)
        .map(|before| (before > 0).then_some(before).into_iter().collect())
        .collect();
    let lab = Lab::with_plan(&plan_of(
        &needs.iter().map(Vec::as_slice).collect::<Vec<_>>(),
    ));
    lab.fails(1, "cuer update-task T1 --depends-on T10000", "T2 → T1");
    assert_eq!(
        lab.text("cuer show-plan --format table | grep -c Step"),
        "10000"
    );
    assert_eq!(
        lab.text("cuer run --all --dry-run --jobs 2 | grep -c step"),
        "10000"
    );
}

struct Modelled {
    status: &'static str,
    held: bool,
    needs: BTreeSet<usize>,
}

#[test]
fn random_operations_agree_with_a_simple_model() {
    for seed in 0..4 {
        let (lab, mut throw, mut next) = (Lab::with_plan(&independent(4)), dice(seed), 5);
        let mut model: BTreeMap<usize, _> = (1..next)
            .map(|id| {
                (
                    id,
                    Modelled {
                        status: "ready",
                        held: false,
                        needs: BTreeSet::new(),
                    },
                )
            })
            .collect();
        for _ in 0..120 {
            let [id, other] = [0; 2].map(|_| *model.keys().nth(throw(model.len())).unwrap());
            let (from, is_free) = (
                model[&id].status,
                model[&id]
                    .needs
                    .iter()
                    .all(|needed| model[needed].status == "done"),
            );
            let (command, is_allowed) = match throw(14) {
                0 => {
                    model.insert(
                        next,
                        Modelled {
                            status: "ready",
                            held: false,
                            needs: [other].into(),
                        },
                    );
                    next += 1;
                    (format!("add-task New --depends-on T{other}"), true)
                }
                1 if model.len() > 2 => {
                    let dropped = model.remove(&id).unwrap();
                    for task in model.values_mut() {
                        if task.needs.remove(&id) {
                            task.needs.extend(&dropped.needs);
                        }
                    }
                    (format!("update-task T{id} --drop"), true)
                }
                2 => {
                    let mut above = BTreeSet::from([other]);
                    (0..model.len()).for_each(|_| {
                        above.extend(above.clone().iter().flat_map(|id| &model[id].needs))
                    });
                    model.entry(id).and_modify(|task| {
                        task.needs = if above.contains(&id) {
                            task.needs.clone()
                        } else {
                            [other].into()
                        }
                    });
                    (
                        format!("update-task T{id} --depends-on T{other}"),
                        !above.contains(&id),
                    )
                }
                choice => {
                    let to = [
                        "ready", "running", "done", "failed", "blocked", "running", "done",
                    ][choice % 7];
                    let is_allowed = match (from, to) {
                        ("ready", "running" | "blocked")
                        | ("running", "done" | "failed" | "ready")
                        | ("done", "ready") => true,
                        ("blocked" | "failed", "ready") => is_free,
                        _ => false,
                    };
                    model.entry(id).and_modify(|task| {
                        (task.status, task.held) = if is_allowed {
                            (to, to == "blocked")
                        } else {
                            (from, task.held)
                        }
                    });
                    (
                        format!(
                            "{} --task T{id}",
                            if to == "running" {
                                "run".into()
                            } else {
                                format!("update-task --status {to}")
                            }
                        ),
                        is_allowed,
                    )
                }
            };
            let done: BTreeSet<_> = model
                .iter()
                .filter(|(_, task)| task.status == "done")
                .map(|(id, _)| *id)
                .collect();
            for task in model
                .values_mut()
                .filter(|task| matches!(task.status, "ready" | "blocked"))
            {
                task.status = if task.held || !task.needs.is_subset(&done) {
                    "blocked"
                } else {
                    "ready"
                };
            }
            let ran = lab
                .ok(&format!("cuer {command} > /dev/null; echo $?; cuer tasks"))
                .records();
            let expected = model.iter().map(|(id, task)| {
                json!([
                    format!("T{id}"),
                    task.status,
                    task.needs
                        .iter()
                        .map(|id| format!("T{id}"))
                        .collect::<Vec<_>>()
                ])
            });
            assert_eq!(
                ran[0] == 0,
                is_allowed,
                "seed {seed}: {command} from {from}"
            );
            assert!(
                ran[1..]
                    .iter()
                    .map(|task| json!([task["id"], task["status"], task["depends_on"]]))
                    .eq(expected),
                "seed {seed}: {command}"
            );
        }
    }
}

#[test]
fn task_master_tags_subtasks_and_statuses_are_imported() {
    let lab = Lab::new();
    let subtasks = json!([{ "id": 1, "title": "Form", "dependencies": [2] }, { "id": 2, "title": "Model", "status": "done" }]);
    let tasks = json!([
        { "id": 3, "title": "Ship", "dependencies": ["2", 4], "priority": "high", "testStrategy": "It is up." },
        { "id": 2, "title": "Login", "status": "in-progress", "dependencies": [1], "subtasks": subtasks },
        { "id": 1, "title": "Set up", "status": "done" },
        { "id": 4, "title": "Fax", "status": "cancelled" },
        { "id": 5, "title": "Later", "status": "deferred", "dependencies": ["2.2"] },
    ]);
    lab.write(
        "tasks.json",
        json!({ "spike": { "tasks": [{ "id": 1, "title": "Try" }] }, "master": { "tasks": tasks } })
            .to_string(),
    );
    let imported = lab.ok("cuer plan --import ~/tasks.json").of_type("task");
    assert_eq!(
        column(&imported, "title"),
        "Set up Model Form Login Ship Later"
    );
    assert_eq!(
        column(&imported, "status"),
        "done done ready blocked blocked blocked"
    );
    assert_eq!(
        column(&imported, "depends_on"),
        r#"[] ["T1"] ["T1","T2"] ["T1","T2","T3"] ["T4"] ["T2"]"#
    );
    assert_eq!(imported[4]["validation"], "It is up.");
    lab.ok("cuer show-plan --export | cuer plan --import -");
    assert_eq!(
        column(
            &lab.ok("cuer plan --import ~/tasks.json --tag spike")
                .of_type("task"),
            "title"
        ),
        "Try"
    );
    lab.fails(
        1,
        "cuer plan --import ~/tasks.json --tag nope",
        "spike, master",
    );
}

#[test]
fn beads_issues_are_imported_and_only_blocking_links_order_them() {
    let lab = Lab::new();
    let issue = |id, status, links: &[(&str, &str)]| {
        let links: Vec<_> = links
            .iter()
            .map(|(kind, other)| json!({ "issue_id": id, "depends_on_id": other, "type": kind }))
            .collect();
        format!(
            "{}\n",
            json!({ "id": id, "title": id, "status": status, "priority": 1, "description": null, "dependencies": links })
        )
    };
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
    let imported = lab
        .fails(
            0,
            "cuer plan --import ~/issues.jsonl",
            "elsewhere, which is not in the file",
        )
        .of_type("task");
    assert_eq!(
        (column(&imported, "title"), column(&imported, "status")),
        (
            "bug child epic old".into(),
            "ready blocked blocked done".into()
        )
    );
    lab.write(
        "issues.jsonl",
        issue("a", "open", &[("blocks", "b")]) + &issue("b", "open", &[("blocks", "a")]),
    );
    lab.fails(1, "cuer plan --import ~/issues.jsonl", "a → b → a");
}

#[test]
fn a_note_that_is_a_link_out_of_the_project_is_not_read() {
    for (link, is_read) in [
        ("ln -s ~/private/step.md .cuer/skills/step.md", false),
        ("ln -s ~/private .cuer/skills/step", false),
        (
            "mkdir .cuer/skills/step && ln -s ~/private/SKILL.md .cuer/skills/step/",
            false,
        ),
        ("rmdir .cuer/skills && ln -s ~/private .cuer/skills", false),
        (
            "cp ~/private/step.md . && ln -s ../../step.md .cuer/skills/",
            true,
        ),
    ] {
        let lab = Lab::with_plan(&crate::support::independent(1));
        lab.write("private/step.md", "The combination");
        lab.write("private/SKILL.md", "The combination");
        lab.ok(&format!("mkdir -p .cuer/skills && {link}"));
        let prompt = lab.text(&format!("cat {}", lab.one("cuer run --manual")["prompt"]));
        assert_eq!(prompt.contains("The combination"), is_read, "{link}");
    }
}
