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

/// Rewrite them with `UPDATE=1 cargo test page_records`.
#[test]
fn the_page_has_the_types_of_the_records_that_the_api_gives() {
    let mut lab = Lab::with_plan(&plan_of(&[&[], &[1], &[], &[]]));
    lab.export("SOME_API_KEY", "made-up-key-1234");
    let server = Server::start(&lab, "serve");
    let mut records = server.get("status");

    let (_runaway, _) = crate::watchdog::agent(lab.session("wild").spend(4_000_000), "");
    let mut unpriced = lab.session("unpriced");
    unpriced.model = "no-such-model";
    unpriced.spend(10).finish();
    lab.append(".claude/projects/app/bare.jsonl", "{}\n");
    records.extend(server.post("ack", json!({ "session": "wild" })));
    records.extend(server.post("stop", json!({ "session": "wild", "dry_run": true })));
    records.extend(server.get("sessions"));
    records.extend(server.post(
        "config",
        json!({ "warn_turn_tokens": "off", "kill_turn_tokens": "off" }),
    ));
    lab.ok("cuer watch --once --desktop-notifications false");

    lab.program("worker", "echo step >> steps; echo Added a step");
    lab.ok("cuer add-account --provider command --name script --command worker");
    lab.ok("cuer add-account --provider openai --name api --model gpt-5 --secret-env SOME_API_KEY");
    lab.ok("cuer run --account script --task T1");
    lab.exits(
        1,
        "cuer run --account script --task T2 --attempts 1 --verify 'echo broken; false'",
    );
    lab.ok("cuer run --manual --task T3");
    for route in [
        "status",
        "sessions",
        "events?ledger=true",
        "doctor",
        "workspaces",
        "accounts",
        "providers",
        "plans",
        "plan",
        "task?task=T1",
        "task?task=T2",
        "task?task=T3",
        "usage?by=turn",
        "usage?by=day,agent",
        "usage?by=day,model",
        "usage?by=day,project",
    ] {
        records.extend(server.get(route));
    }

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
    records.extend(server.get("questions"));
    records.extend(server.get("planner-response"));
    records.extend(server.post("planner-prompt", json!({ "goal": "Export orders" })));
    lab.write(".cuer/config.json", "{");
    records.extend(server.get("sessions"));

    let file = format!("{REPOSITORY}/src/web/page/records.d.ts");
    let declarations = declarations(&records);
    if std::env::var_os("UPDATE").is_some() {
        fs::write(&file, &declarations).unwrap();
    }
    lab.write("records.d.ts", declarations);
    lab.ok(&format!("diff -u '{file}' ~/records.d.ts"));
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
