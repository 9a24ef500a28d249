//! Asking an account for a plan, until its reply passes the contract or the rounds run out.

use std::time::Duration;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::contract::{self, Faults};
use super::dialect::{self, Completion};
use super::{Inquiry, Request, Response, http};
use crate::accounts::{Accounts, Assignment, Capability, Consent, Dialect, Engine, Worker};
use crate::agents::{self, ReportedUsage};
use crate::error::{Exit, Failure};
use crate::jobs::{AgentRun, Job, LogFollower};
use crate::meter::JobInfo;
use crate::platform::{Ending, SignalCatcher};

use crate::events::{Event, EventKind, Journal};
use crate::store::{Workspace, files};
use crate::text::{Progress, beginning, note, warn};
use crate::watchdog::{JobDirectory, Threshold, Verdict, Watchdog};

/// In `.cuer/`, for whoever wants to see what the model really said.
pub const LAST_RESPONSE: &str = "logs/planner-response.txt";
/// The first, and the repairs.
const ROUNDS: usize = 3;
const QUOTED_BYTES: usize = 200_000;

pub struct Model<'a> {
    workspace: &'a Workspace,
    watchdog: &'a Watchdog<'a>,
    worker: Worker,
    timeout: Duration,
}

impl<'a> Model<'a> {
    pub fn authorize(
        workspace: &'a Workspace,
        watchdog: &'a Watchdog,
        account: Option<&str>,
        consent: Consent,
        timeout: Duration,
    ) -> Result<Self> {
        let book = Accounts {
            machine: watchdog.machine,
            workspace: Some(workspace),
        };
        let account = book.resolve(Capability::Planning, account)?;
        if let Engine::Manual = account.engine() {
            let hint = "add one, such as `cuer add-account --provider claude-code --name main`, or import a reply with --planner-response";
            bail!(Failure::new("there is no account to plan with").hint(hint));
        }
        let worker = book.authorize(account, Capability::Planning, &watchdog.meter, consent)?;
        Ok(Self {
            workspace,
            watchdog,
            worker,
            timeout,
        })
    }

    pub fn respond(&self, inquiry: &mut Inquiry) -> Result<Response> {
        let account = &self.worker.account;
        inquiry.account = Some(account.name.clone());
        inquiry.planner = account
            .model
            .as_ref()
            .map_or(account.provider.clone(), |model| {
                format!("{}:{model}", account.provider)
            });
        let first = Request::new(&self.workspace.root, inquiry)?;
        let mut request = first.clone();
        for round in 1.. {
            account.check_caps(&self.watchdog.meter)?;
            let completion = self.complete(&request)?;
            files::replace(&self.workspace.file(LAST_RESPONSE)?, &completion.text)?;
            if let Some(refusal) = completion.refusal {
                bail!(
                    Failure::new(format!("the model refused: {}", beginning(&refusal, 500)))
                        .hint("reword the goal, or try another model")
                );
            }
            let cut_off = || {
                Err(Faults::of(
                    "it was cut off at the model's token limit; use fewer words, or fewer tasks",
                ))
            };
            let faults = match if completion.is_cut_off {
                cut_off()
            } else {
                contract::read(&completion.text)
            } {
                Ok(reply) => return Ok(Response(reply)),
                Err(faults) if round == ROUNDS => {
                    let hint = if completion.is_cut_off {
                        "narrow the goal, or raise the account's --max-output-tokens"
                    } else {
                        "try again, or another model"
                    };
                    bail!(
                        faults
                            .into_failure()
                            .hint(format!("{hint}; the reply is in .cuer/{LAST_RESPONSE}"))
                    );
                }
                Err(faults) => faults.list(),
            };
            note(format_args!(
                "asking the model to repair its reply:\n{faults}"
            ));
            let quoted = beginning(
                &completion.text,
                if completion.is_cut_off {
                    500
                } else {
                    QUOTED_BYTES
                },
            );
            request.user = format!(
                "{}\n\nYou replied:\n\n{quoted}\n\nThat has these faults. Reply again, in full, without them.\n\n{faults}",
                first.user
            );
        }
        unreachable!("the last round returns")
    }

