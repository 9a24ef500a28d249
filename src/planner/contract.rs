//! The planner's contract. Shapes come from the schema that models are given; the rules that it cannot say are here.

use std::collections::HashSet;
use std::fmt::{Display, Write};
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::Value;

use super::{Question, elements, extract};
use crate::error::Failure;
use crate::queue::{NewPlan, NewTask, PlanBody, SearchTerms, Spec, TaskId, TaskKind};
use crate::text::{beginning, join, one_line, plural};

pub const MOST_TASKS: usize = 50_000;
const MOST_QUESTIONS: usize = 5;
const FAULTS_SHOWN: usize = 100;
const ASKING_KEYS: [&str; 2] = ["blockingUnknowns", "questions"];
const PLANNING_KEYS: [&str; 4] = ["assumptions", "unknowns", "tasks", "qualityChecks"];

pub static SCHEMA: LazyLock<Value> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../prompts/planner.schema.json"))
        .expect("the schema is JSON")
});

pub enum Reply {
    Questions {
        summary: String,
        questions: Vec<Question>,
    },
    Plan(Box<NewPlan>),
}

#[derive(Default)]
pub struct Faults {
    shown: Vec<String>,
    count: usize,
}

impl Faults {
    fn add(&mut self, path: impl Display, fault: impl Display) {
        self.count += 1;
        if self.count <= FAULTS_SHOWN {
            self.shown.push(format!("{path}: {fault}"));
        }
    }

    pub fn of(fault: impl Display) -> Self {
        let mut faults = Self::default();
        faults.add("response", fault);
        faults
    }

    pub fn list(&self) -> String {
        let more =
            (self.count > FAULTS_SHOWN).then(|| format!("and {} more", self.count - FAULTS_SHOWN));
        join(
            self.shown
                .iter()
                .chain(&more)
                .map(|fault| format!("  {fault}")),
            "\n",
        )
    }

    pub fn into_failure(self) -> Failure {
        let message = format!(
            "the planner's response has {}, so nothing was stored:\n{}",
            plural(self.count, "fault"),
            self.list()
        );
        Failure::new(message).hint("`cuer plan --print-prompt GOAL` shows the contract")
    }
}

pub fn read(text: &str) -> Result<Reply, Faults> {
    let mut reply = extract::object(text).map_err(Faults::of)?;
    if reply["tasks"]
        .as_array()
        .is_some_and(|tasks| tasks.len() > MOST_TASKS)
    {
        return Err(Faults::of(format_args!(
            "it has more than the limit of {MOST_TASKS} tasks"
        )));
    }
    let mut faults = Faults::default();
    let asks = reply["mode"]
        .as_str()
        .map_or(reply.get("tasks").is_none(), |mode| {
            mode.trim().eq_ignore_ascii_case("ask_user")
        });
    // One schema serves both modes, so the other's keys may be there, empty.
    let mut schema = SCHEMA.clone();
    for key in if asks {
        &PLANNING_KEYS[..]
    } else {
        &ASKING_KEYS
    } {
        schema["properties"]
            .as_object_mut()
            .map(|properties| properties.shift_remove(*key));
        let unused = reply
            .as_object_mut()
            .and_then(|reply| reply.shift_remove(*key))
            .unwrap_or_default();
        if !(unused.is_null()
            || unused.as_array().is_some_and(Vec::is_empty)
            || *key == "qualityChecks")
        {
            faults.add(
                format_args!("response.{key}"),
                "belongs to the other mode, so it must be empty",
            );
        }
    }
    conform(&mut reply, &schema, &mut "response".to_owned(), &mut faults);
    if asks {
        check_questions(&reply, &mut faults)
    } else {
        check_plan(&reply, &mut faults)
    }
    if faults.count > 0 {
        return Err(faults);
    }
    build(reply, asks).map_err(Faults::of)
}

/// Checks a value against its schema, and tidies its strings.
fn conform(value: &mut Value, schema: &Value, path: &mut String, faults: &mut Faults) {
    let (kind, length) = (schema["type"].as_str().unwrap_or_default(), path.len());
    match (kind, value) {
        ("boolean", Value::Bool(_)) => {}
        ("string", Value::String(text)) => {
            if text
                .split(' ')
                .any(|word| word.is_empty() || word.contains(char::is_whitespace))
            {
                *text = one_line(text);
            }
            match schema["enum"].as_array() {
                Some(names) if names.iter().any(|name| *name == text.to_lowercase()) => {
                    text.make_ascii_lowercase()
                }
                Some(names) => faults.add(
                    path,
                    format_args!(
                        "\"{}\" is not one of {}",
                        beginning(text, 40),
                        join(names, ", ")
                    ),
                ),
                None if text.is_empty() => faults.add(path, "is empty"),
                None => {}
            }
        }
        ("array", Value::Array(items)) => {
            for (index, item) in items.iter_mut().enumerate() {
                let _ = write!(path, "[{index}]");
                conform(item, &schema["items"], path, faults);
                path.truncate(length);
            }
        }
        ("object", Value::Object(fields))
            if let Some(properties) = schema["properties"].as_object() =>
        {
            for (key, property) in properties {
                path.extend([".", key]);
                match fields.get_mut(key) {
                    Some(field) => conform(field, property, path, faults),
                    None => faults.add(&path, "is missing"),
                }
                path.truncate(length);
            }
            for key in fields.keys().filter(|key| !properties.contains_key(*key)) {
                faults.add(
                    format_args!("{path}.{}", beginning(key, 40)),
                    "is not in the contract",
                );
            }
        }
        _ => faults.add(path, format_args!("must be of type {kind}")),
    }
}

