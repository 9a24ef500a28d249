//! Asking the user, if there is one.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::io::{IsTerminal, stderr, stdin};

use anyhow::{Result, bail};
use dialoguer::{Confirm, Input, Password};

use crate::error::Failure;
use crate::text::printable;

/// Whether someone is there to see a question and answer it.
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
    let not_blank = |answer: &String| match answer.trim() {
        "" => Err("an answer is needed"),
        _ => Ok(()),
    };
    let input = Input::new().with_prompt(printable(question));
    Ok(input.validate_with(not_blank).interact()?)
}

pub fn ask_secret() -> Result<String> {
    let input = Password::new().with_prompt("Secret (not shown)");
    Ok(input.interact()?)
}

/// Answers yes-or-no questions: yes under `--yes`, no if nobody is there, and otherwise as the user
/// says. What they have agreed to is not asked again.
pub fn consent(yes: bool) -> impl Fn(&str) -> Result<bool> {
    let granted = RefCell::new(BTreeSet::new());
    move |question| {
        if yes || granted.borrow().contains(question) {
            return Ok(true);
        }
        if !is_attended() {
            return Ok(false);
        }
        let confirm = Confirm::new().with_prompt(printable(question));
        let is_granted = confirm.default(false).interact()?;
        if is_granted {
            granted.borrow_mut().insert(question.to_owned());
        }
        Ok(is_granted)
    }
}
