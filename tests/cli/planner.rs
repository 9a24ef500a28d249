//! The contract, questions and answers, and what a planner is told.

use serde_json::json;

use crate::support::{Lab, column, data, dice, independent, sample_plan};

const IMPORT: &str = "cuer plan --planner-response ~/reply";
const ASK: &str =
    "cuer plan Export orders --planner-response $DATA/plans/order-export.ask-user.json";

#[test]
fn a_plan_is_found_in_a_fence_after_prose_and_its_summary_is_the_goal() {
    let (lab, mut plan) = (Lab::new(), sample_plan());
    (
        plan["questions"],
        plan["tasks"][0]["type"],
        plan["tasks"][0]["title"],
    ) = (json!([]), json!("Analysis"), json!(" Two\n words "));
    lab.write(
        "reply",
        format!(
            "\u{feff}Use {{x}} and {{\"a\": 1}}:\r\n```json\r\n{plan:#}\r\n```\r\nAgain: {plan}"
        ),
    );
    let records = lab.records(IMPORT);
    assert_eq!(
        column(&records, "type"),
        "plan task task task task task task task task"
    );
    assert_eq!(
        (&records[0]["goal"], &records[1]["title"]),
        (&plan["summary"], &json!("Two words"))
    );
    assert!(
        lab.read(&format!(
            "app/.cuer/plans/{}.json",
            records[0]["id"].as_str().unwrap()
        ))
        .contains("Two words")
    );
}

#[test]
fn every_fault_is_named_by_its_path_and_nothing_is_stored() {
    let (lab, mut plan) = (Lab::with_plan(&independent(1)), sample_plan());
    plan["tasks"][0]["dependsOn"] = json!(["T2", "T99"]);
    plan["tasks"][1]["type"] = "magic".into();
    plan["tasks"][2]["title"] = 7.into();
    plan["tasks"][3]["verify"] = "rm -rf /".into();
    plan["tasks"][4]["id"] = "T9".into();
    plan["tasks"][5]["taskSearch"] = json!({ "keywords": [" "], "domains": [] });
    (plan["qualityChecks"]["allAtomic"], plan["blockingUnknowns"]) = (false.into(), json!(["x"]));
    lab.write("reply", plan.to_string());
    let complaint = lab.fails(1, IMPORT, "10 faults").stderr;
    for path in [
        "[0].dependsOn[0]",
        "[0].dependsOn[1]",
        "[1].type",
        "[2].title",
        "[3].verify",
        "[4].id",
        "[5].taskSearch.keywords[0]",
        "[5].taskSearch.intent",
    ] {
        assert!(
            complaint.contains(&format!("response.tasks{path}: ")),
            "{path} in {complaint}"
        );
    }
    let whole = sample_plan().to_string();
    for (reply, complaint) in [
        (
            format!("{whole}\n{}", independent(2)),
            "two different plans",
        ),
        (whole[..whole.len() / 2].into(), "cut off"),
        (whole.replace("]}", "],}"), "broken on line 1"),
        ("Sorry.".into(), "no JSON object"),
        (
            json!({ "tasks": vec![0; 50_001] }).to_string(),
            "limit of 50000 tasks",
        ),
    ] {
        lab.write("reply", reply);
        lab.fails(1, IMPORT, complaint);
    }
    lab.fails(
        1,
        "cuer plan --planner-response /dev/zero",
        "limit of 64 MB",
    );
    lab.one("cuer plans");
}

/// A small fuzzer.
#[test]
fn a_mangled_reply_is_stored_whole_or_refused() {
    let (lab, mut throw) = (Lab::new(), dice(7));
    let splices = [
        "{",
        "}",
        "[",
        "]",
        "\"",
        ",",
        "\\",
        "null",
        "\"T0\"",
        "\"T4294967296\"",
        "é",
        "\n",
        "\\ud800",
        "",
    ];
    for _ in 0..60 * std::env::var("FUZZ_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap()) {
        let mut reply = plan_text(&mut throw);
        for _ in 0..=throw(3) {
            let start = reply.floor_char_boundary(throw(reply.len()));
            reply.replace_range(
                start..reply.floor_char_boundary(start + throw(6)),
                splices[throw(splices.len())],
            );
        }
        lab.write("reply", &reply);
        let ran = lab.run(IMPORT);
        assert!(
            matches!((ran.code, ran.records().len()), (0, 9) | (1, 0) | (3, 3)),
            "{reply}\n{ran:?}"
        );
    }
}

