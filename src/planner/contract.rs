//! The planner's contract: the schema, and the rules that a schema cannot state.
//!
//! Every fault is collected, so that one repair can mend them all. The rules therefore run on a
//! response that may not fit the schema, and pass over whatever that has already faulted.

use std::collections::HashSet;

use serde_json::Value;

use super::faults::{ContractFaults, QUOTED_BYTES};
use super::response::{PlannerResponse, ResponseJson};
use super::{extract, schema};
use crate::ids::TaskId;
use crate::json::{elements, entries};
use crate::text::beginning;

pub const MOST_TASKS: usize = 50_000;
const MOST_QUESTIONS: usize = 5;
// One schema serves both modes, so a response may have the other mode's keys, empty.
const ASKING_KEYS: &[&str] = &["blockingUnknowns", "questions"];
const PLANNING_KEYS: &[&str] = &["assumptions", "unknowns", "tasks", "qualityChecks"];

/// Finds the response in a planner's text, and holds it to the contract.
pub fn read(text: &str) -> Result<PlannerResponse, ContractFaults> {
    let mut response = extract::object(text).map_err(ContractFaults::of)?;
    if response["tasks"].as_array().map_or(0, Vec::len) > MOST_TASKS {
        let fault = format!("it has more than the limit of {MOST_TASKS} tasks");
        return Err(ContractFaults::of(fault));
    }
    let is_asking = match response["mode"].as_str() {
        Some(mode) => mode.trim().eq_ignore_ascii_case("ask_user"),
        None => response.get("tasks").is_none(),
    };
    let unused_keys = if is_asking {
        PLANNING_KEYS
    } else {
        ASKING_KEYS
    };

    let mut faults = ContractFaults::default();
    remove_unused(&mut response, unused_keys, &mut faults);
    schema::conform(&mut response, unused_keys, &mut faults);
    if is_asking {
        check_questions(&response, &mut faults);
    } else {
        check_plan(&response, &mut faults);
    }
    if !faults.is_empty() {
        return Err(faults);
    }

    let json: ResponseJson = serde_json::from_value(response).map_err(ContractFaults::of)?;
    Ok(if is_asking {
        json.into_questions()
    } else {
        json.into_plan()
    })
}

fn remove_unused(response: &mut Value, keys: &[&str], faults: &mut ContractFaults) {
    let Some(fields) = response.as_object_mut() else {
        return;
    };
    for &key in keys {
        let is_empty = match fields.shift_remove(key) {
            None | Some(Value::Null) => true,
            Some(Value::Array(items)) => items.is_empty(),
            Some(_) => false,
        };
        // The schema gives `qualityChecks` no way to be empty.
        if !is_empty && key != "qualityChecks" {
            let fault = "belongs to the other mode, so it must be empty";
            faults.add(format_args!("response.{key}"), fault);
        }
    }
}

fn check_questions(response: &Value, faults: &mut ContractFaults) {
    let Some(questions) = response["questions"].as_array() else {
        return;
    };
    if !(1..=MOST_QUESTIONS).contains(&questions.len()) {
        let fault = format!("must have 1 to {MOST_QUESTIONS} entries");
        faults.add("response.questions", fault);
    }
    let mut seen = HashSet::new();
    for (index, question) in questions.iter().enumerate() {
        let Some(id) = question["id"].as_str() else {
            continue;
        };
        let is_new = seen.insert(id.to_lowercase());
        if !is_new {
            let path = format!("response.questions[{index}].id");
            faults.add(path, "is the id of an earlier question");
        }
    }
}

fn check_plan(response: &Value, faults: &mut ContractFaults) {
    for (check, passed) in entries(&response["qualityChecks"]) {
        if *passed == false {
            faults.add(format!("response.qualityChecks.{check}"), "must be true");
        }
    }
    let Some(tasks) = response["tasks"].as_array() else {
        return;
    };
    if tasks.is_empty() {
        faults.add("response.tasks", "must have at least one task");
    }
    for (index, task) in tasks.iter().enumerate() {
        let expected = format!("T{}", index + 1);
        if task["id"].as_str().is_some_and(|id| id != expected) {
            let path = format!("response.tasks[{index}].id");
            faults.add(path, format_args!("must be {expected}"));
        }
        if let Some(own) = task["projectId"].as_str()
            && let Some(plans) = response["projectId"].as_str()
            && own != plans
        {
            let path = format!("response.tasks[{index}].projectId");
            faults.add(path, "differs from response.projectId");
        }
        check_dependencies(tasks, index, faults);
    }
}

/// A task may depend only on earlier ones, which rules out cycles.
fn check_dependencies(tasks: &[Value], index: usize, faults: &mut ContractFaults) {
    let mut seen = HashSet::new();
    for (position, name) in elements(&tasks[index]["dependsOn"]).enumerate() {
        let Some(name) = name.as_str().filter(|name| !name.is_empty()) else {
            continue;
        };
        let is_new = seen.insert(name);
        let fault = match index_of_task(name) {
            Some(needed) if needed < index && is_new => continue,
            Some(needed) if needed < index => "is named twice",
            Some(needed) if needed < tasks.len() => {
                "is not an earlier task, and so could make a cycle"
            }
            _ => "is an unknown task",
        };
        let path = format!("response.tasks[{index}].dependsOn[{position}]");
        faults.add(path, format!("{} {fault}", beginning(name, QUOTED_BYTES)));
    }
}

/// `T1` is at 0. The looser spellings that a user may type, such as `t1`, are not accepted here.
fn index_of_task(name: &str) -> Option<usize> {
    let id: TaskId = name.parse().ok()?;
    if id.to_string() != name {
        return None;
    }
    (id.0 as usize).checked_sub(1)
}
