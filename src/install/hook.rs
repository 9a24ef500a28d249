//! `install hook`: entries in the agent's settings, or an extension of its own.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value, json};

use super::{Invocation, MARK, Wanted};
use crate::agents::{self, Agent, Hook, Installation};
use crate::error::Failure;
use crate::platform::{self, output_of};
use crate::settings::Settings;
use crate::store::{Env, Machine, files, is_program};
use crate::watchdog::HookCall;

/// The environments in which the user starts the agent: this one, and one for each of the `roots`
/// that has the agent's settings of its own. Each needs its own hook.
pub fn profiles(agent: &Agent, env: &Env, settings: &Settings) -> Vec<Env> {
    let mut profiles = vec![env.clone()];
    let (Some(hook), Some(variable)) = (&agent.hook, agent.logs.variables.first()) else {
        return profiles;
    };
    let is_its_key = |key: &str| agents::named(key).is_some_and(|named| named.id == agent.id);
    let roots = settings
        .roots
        .iter()
        .filter(|(key, _)| is_its_key(key))
        .flat_map(|(_, roots)| roots);
    for root in roots.filter_map(|root| env.expand(root)) {
        let profile = env.with_variable(variable, &root);
        let Some(file) = (hook.file)(&profile) else {
            continue;
        };
        // A root may only be a copy of another machine's logs.
        let is_in_use = file.exists() || root.join(".claude.json").exists();
        if is_in_use && file.parent() == Some(&root) && Some(file) != (hook.file)(env) {
            profiles.push(profile);
        }
    }
    profiles
}

/// The agent's file with the hook in it or, unless `present`, without.
pub fn wanted(agent: &Agent, env: &Env, present: bool) -> Result<Wanted> {
    let unable = || {
        Failure::usage(format!("no hook can halt {}", agent.title))
            .hint("`cuer watch` stops it without one")
    };
    let hook = agent.hook.as_ref().ok_or_else(unable)?;
    let path = (hook.file)(env).context("HOME is not set")?;
    // Gemini CLI blocks the tool if the command fails, as it would once the binary had moved.
    let command = Invocation::new(env, &[])?.shell(&format!("hook {} || true {MARK}", agent.id));
    let contents = match hook.installation {
        Installation::Extension(source) => {
            present.then(|| source.replace("\"COMMAND\"", &json!(command).to_string()))
        }
        Installation::Setting => edit(
            files::read_if_present(&path)?,
            hook,
            present.then_some(&command),
        )
        .map_err(|error| {
            Failure::new(format!("{} was left as it is: {error}", path.display()))
                .hint("make it plain JSON, without comments")
        })?,
    };
    Ok(Wanted::text(path, contents))
}

/// The text of the settings with cuer's entries replaced. If they are right already, it is not laid
/// out anew.
fn edit(text: Option<String>, hook: &Hook, command: Option<&str>) -> Result<Option<String>> {
    if command.is_none() && !text.as_ref().is_some_and(|text| text.contains(MARK)) {
        return Ok(text);
    }
    let before: Map<String, Value> = serde_json::from_str(
        text.as_deref()
            .filter(|text| !text.trim().is_empty())
            .unwrap_or("{}"),
    )?;
    let mut settings = before.clone();
    let events = settings
        .entry("hooks")
        .or_insert(json!({}))
        .as_object_mut()
        .context("`hooks` is not an object")?;
    for event in hook.events() {
        let groups = events.entry(event).or_insert(json!([])).as_array_mut();
        let groups = groups.with_context(|| format!("`hooks.{event}` is not a list"))?;
        let entry = command.map(|command| json!({ "type": "command", "command": command }));
        let ours = entry.map(|entry| json!({ "matcher": "*", "hooks": [entry] }));
        if !ours.as_ref().is_some_and(|ours| groups.contains(ours)) {
            remove_ours(groups);
            groups.extend(ours);
        }
        if groups.is_empty() {
            events.shift_remove(event);
        }
    }
    if events.is_empty() {
        settings.shift_remove("hooks");
    }
    if settings == before {
        Ok(text)
    } else {
        Ok(Some(serde_json::to_string_pretty(&settings)? + "\n"))
    }
}

