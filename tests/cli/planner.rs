//! The contract, questions and answers, and what a planner is told.

use insta::assert_snapshot;
use serde_json::json;

use crate::support::{Lab, column, data, dice, independent, sample_plan};

const TAKE_REPLY: &str = "cuer plan --planner-response ~/reply";
const ASK: &str =
    "cuer plan Export orders --planner-response $DATA/plans/order-export.ask-user.json";

#[test]
fn a_plan_is_found_in_a_fence_after_prose_and_its_summary_is_the_goal() {
    let lab = Lab::new();
    let plan = sample_plan();
    let prose = r#"Use {x} and {"a": 1}:"#;
    let reply = format!("\u{feff}{prose}\r\n```json\r\n{plan:#}\r\n```\r\nAgain: {plan}");
    lab.write("reply", reply);
    let records = lab.records(TAKE_REPLY);
    assert_eq!(
        column(&records, "type"),
        "plan task task task task task task task task"
    );
    assert_eq!(records[0]["goal"], plan["summary"]);
}

#[test]
fn harmless_untidiness_is_put_right() {
    let lab = Lab::new();
    let mut plan = sample_plan();
    plan["questions"] = json!([]);
    plan["tasks"][0]["type"] = "Analysis".into();
    plan["tasks"][0]["title"] = " Two\n words ".into();
    lab.write("reply", plan.to_string());
    let records = lab.records(TAKE_REPLY);
    assert_eq!(records[1]["title"], "Two words");
    let id = records[0]["id"].as_str().unwrap();
    let snapshot = lab.read(&format!("app/.cuer/plans/{id}.json"));
    assert!(snapshot.contains("Two words"));
}

/// What the user is told of a reply, which must leave the plan that was there as the only one.
fn refusal_of(reply: &str) -> String {
    let lab = Lab::with_plan(&independent(1));
    lab.write("reply", reply);
    let complaint = lab.exits(1, TAKE_REPLY).stderr;
    lab.one("cuer plans");
    complaint
}

