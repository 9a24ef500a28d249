//! The many ways in which resellers, gateways and local servers write one model's name.
//!
//! Only what does not make it another model is taken off. A near miss stays unpriced:
//! `gpt-5.9` is not `gpt-5`.

use crate::agents::is_local;

/// Bedrock's prefixes for a group of regions, which can cost more than `global.`.
const REGIONS: [&str; 7] = ["us.", "eu.", "apac.", "au.", "jp.", "ca.", "in."];
const GOVERNMENT: &str = "us-gov.";
/// How a request is routed or how hard the model thinks, which leaves its rates as they are.
const OPTIONS: [&str; 14] = [
    ":nitro",
    ":floor",
    ":exacto",
    ":online",
    ":thinking",
    ":cloud",
    "-cloud",
    "-latest",
    "-customtools",
    "-thinking",
    "-maas",
    "-v1:0",
    "-v2:0",
    "-v1",
];

/// The names to look up for a model in lower case, the most exact first. Dots become dashes,
/// as in the tables.
pub fn spellings(model: &str) -> Vec<String> {
    let name = without_region(last_part(model));
    let name = name.split(['[', '@']).next().unwrap_or(name);
    let mut names = Vec::new();
    for mut name in [Some(name), without_vendor(name)].into_iter().flatten() {
        names.push(dashed(name));
        while let Some(shorter) = without_suffix(name) {
            names.push(dashed(shorter));
            name = shorter;
        }
    }
    let reordered: Vec<_> = names.iter().filter_map(|name| family_first(name)).collect();
    names.extend(reordered);
    names
}

/// The condition in the table of factors that a Bedrock name implies.
pub fn region(model: &str) -> Option<&'static str> {
    match last_part(model) {
        name if name.starts_with(GOVERNMENT) => Some("government"),
        name if REGIONS.iter().any(|region| name.starts_with(region)) => Some("regional"),
        _ => None,
    }
}

/// Whether the name is that of a free offer, or of a model on the user's own hardware.
pub fn is_free(model: &str) -> bool {
    let is_offer = [":free", "-free", "/free"]
        .iter()
        .any(|suffix| model.ends_with(suffix));
    let has_local_server = model
        .split_once('/')
        .is_some_and(|(server, _)| is_local(&server.replace('_', "-")));
    is_offer
        || !is_in_ollamas_cloud(model)
            && (has_local_server || has_ollama_tag(model) || model.ends_with(".gguf"))
}

/// A local Ollama passes these on to its paid service.
pub fn is_in_ollamas_cloud(model: &str) -> bool {
    model.ends_with(":cloud") || model.ends_with("-cloud")
}

/// Such as `:latest`, `:30b`, `:e4b` or `:8x7b-q4_0`.
fn has_ollama_tag(model: &str) -> bool {
    let Some((_, tag)) = last_part(model).split_once(':') else {
        return false;
    };
    let size = tag.split('-').next().unwrap_or(tag).trim_start_matches('e');
    let is_size = size
        .strip_suffix(['b', 'm'])
        .is_some_and(|number| number.replace('x', "").parse::<f32>().is_ok());
    let is_quantisation = tag
        .strip_prefix('q')
        .is_some_and(|bits| bits.starts_with(|bit: char| bit.is_ascii_digit()));
    tag == "latest" || is_size || is_quantisation
}

fn last_part(model: &str) -> &str {
    model.rsplit('/').next().unwrap_or(model)
}

fn without_region(name: &str) -> &str {
    REGIONS
        .iter()
        .chain(&[GOVERNMENT, "global."])
        .find_map(|region| name.strip_prefix(region))
        .unwrap_or(name)
}

/// Bedrock writes `anthropic.claude-…`, and Databricks `databricks-claude-…`.
fn without_vendor(name: &str) -> Option<&str> {
    let dotted = name
        .split_once('.')
        .filter(|(vendor, _)| vendor.bytes().all(|byte| byte.is_ascii_lowercase()));
    dotted
        .map(|(_, name)| name)
        .or_else(|| name.strip_prefix("databricks-"))
}

fn without_suffix(name: &str) -> Option<&str> {
    let undated = || {
        ["-00000000", "-0000-00-00"].into_iter().find_map(|shape| {
            let (name, date) = name.split_at_checked(name.len().checked_sub(shape.len())?)?;
            let fits = |(byte, shape): (u8, u8)| {
                if shape == b'0' {
                    byte.is_ascii_digit()
                } else {
                    byte == shape
                }
            };
            date.bytes().zip(shape.bytes()).all(fits).then_some(name)
        })
    };
    let released = || name.split_once("-preview").map(|(name, _)| name);
    OPTIONS
        .iter()
        .find_map(|option| name.strip_suffix(option))
        .or_else(undated)
        .or_else(released)
}

/// Fireworks writes the dot of a version as `p`.
fn dashed(name: &str) -> String {
    let is_digit = |index: Option<usize>| {
        index
            .and_then(|index| name.as_bytes().get(index))
            .is_some_and(u8::is_ascii_digit)
    };
    let is_dot = |index: usize, character| {
        character == '.'
            || character == 'p' && is_digit(index.checked_sub(1)) && is_digit(Some(index + 1))
    };
    name.char_indices()
        .map(|(index, character)| {
            if is_dot(index, character) {
                '-'
            } else {
                character
            }
        })
        .collect()
}

/// `claude-4-5-sonnet` is `claude-sonnet-4-5`.
fn family_first(name: &str) -> Option<String> {
    let (version, family) = name.strip_prefix("claude-")?.rsplit_once('-')?;
    ["opus", "sonnet", "haiku"]
        .contains(&family)
        .then(|| format!("claude-{family}-{version}"))
}