/// Drops cuer's commands, and each group that had no others.
fn remove_ours(groups: &mut Vec<Value>) {
    let is_ours = |hook: &Value| command_in(hook).is_some();
    groups.retain(|group| {
        !group["hooks"]
            .as_array()
            .is_some_and(|hooks| !hooks.is_empty() && hooks.iter().all(is_ours))
    });
    for hooks in groups
        .iter_mut()
        .filter_map(|group| group.get_mut("hooks")?.as_array_mut())
    {
        hooks.retain(|hook| !is_ours(hook));
    }
}

fn command_in(entry: &Value) -> Option<&str> {
    entry["command"]
        .as_str()
        .filter(|command| command.ends_with(MARK))
}

/// Whether the agent's file has any of cuer's in it.
pub fn is_installed(agent: &Agent, env: &Env) -> bool {
    text_of(agent, env).is_some_and(|text| text.contains(MARK))
}

fn text_of(agent: &Agent, env: &Env) -> Option<String> {
    files::read_text(&(agent.hook.as_ref()?.file)(env)?).ok()
}

/// The command that the agent runs before a tool call. Fails with the reason if that would not
/// reach this store.
pub fn working_command(agent: &Agent, env: &Env) -> Result<String> {
    let command = installed_command(agent, env)?;
    let words = shlex::split(&command).context("its hook's command is damaged")?;
    let program = words
        .iter()
        .find(|word| word.starts_with('/'))
        .context("its hook's command is damaged")?;
    ensure!(
        is_program(Path::new(program)),
        "its hook calls {program}, which is gone"
    );
    let store = words
        .iter()
        .find_map(|word| word.strip_prefix("CUER_HOME="));
    if let Some(store) =
        store.filter(|store| Machine::directory(env).is_ok_and(|ours| ours != Path::new(store)))
    {
        bail!("its hook obeys the settings in {store}");
    }
    Ok(command)
}

fn installed_command(agent: &Agent, env: &Env) -> Result<String> {
    const ABSENT: &str = "it has no hook";
    let hook = agent.hook.as_ref().context(ABSENT)?;
    let text = text_of(agent, env)
        .filter(|text| text.contains(MARK))
        .context(ABSENT)?;
    if let Installation::Extension(_) = hook.installation {
        let line = text
            .lines()
            .find(|line| line.contains(MARK))
            .unwrap_or_default();
        let string_at = |(start, _)| {
            serde_json::Deserializer::from_str(&line[start..])
                .into_iter::<String>()
                .next()?
                .ok()
        };
        return line
            .match_indices('"')
            .filter_map(string_at)
            .find(|text| text.ends_with(MARK))
            .context(ABSENT);
    }
    let settings: Value = serde_json::from_str(&text).context("its settings are not plain JSON")?;
    let is_off = settings["disableAllHooks"] == true || settings["hooksConfig"]["enabled"] == false;
    ensure!(!is_off, "its settings turn all hooks off");
    let groups = settings["hooks"][hook.tool_event]
        .as_array()
        .into_iter()
        .flatten();
    let mut entries = groups
        .filter_map(|group| group["hooks"].as_array())
        .flatten();
    Ok(entries.find_map(command_in).context(ABSENT)?.to_owned())
}

/// Runs the installed command as the agent would, and checks that cuer answers.
pub fn try_out(agent: &Agent, env: &Env) -> Result<()> {
    let script = format!(
        "echo '{}' | {}",
        HookCall::PROBE,
        working_command(agent, env)?
    );
    let answer = output_of(&mut platform::shell(&script))?;
    ensure!(
        answer.trim_ascii() == HookCall::PROBE.as_bytes(),
        "its hook's command does not answer"
    );
    Ok(())
}
