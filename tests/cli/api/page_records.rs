//! The page's record types follow from what the API really answers.
//!
//! `tests/web/run` type-checks the page against `records.d.ts`, so a field that the page reads
//! cannot be renamed, or change its type, unnoticed.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use serde_json::{Value, json};

use super::Server;
use crate::support::{Lab, REPOSITORY, data, plan_of};

const HEADER: &str = "\
// The API's records, by type. Generated from its answers: `UPDATE=1 cargo test page_records`.
// To type a field that is `unknown` here, have that test meet a value of it.
";

/// Does a task, and logs a request as Claude Code would, so that the task has a cost.
const WORKER: &str = r#"
echo step >> steps
echo Added a step
tr -d '\n' > ~/.claude/projects/app/$$.jsonl <<ROW
{"type": "assistant", "sessionId": "$$", "cwd": "$PWD", "timestamp": "$(date -u +%FT%T.%3NZ)",
 "message": {"id": "msg_w$$", "model": "claude-haiku-4-5", "stop_reason": "end_turn",
             "usage": {"input_tokens": 1000, "output_tokens": 0}}}
ROW
echo >> ~/.claude/projects/app/$$.jsonl
"#;

/// Rewrite them with `UPDATE=1 cargo test page_records`.
#[test]
fn the_page_has_the_types_of_the_records_that_the_api_gives() {
    let mut lab = Lab::with_plan(&plan_of(&[&[], &[1], &[], &[]]));
    lab.export("SOME_API_KEY", "made-up-key-1234");
    let server = Server::start(&lab, "serve");
    let records = [
        about_agents(&lab, &server),
        about_a_run(&lab, &server),
        about_planning(&lab, &server),
        with_a_warning(&lab, &server),
    ]
    .concat();

    let file = format!("{REPOSITORY}/src/web/page/records.d.ts");
    let declarations = declarations(&records);
    if std::env::var_os("UPDATE").is_some() {
        fs::write(&file, &declarations).unwrap();
    }
    lab.write("records.d.ts", declarations);
    lab.ok(&format!("diff -u '{file}' ~/records.d.ts"));
}

fn about_agents(lab: &Lab, server: &Server) -> Vec<Value> {
    let mut records = only_status(server);
    let (_runaway, _) = crate::watchdog::agent(lab.session("wild").spend(4_000_000), "");
    let mut unpriced = lab.session("unpriced");
    unpriced.model = "no-such-model";
    unpriced.spend(10).finish();
    let mut nowhere = lab.session("nowhere").input(10);
    nowhere.as_object_mut().unwrap().remove("cwd");
    lab.write(".claude/projects/app/nowhere.jsonl", format!("{nowhere}\n"));
    records.extend(only_status(server));

    let no_thresholds = json!({ "warn_turn_tokens": "off", "kill_turn_tokens": "off" });
    records.extend(server.post("ack", json!({ "session": "wild" })));
    records.extend(server.post("stop", json!({ "session": "wild", "dry_run": true })));
    records.extend(server.get("sessions"));
    records.extend(server.post("config", no_thresholds));
    lab.ok("cuer watch --once --desktop-notifications false");
    records.extend(only_status(server));
    for route in [
        "sessions",
        "events?ledger=true",
        "doctor",
        "usage?by=turn",
        "usage?by=day,agent",
        "usage?by=day,model",
        "usage?by=day,project",
    ] {
        records.extend(server.get(route));
    }
    records
}

/// The page reads nothing else of that route.
fn only_status(server: &Server) -> Vec<Value> {
    let mut records = server.get("status");
    records.retain(|record| record["type"] == "status");
    records
}

/// T1 is done, T2 has failed, T3 is running and T4 has not begun.
fn about_a_run(lab: &Lab, server: &Server) -> Vec<Value> {
    lab.program("worker", WORKER);
    lab.ok("cuer add-account --provider command --name script --command worker");
    lab.ok("cuer add-account --provider openai --name api --model m --secret-env SOME_API_KEY");
    lab.ok("cuer run --account script --task T1");
    lab.exits(
        1,
        "cuer run --account script --task T2 --attempts 1 --verify 'echo no; false'",
    );
    lab.ok("cuer run --manual --task T3");
    let mut records = Vec::new();
    for route in ["workspaces", "accounts", "providers", "plans", "plan"] {
        records.extend(server.get(route));
    }
    for task in ["T1", "T2", "T3"] {
        records.extend(server.get(&format!("task?task={task}")));
    }
    records
}

fn about_planning(lab: &Lab, server: &Server) -> Vec<Value> {
    lab.write(
        "reply.json",
        data("plans/order-export.ask-user.json").to_string(),
    );
    lab.ok("cuer add-account --provider command --name asker --command 'cat ~/reply.json'");
    server.post(
        "plan",
        json!({ "goal": "Export orders", "account": "asker" }),
    );
    server.post("resume", json!({ "answers": { "Q1": "CSV" } }));
    [
        server.get("questions"),
        server.get("planner-response"),
        server.post("planner-prompt", json!({ "goal": "Export orders" })),
    ]
    .concat()
}

fn with_a_warning(lab: &Lab, server: &Server) -> Vec<Value> {
    lab.write(".cuer/config.json", "{");
    server.get("sessions")
}

fn declarations(records: &[Value]) -> String {
    let mut by_type: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for record in records {
        let name = record["type"].as_str().unwrap();
        by_type.entry(name).or_default().push(record);
    }
    let mut text = format!("{HEADER}\ninterface Records {{\n");
    for (name, records) in by_type {
        text += &format!("  {name}: {};\n", object_type(&records, "  "));
    }
    text + "}\n"
}

/// A field is optional unless every one of the objects has it.
fn object_type(objects: &[&Value], indent: &str) -> String {
    let mut fields: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for object in objects {
        for (key, value) in object.as_object().unwrap() {
            fields.entry(key.as_str()).or_default().push(value);
        }
    }
    fields.remove("type");
    let inner = format!("{indent}  ");
    let mut text = String::from("{\n");
    for (key, values) in fields {
        let optional = if values.len() < objects.len() {
            "?"
        } else {
            ""
        };
        text += &format!("{inner}{key}{optional}: {};\n", union_type(&values, &inner));
    }
    format!("{text}{indent}}}")
}

fn union_type(values: &[&Value], indent: &str) -> String {
    let mut members = BTreeSet::new();
    let mut objects = Vec::new();
    let mut arrays = Vec::new();
    for value in values {
        match value {
            Value::Null => {}
            Value::Bool(_) => _ = members.insert("boolean".to_owned()),
            Value::Number(_) => _ = members.insert("number".to_owned()),
            Value::String(_) => _ = members.insert("string".to_owned()),
            Value::Array(items) => arrays.push(items),
            Value::Object(_) => objects.push(*value),
        }
    }
    if !objects.is_empty() {
        members.insert(object_type(&objects, indent));
    }
    if !arrays.is_empty() {
        let items: Vec<_> = arrays.into_iter().flatten().collect();
        members.insert(format!("Array<{}>", union_type(&items, indent)));
    }
    if members.is_empty() {
        return "unknown".into();
    }
    let mut members = Vec::from_iter(members);
    if values.iter().any(|value| value.is_null()) {
        members.push("null".into());
    }
    members.join(" | ")
}