#[test]
fn every_fault_is_named_by_its_path_and_nothing_is_stored() {
    let mut plan = sample_plan();
    plan["tasks"][0]["dependsOn"] = json!(["T2", "T99"]);
    plan["tasks"][1]["type"] = "magic".into();
    plan["tasks"][2]["title"] = 7.into();
    plan["tasks"][3]["verify"] = "make".into();
    plan["tasks"][4]["id"] = "T9".into();
    plan["tasks"][5]["taskSearch"] = json!({ "keywords": [" "], "domains": [] });
    plan["qualityChecks"]["allAtomic"] = false.into();
    plan["blockingUnknowns"] = json!(["x"]);
    assert_snapshot!(refusal_of(&plan.to_string()), @r#"
    error: the planner's response has 10 faults, so nothing was stored:
      response.blockingUnknowns: belongs to the other mode, so it must be empty
      response.tasks[1].type: "magic" is not one of "clarification", "analysis", "implementation", "test", "documentation", "deployment"
      response.tasks[2].title: must be of type string
      response.tasks[3].verify: is not in the contract
      response.tasks[5].taskSearch.keywords[0]: is empty
      response.tasks[5].taskSearch.intent: is missing
      response.qualityChecks.allAtomic: must be true
      response.tasks[0].dependsOn[0]: T2 is not an earlier task, and so could make a cycle
      response.tasks[0].dependsOn[1]: T99 is an unknown task
      response.tasks[4].id: must be T5
    hint: `cuer plan --print-prompt GOAL` shows the contract
    "#);
}

#[test]
fn a_reply_without_one_whole_plan_is_refused() {
    let whole = sample_plan().to_string();
    let replies = [
        format!("{whole}\n{}", independent(2)),
        whole[..whole.len() / 2].into(),
        whole.replace("]}", "],}"),
        "Sorry.".into(),
        json!({ "tasks": vec![0; 50_001] }).to_string(),
    ];
    let faults = replies.map(|reply| refusal_of(&reply).lines().nth(1).unwrap().trim().to_owned());
    assert_snapshot!(faults.join("\n"), @r"
    response: it holds two different plans; give only one
    response: it is cut off before its JSON ends, perhaps at the model's token limit
    response: its JSON is broken on line 1: trailing comma
    response: it holds no JSON object with a `mode`
    response: it has more than the limit of 50000 tasks
    ");
}

#[test]
fn an_endless_reply_is_refused() {
    let lab = Lab::with_plan(&independent(1));
    let endless = "cuer plan --planner-response /dev/zero";
    lab.fails(1, endless, "limit of 64 MB");
    lab.one("cuer plans");
}

/// A small fuzzer. `FUZZ_ROUNDS` multiplies its length.
#[test]
fn a_mangled_reply_is_stored_whole_or_refused() {
    let lab = Lab::new();
    let mut throw = dice(7);
    let rounds = std::env::var("FUZZ_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap());
    for _ in 0..60 * rounds {
        let reply = mangled_reply(&mut throw);
        lab.write("reply", &reply);
        let ran = lab.run(TAKE_REPLY);
        let records = match ran.code {
            0 => 9,
            1 => 0,
            3 => 3,
            _ => panic!("{reply}\n{ran:?}"),
        };
        assert_eq!(ran.records().len(), records, "{reply}\n{ran:?}");
    }
}

fn mangled_reply(throw: &mut impl FnMut(usize) -> usize) -> String {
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
    let mut reply = match throw(4) {
        0 => data("plans/order-export.ask-user.json").to_string(),
        _ => sample_plan().to_string(),
    };
    for _ in 0..=throw(3) {
        let start = reply.floor_char_boundary(throw(reply.len()));
        let end = reply.floor_char_boundary(start + throw(6));
        reply.replace_range(start..end, splices[throw(splices.len())]);
    }
    reply
}

#[test]
fn questions_are_listed_until_each_has_an_answer() {
    let lab = Lab::new();
    assert_eq!(column(&lab.exits(3, ASK).records(), "id"), "Q1 Q2 Q3");
    assert_snapshot!(lab.transcript("cuer resume --answer q2=Staff"), @r"
    $ cuer resume --answer q2=Staff
    Q1: Which file format should the export use?
        The format decides the encoder and whether a new dependency is needed.
    Q3: How many orders can one export hold?
        The size decides between a direct download and a background job.
    error: the planner needs an answer to Q1, Q3
    hint: cuer resume --answer Q1=TEXT --answer Q3=TEXT
    [exit 3]
    ");
}

#[test]
fn answers_of_every_round_are_kept_and_a_bad_reply_loses_none() {
    for form in ["answers", "answers-array"] {
        let lab = Lab::new();
        let resume = "cuer resume --planner-response ~/reply";
        lab.exits(3, ASK);
        lab.exits(3, "cuer resume --answer q2=Staff");

        lab.write("reply", "nonsense");
        let answer = format!("{resume} --answers-file - < $DATA/plans/order-export.{form}.json");
        lab.fails(1, &answer, "no JSON");

        let mut more = data("plans/order-export.ask-user.json");
        more["questions"] =
            json!([{ "id": "Q1", "question": "Which delimiter?", "why": "Locales differ." }]);
        lab.write("reply", more.to_string());
        let questions = lab.exits(3, resume).records();
        assert_eq!(column(&questions, "question"), "Which delimiter?");

        lab.program(
            "wrapper",
            "cat > ~/sent; cat $DATA/plans/order-export.create-plan.json",
        );
        let plan = lab.records(
            "cuer resume --answer 'Q1=a=b' --print-prompt | wrapper |
             cuer resume --planner-response -",
        );
        assert_eq!(plan[0]["goal"], "Export orders");
        let first_round = data("plans/order-export.answers.json");
        for told in [lab.read("sent"), lab.text("cuer run --print-prompt")] {
            assert!(told.contains(first_round["Q1"].as_str().unwrap()), "{told}");
            assert!(told.contains("a=b"), "{told}");
        }
        lab.fails(1, "cuer resume", "no questions are waiting");
    }
}

#[test]
fn the_prompt_has_the_instructions_and_the_names_of_tracked_files() {
    let lab = Lab::with_plan(&independent(1));
    lab.ok("echo Use tabs. > AGENTS.md && echo CANARY > tracked && touch untracked");
    lab.ok("mkdir deep && cd deep && seq -f 'file-%020g' 3000 | xargs touch");
    lab.ok("git add tracked deep");
    let prompt = lab.text("cuer plan --print-prompt Add an export");
    for part in ["Add an export", "Use tabs.", "\"tracked\""] {
        assert!(prompt.contains(part), "{part}");
    }
    for part in ["CANARY", "untracked"] {
        assert!(!prompt.contains(part), "{part}");
    }
    assert!(prompt.len() < 50_000);
}

#[test]
fn the_prompts_examples_pass_the_contract() {
    let lab = Lab::new();
    let prompt = lab.text("cuer plan --print-prompt Add an export");
    let mut exit_codes = Vec::new();
    for block in prompt.split("\n\n") {
        if block.starts_with("{\n") && block.contains("\"mode\"") {
            lab.write("reply", block);
            exit_codes.push(lab.run(TAKE_REPLY).code);
        }
    }
    assert_eq!(exit_codes, [0, 3]);
}

#[test]
fn a_workspace_can_have_its_own_prompt() {
    let lab = Lab::with_plan(&independent(1));
    lab.write("app/.cuer/prompts/planner.md", "Be brief.");
    let transcript = lab.transcript("cuer plan --print-prompt --goal-file - <<< Go");
    assert_snapshot!(transcript, @r#"
    $ cuer plan --print-prompt --goal-file - <<< Go
    Be brief.

    ## The request

    {
      "projectId": "app",
      "projectName": "app",
      "goal": "Go",
      "clarificationAnswers": [],
      "repositoryInstructions": null,
      "trackedFiles": [
        "README"
      ],
      "trackedFilesLeftOut": 0
    }
    "#);
}

#[test]
fn instructions_that_link_out_of_the_project_are_not_sent() {
    let lab = Lab::with_plan(&independent(1));
    lab.write("private", "CANARY");
    lab.ok("ln -s ~/private AGENTS.md");
    assert!(!lab.text("cuer plan --print-prompt Go").contains("CANARY"));
}

#[test]
fn planning_needs_a_goal_and_an_account() {
    let lab = Lab::with_plan(&independent(1));
    lab.fails(2, "cuer plan", "the goal is missing");
    lab.fails(1, "cuer plan Go", "no account to plan with");
}

#[test]
fn a_command_plans_and_is_shown_its_faults() {
    let lab = Lab::new();
    lab.program(
        "model",
        r#"echo '{"model":"gpt-5","input":100}' >> $CUER_USAGE_FILE
        if grep -q 'response.summary: is missing'
        then cat $DATA/plans/order-export.create-plan.json
        else echo '{"mode":"create_plan"}'
        fi"#,
    );
    lab.ok("cuer add-account --provider command --name own --command model");
    let ran = lab.ok("cuer plan Go");
    assert_snapshot!(ran.stderr, @r"
    note: asking the model to repair its reply:
      response.projectId: is missing
      response.summary: is missing
      response.assumptions: is missing
      response.unknowns: is missing
      response.projectSearch: is missing
      response.tasks: is missing
      response.qualityChecks: is missing
    ");
    assert_eq!(ran.records().len(), 9);
    assert_eq!(lab.one("cuer usage --by account")["fresh"], 200);
}

#[test]
fn a_command_that_takes_too_long_to_plan_is_stopped() {
    let lab = Lab::new();
    lab.ok("cuer add-account --provider command --name own --command 'sleep 60'");
    assert_snapshot!(lab.transcript("cuer plan Go --timeout 100ms"), @r"
    $ cuer plan Go --timeout 100ms
    error: the planner timed out after 0.1s
    hint: allow more with --timeout
    [exit 1]
    ");
}