fn plan_text(throw: &mut impl FnMut(usize) -> usize) -> String {
    if throw(4) == 0 {
        data("plans/order-export.ask-user.json")
    } else {
        sample_plan()
    }
    .to_string()
}

#[test]
fn answers_of_every_round_are_kept_and_a_bad_reply_loses_none() {
    for answers in ["answers", "answers-array"] {
        let lab = Lab::new();
        assert_eq!(column(&lab.exits(3, ASK).records(), "id"), "Q1 Q2 Q3");
        assert_eq!(
            column(
                &lab.exits(3, "cuer resume --answer q2=Staff").records(),
                "id"
            ),
            "Q1 Q3"
        );
        lab.write("reply", "nonsense");
        lab.fails(1, &format!("cuer resume --answers-file - --planner-response ~/reply < $DATA/plans/order-export.{answers}.json"), "no JSON");

        let mut more = data("plans/order-export.ask-user.json");
        more["questions"] =
            json!([{ "id": "Q1", "question": "Which delimiter?", "why": "Locales differ." }]);
        lab.write("reply", more.to_string());
        assert_eq!(
            column(
                &lab.exits(3, "cuer resume --planner-response ~/reply")
                    .records(),
                "question"
            ),
            "Which delimiter?"
        );
        lab.program(
            "wrapper",
            "cat > ~/sent; cat $DATA/plans/order-export.create-plan.json",
        );
        let plan = lab.records(
            "cuer resume --answer 'Q1=a=b' --print-prompt | wrapper | cuer resume --planner-response -",
        );
        assert_eq!(plan[0]["goal"], "Export orders");
        for told in [lab.read("sent"), lab.text("cuer run --print-prompt")] {
            assert!(
                told.contains("a=b")
                    && told.contains(
                        data("plans/order-export.answers.json")["Q1"]
                            .as_str()
                            .unwrap()
                    ),
                "{told}"
            );
        }
        lab.fails(1, "cuer resume", "no questions are waiting");
    }
}

#[test]
fn the_prompt_has_the_instructions_and_file_names_and_its_examples_are_valid() {
    let lab = Lab::with_plan(&independent(1));
    lab.ok("echo Use tabs. > AGENTS.md && echo CANARY > tracked && touch untracked && mkdir deep && (cd deep && seq -f 'file-%020g' 3000 | xargs touch) && git add tracked deep");
    let prompt = lab.text("cuer plan --print-prompt Add an export");
    assert!(
        ["Add an export", "Use tabs.", "\"tracked\""]
            .iter()
            .all(|part| prompt.contains(part))
            && prompt.len() < 50_000
    );
    assert!(!prompt.contains("CANARY") && !prompt.contains("untracked"));
    let examples: Vec<_> = prompt
        .split("\n\n")
        .filter(|block| block.starts_with("{\n") && block.contains("\"mode\""))
        .collect();
    assert_eq!(
        examples
            .iter()
            .map(|example| (lab.write("reply", example), lab.run(IMPORT).code).1)
            .collect::<Vec<_>>(),
        [0, 3]
    );

    lab.write("app/.cuer/prompts/planner.md", "Be brief.");
    lab.write("private", "CANARY");
    let prompt =
        lab.text("ln -sf ~/private AGENTS.md && cuer plan --print-prompt --goal-file - <<< Go");
    assert!(prompt.starts_with("Be brief.") && !prompt.contains("CANARY"));
    lab.fails(2, "cuer plan", "the goal is missing");
    lab.fails(1, "cuer plan Go", "no account to plan with");
}

#[test]
fn a_command_plans_and_is_shown_its_faults() {
    let lab = Lab::new();
    lab.program(
        "model",
        r#"echo '{"model":"gpt-5","input":100}' >> $CUER_USAGE_FILE
        grep -q 'response.summary: is missing' && cat $DATA/plans/order-export.create-plan.json || echo '{"mode":"create_plan"}'"#,
    );
    lab.ok("cuer add-account --provider command --name own --command model");
    assert_eq!(
        lab.fails(0, "cuer plan Go", "repair its reply")
            .records()
            .len(),
        9
    );
    assert_eq!(lab.one("cuer usage --by account")["fresh"], 200);
    lab.fails(
        1,
        "cuer update-account own --command 'sleep 60' && cuer plan Go --timeout 100ms",
        "timed out",
    );
}
