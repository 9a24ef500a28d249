//! `install hook`: an entry in the agent's settings, or an extension of its own.

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};

use super::{Invocation, MARK, Wanted};
use crate::agents::{self, Agent, Installation};
use crate::error::Failure;
use crate::store::{Env, files};

pub fn wanted(agent: &Agent, env: &Env, present: bool) -> Result<Wanted> {
    let unable = || {
        Failure::usage(format!("no hook can halt {}", agent.title)).hint("`cuer watch` stops it without one")
    };
    let hook = agent.hook.as_ref().ok_or_else(unable)?;
    let (path, command) = (
        (hook.file)(env).context("HOME is not set")?,
        Invocation::new(env, &[])?.shell(&format!("hook {MARK}")),
    );
    let contents = match hook.installation {
        Installation::Extension(source) => {
            present.then(|| source.replace("\"COMMAND\"", &json!(command).to_string()))
        }
        Installation::Setting => {
            let edited = edit(files::read_if_present(&path)?, hook.tool_event, present.then_some(&command));
            edited.map_err(|error| {
                Failure::new(format!("{} was left as it is: {error}", path.display()))
                    .hint("make it plain JSON, without comments")
            })?
        }
    };
    Ok(Wanted::text(path, contents))
}

fn edit(text: Option<String>, event: &str, command: Option<&str>) -> Result<Option<String>> {
    let mut settings: Map<String, Value> =
        serde_json::from_str(text.as_deref().filter(|text| !text.trim().is_empty()).unwrap_or("{}"))?;
    let events =
        settings.entry("hooks").or_insert(json!({})).as_object_mut().context("`hooks` is not an object")?;
    let groups = events
        .entry(event)
        .or_insert(json!([]))
        .as_array_mut()
        .with_context(|| format!("`hooks.{event}` is not a list"))?;
    let is_ours = |hook: &Value| hook["command"].as_str().is_some_and(|command| command.ends_with(MARK));
    let ours = command
        .map(|command| json!({ "matcher": "*", "hooks": [{ "type": "command", "command": command }] }));
    if ours
        .as_ref()
        .map_or(!text.as_ref().is_some_and(|text| text.contains(MARK)), |ours| groups.contains(ours))
    {
        return Ok(text);
    }
    groups.retain_mut(|group| {
        group
            .get_mut("hooks")
            .and_then(Value::as_array_mut)
            .is_none_or(|hooks| hooks.extract_if(.., |hook| is_ours(hook)).count() == 0 || !hooks.is_empty())
    });
    groups.extend(ours);
    events.retain(|name, groups| name != event || *groups != json!([]));
    settings.retain(|name, events| name != "hooks" || *events != json!({}));
    Ok(Some(serde_json::to_string_pretty(&settings)? + "\n"))
}

pub fn is_installed(agent: &Agent, env: &Env) -> bool {
    let text = agent.hook.as_ref().and_then(|hook| files::read_text(&(hook.file)(env)?).ok());
    text.is_some_and(|text| text.contains(MARK))
}

/// The installed agents that cannot be stopped without the hook, and lack it.
pub fn lacking(env: &Env) -> Vec<&'static Agent> {
    let is_there = |agent: &Agent| {
        env.has_program(agent.name) || (agent.logs.roots)(env).iter().any(|root| root.exists())
    };
    agents::ALL
        .into_iter()
        .filter(|agent| agent.presence.needs_hook && is_there(agent) && !is_installed(agent, env))
        .collect()
}