fn check_questions(reply: &Value, faults: &mut Faults) {
    let Some(questions) = reply["questions"].as_array() else {
        return;
    };
    if !(1..=MOST_QUESTIONS).contains(&questions.len()) {
        faults.add(
            "response.questions",
            format_args!("must have 1 to {MOST_QUESTIONS} entries"),
        );
    }
    let mut seen = HashSet::new();
    for (index, question) in questions.iter().enumerate() {
        if question["id"]
            .as_str()
            .is_some_and(|id| !seen.insert(id.to_lowercase()))
        {
            faults.add(
                format_args!("response.questions[{index}].id"),
                "is the id of an earlier question",
            );
        }
    }
}

fn check_plan(reply: &Value, faults: &mut Faults) {
    for (check, _) in reply["qualityChecks"]
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, passed)| **passed == false)
    {
        faults.add(
            format_args!("response.qualityChecks.{check}"),
            "must be true",
        );
    }
    let Some(tasks) = reply["tasks"].as_array() else {
        return;
    };
    if tasks.is_empty() {
        faults.add("response.tasks", "must have at least one task");
    }
    for (index, task) in tasks.iter().enumerate() {
        if task["id"]
            .as_str()
            .is_some_and(|id| id != format!("T{}", index + 1))
        {
            faults.add(
                format_args!("response.tasks[{index}].id"),
                format_args!("must be T{}", index + 1),
            );
        }
        if task["projectId"].is_string()
            && reply["projectId"].is_string()
            && task["projectId"] != reply["projectId"]
        {
            faults.add(
                format_args!("response.tasks[{index}].projectId"),
                "differs from response.projectId",
            );
        }
        let mut seen = HashSet::new();
        for (place, name) in elements(&task["dependsOn"]).enumerate() {
            let Some(name) = name.as_str().filter(|name| !name.is_empty()) else {
                continue;
            };
            let fault = match name
                .parse::<TaskId>()
                .ok()
                .filter(|id| id.to_string() == name)
                .map(|id| id.0 as usize)
            {
                Some(number) if (1..=index).contains(&number) && seen.insert(number) => continue,
                Some(number) if (1..=index).contains(&number) => "is named twice",
                Some(number) if (1..=tasks.len()).contains(&number) => {
                    "is not an earlier task, and so could make a cycle"
                }
                _ => "is an unknown task",
            };
            faults.add(
                format_args!("response.tasks[{index}].dependsOn[{place}]"),
                format_args!("{} {fault}", beginning(name, 40)),
            );
        }
    }
}

fn build(reply: Value, asks: bool) -> serde_json::Result<Reply> {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Root {
        project_id: String,
        summary: String,
        questions: Vec<Question>,
        assumptions: Vec<String>,
        unknowns: Vec<String>,
        project_search: Value,
        tasks: Vec<Entry>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Entry {
        id: TaskId,
        title: String,
        r#type: TaskKind,
        goal: String,
        input: String,
        action: String,
        output: String,
        validation: String,
        depends_on: Vec<TaskId>,
        task_search: SearchTerms,
    }

    let Root {
        project_id,
        summary,
        questions,
        assumptions,
        unknowns,
        project_search,
        tasks,
    } = serde_json::from_value(reply)?;
    if asks {
        return Ok(Reply::Questions { summary, questions });
    }
    let task = |Entry {
                    id,
                    title,
                    r#type: kind,
                    goal,
                    input,
                    action,
                    output,
                    validation,
                    depends_on,
                    task_search: search,
                }| {
        NewTask::new(
            id,
            Spec {
                title,
                kind,
                goal,
                input,
                action,
                output,
                validation,
                verify: None,
                search,
            },
            depends_on,
        )
    };
    let body = PlanBody {
        summary,
        assumptions,
        unknowns,
        project_id,
        project_search,
        ..PlanBody::default()
    };
    Ok(Reply::Plan(Box::new(NewPlan {
        body,
        tasks: tasks.into_iter().map(task).collect(),
    })))
}
