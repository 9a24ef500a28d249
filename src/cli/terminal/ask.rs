//! Asking the user, if there is one.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::io::{IsTerminal, stderr, stdin};

use anyhow::{Result, bail};
use dialoguer::{Confirm, Input, Password};

use crate::error::Failure;
use crate::text::printable;

pub fn is_attended() -> bool {
    stdin().is_terminal() && stderr().is_terminal()
}

/// What was given, or else what the user types. Off a terminal, `flag` is said to be missing.
pub fn given_or_asked(given: Option<String>, question: &str, flag: &str) -> Result<String> {
    match given {
        Some(given) => Ok(given),
        None if is_attended() => ask(question),
        None => bail!(Failure::usage(format!(
            "{flag} is missing, and there is no terminal to ask on"
        ))),
    }
}

pub fn ask(question: &str) -> Result<String> {
    let filled = |answer: &String| {
        if answer.trim().is_empty() {
            Err("an answer is needed")
        } else {
            Ok(())
        }
    };
    Ok(Input::new()
        .with_prompt(printable(question))
        .validate_with(filled)
        .interact()?)
}

pub fn ask_secret() -> Result<String> {
    Ok(Password::new()
        .with_prompt("Secret (not shown)")
        .interact()?)
}

/// Asks each question once.
pub fn consent(yes: bool) -> impl Fn(&str) -> Result<bool> {
    let granted = RefCell::new(BTreeSet::new());
    move |question| {
        let ask = || {
            Confirm::new()
                .with_prompt(printable(question))
                .default(false)
                .interact()
        };
        let is_granted = yes || granted.borrow().contains(question) || is_attended() && ask()?;
        granted
            .borrow_mut()
            .extend(is_granted.then(|| question.to_owned()));
        Ok(is_granted)
    }
}
