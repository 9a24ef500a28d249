//! A flag for each setting, made from its declaration.

use std::num::NonZeroU32;

use clap::builder::{BoolValueParser, EnumValueParser, TypedValueParser, ValueParser};
use clap::{Arg, ArgMatches, Command};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::settings::{DECLARATIONS, Declaration, Group, Kind, Mode};

pub type PolicyFlags = SettingFlags<{ Group::Policy as u8 }>;
pub type NotificationFlags = SettingFlags<{ Group::Notifications as u8 }>;
pub type RunningFlags = SettingFlags<{ Group::Running as u8 }>;

/// The values of those of one group's flags that were given, by their settings' keys.
#[derive(Serialize)]
pub struct SettingFlags<const GROUP: u8>(Map<String, Value>);

impl<const GROUP: u8> SettingFlags<GROUP> {
    fn declarations() -> impl Iterator<Item = &'static Declaration> {
        DECLARATIONS
            .iter()
            .filter(|declaration| declaration.group as u8 == GROUP)
    }
}

impl<const GROUP: u8> clap::Args for SettingFlags<GROUP> {
    fn augment_args(command: Command) -> Command {
        command.args(Self::declarations().filter_map(flag))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<const GROUP: u8> clap::FromArgMatches for SettingFlags<GROUP> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = |declaration: &Declaration| {
            let value: &Value = matches.get_one(declaration.key)?;
            Some((declaration.key.to_owned(), value.clone()))
        };
        Ok(Self(Self::declarations().filter_map(given).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.0.extend(Self::from_arg_matches(matches)?.0);
        Ok(())
    }
}

/// It has no default of its own, or it would always beat the files.
fn flag(declaration: &'static Declaration) -> Option<Arg> {
    let checked = || ValueParser::new(|text: &str| (declaration.normalize)(text.into()));
    let (value_name, parser): (_, ValueParser) = match declaration.kind {
        Kind::Mode => (
            "MODE",
            EnumValueParser::<Mode>::new()
                .map(|mode| json!(mode))
                .into(),
        ),
        Kind::Switch => ("BOOL", BoolValueParser::new().map(Value::Bool).into()),
        Kind::Number => (
            "N",
            ValueParser::new(|text: &str| text.parse().map(|number: NonZeroU32| json!(number))),
        ),
        Kind::Count => ("COUNT", checked()),
        Kind::Usd => ("USD", checked()),
        Kind::Duration => ("DURATION", checked()),
        Kind::Command => ("COMMAND", checked()),
        Kind::Table => return None,
    };
    let heading = match declaration.group {
        Group::Policy => "Lines (each can be `off`)",
        Group::Notifications => "Notifications",
        Group::Running => "Checks and budgets",
        Group::Metering => "Metering",
    };
    let help = match (declaration.default)() {
        Value::String(text) if text.is_empty() => declaration.help.to_owned(),
        Value::String(text) => format!("{} [default: {text}]", declaration.help),
        other => format!("{} [default: {other}]", declaration.help),
    };
    let flag = Arg::new(declaration.key).long(declaration.key.replace('_', "-"));
    Some(
        flag.value_name(value_name)
            .value_parser(parser)
            .help(help)
            .help_heading(heading),
    )
}