    fn complete(&self, request: &Request) -> Result<Completion> {
        let account = &self.worker.account;
        let _spinner = Progress::spinner(format!(
            "planning with {}",
            crate::text::printable(&account.name)
        ));
        // An empty directory, so that an agent finds no project to read and no project's settings to obey.
        let directory = tempfile::Builder::new()
            .prefix("planning-")
            .tempdir_in(self.watchdog.machine.dir.canonicalize()?)?;
        let info = JobInfo {
            project: &self.workspace.root,
            plan: None,
            task: None,
            account: &account.name,
            account_id: &account.id,
        };
        // A command may be a script that is named from the project's root.
        let (place, sessions) = match account.command {
            Some(_) => (
                &*self.workspace.root,
                JobDirectory::shared(&self.workspace.root),
            ),
            None => (directory.path(), JobDirectory::private(directory.path())),
        };
        let budget = account
            .budget()
            .limit(Threshold::Timeout, Some(self.timeout.as_secs_f64()));
        let follower = LogFollower::start(self.watchdog);
        let mut job = Job::open(self.watchdog, &follower, info, budget, sessions)?;
        if let Engine::Http(dialect) = account.engine() {
            return self.over_http(dialect, request, &job);
        }
        let _catcher = SignalCatcher::new(|| ())?;
        let assignment = Assignment {
            purpose: agents::Purpose::Answer,
            directory: place,
            prompt: request.to_string(),
            variables: &[],
        };
        let AgentRun {
            ending,
            report,
            is_metered,
        } = job.run_agent(&self.worker, assignment, &mut |_| (), &mut || true)?;
        self.note_call(&ending.to_string(), job.spend()?.tokens)?;
        if report.finished && !is_metered && account.budget().limits_spend() {
            warn(format_args!(
                "nothing showed what this call cost, so it does not count against the caps of account `{}`",
                account.name
            ));
        }
        match (ending, report.error) {
            (Ending::Stopped(Verdict::Over(breach)), _)
                if breach.threshold == Threshold::Timeout =>
            {
                bail!(
                    Failure::new(format!("the planner timed out after {}s", breach.limit))
                        .hint("allow more with --timeout")
                )
            }
            (Ending::Stopped(verdict), _) => bail!(Failure::with(
                if let Verdict::Over(_) = verdict {
                    Exit::Refused
                } else {
                    Exit::Failed
                },
                verdict
            )),
            (_, Some(error)) => bail!("account `{}` could not plan: {error}", account.name),
            _ => Ok(Completion {
                text: report.answer,
                ..Completion::default()
            }),
        }
    }

    fn over_http(&self, dialect: Dialect, request: &Request, job: &Job) -> Result<Completion> {
        let Worker {
            account, secret, ..
        } = &self.worker;
        let no_model = || {
            Failure::new(format!("account `{}` has no model", account.name)).hint(format!(
                "cuer update-account --name {} --model MODEL",
                account.name
            ))
        };
        let model = account.model.as_deref().ok_or_else(no_model)?;
        let account_for = |outcome: &str, reply: &Value| {
            let Completion {
                model: served,
                tokens,
                ..
            } = dialect::completion(dialect, reply);
            let usage = ReportedUsage::new(served.or(Some(model.to_owned())), tokens);
            self.watchdog.meter.add_usage(job.id(), &[usage])?;
            self.note_call(outcome, tokens)
        };
        let call = dialect::call(dialect, account, secret.as_deref(), model, request);
        Ok(dialect::completion(
            dialect,
            &http::post(call, &self.worker, self.timeout, account_for)?,
        ))
    }

    fn note_call(&self, outcome: &str, tokens: agents::Tokens) -> Result<()> {
        let name = &self.worker.account.name;
        let event = Event::new(EventKind::PlannerCalled, format!("{name}: {outcome}"))
            .with(json!({ "account": name }));
        Journal::append(self.workspace, &event.with(tokens))
    }
}
