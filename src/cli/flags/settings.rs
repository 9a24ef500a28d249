//! A flag for each setting, made from its declaration.

use std::num::NonZeroU32;

use clap::builder::{BoolValueParser, EnumValueParser, TypedValueParser, ValueParser};
use clap::{Arg, ArgMatches, Command};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::cli::output::views;
use crate::settings::{DECLARATIONS, Declaration, Group, Kind, Mode};

/// The flags for the mode, the thresholds and the grace period.
pub type PolicyFlags = SettingFlags<{ Group::Policy as u8 }>;
/// The flags for alerts.
pub type NotificationFlags = SettingFlags<{ Group::Notifications as u8 }>;
/// The flags for checks, attempts and budgets.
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

/// The flag has no default of its own, or it would always beat the files.
fn flag(declaration: &'static Declaration) -> Option<Arg> {
    let flag = Arg::new(declaration.key)
        .long(declaration.key.replace('_', "-"))
        .value_name(value_name(declaration.kind)?)
        .value_parser(parser(declaration))
        .help(help(declaration))
        .help_heading(heading(declaration.group));
    Some(flag)
}

/// `None` for a setting that has no flag of this kind.
fn value_name(kind: Kind) -> Option<&'static str> {
    Some(match kind {
        Kind::Mode => "MODE",
        Kind::Switch => "BOOL",
        Kind::Number => "N",
        Kind::Count => "COUNT",
        Kind::Usd => "USD",
        Kind::Duration => "DURATION",
        Kind::Command => "COMMAND",
        Kind::Table => return None,
    })
}

/// Each gives the value as a file would hold it.
fn parser(declaration: &'static Declaration) -> ValueParser {
    let number = |text: &str| text.parse().map(|number: NonZeroU32| json!(number));
    match declaration.kind {
        Kind::Mode => EnumValueParser::<Mode>::new()
            .map(|mode| json!(mode))
            .into(),
        Kind::Switch => BoolValueParser::new().map(Value::Bool).into(),
        Kind::Number => ValueParser::new(number),
        _ => ValueParser::new(|text: &str| (declaration.normalize)(text.into())),
    }
}

fn help(declaration: &Declaration) -> String {
    match views::unquoted(&(declaration.default)()).as_str() {
        "" => declaration.help.to_owned(),
        default => format!("{} [default: {default}]", declaration.help),
    }
}

fn heading(group: Group) -> &'static str {
    match group {
        Group::Policy => "Lines (each can be `off`)",
        Group::Notifications => "Notifications",
        Group::Running => "Checks and budgets",
        Group::Metering => "Metering",
    }
}
