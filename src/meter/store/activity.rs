//! Whether a session is working. The watchdog stops no session that is not.
//!
//! A reader marks each row as leaving the turn *open*, if the agent means to go on without the
//! human, or closed. A thread is open if its latest row says so. "Latest" is by the order of the
//! rows within a log, where a date can be wrong, and by date between logs, so that reading an old
//! copy cannot reopen a turn that has ended.
//!
//! A session is *working* if its own thread is open, or if an open sub-agent has written since that
//! thread last did. A sub-agent that was cut off never closes, which is why it must outlast its
//! session's rows to count. Nor does a killed agent close its turn, so after [`SILENCE`] without a
//! row from any of its threads, a session is idle whatever the rows say. A log whose rows cannot be
//! read has only that last rule to go by. A session that cuer ran is idle as soon as its job has
//! ended, until it has a further row.
//!
//! This is all that the meter can tell. The watchdog also knows what it has stopped, and what an
//! agent says of itself, and either can make a session idle that is working here.

use std::time::Duration;

use super::ids::LogId;
use crate::agents::Activity;
use crate::units::Time;

/// An open turn with no row for this long is over.
const SILENCE: Duration = Duration::from_mins(15);

/// What a thread's latest row said.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LatestRow {
    pub at: Time,
    pub is_open: bool,
    /// The log that has it.
    pub log: Option<LogId>,
}

impl LatestRow {
    /// Takes in more of one of the thread's logs. Not every row is a sign of activity.
    pub fn update(&mut self, log: Option<LogId>, activity: Option<Activity>) {
        let Some(activity) = activity else {
            self.log = log;
            return;
        };
        if activity.last >= self.at {
            self.at = activity.last;
            self.log = log;
        }
        if self.log == log {
            self.is_open = activity.open;
        }
    }
}

/// The latest rows of a session's threads.
pub struct SessionActivity {
    pub own: LatestRow,
    /// When any of its sub-agents last wrote.
    pub last_of_sub_agents: Option<Time>,
    /// The same, of those that are open.
    pub last_of_open_sub_agents: Option<Time>,
    /// When the latest job that started it came to an end, and with it the job's processes.
    pub job_ended: Option<Time>,
}

impl SessionActivity {
    pub fn last_active(&self) -> Time {
        self.own.at.max(self.last_of_sub_agents.unwrap_or_default())
    }

    pub fn is_working(&self, now: Time) -> bool {
        let has_open_sub_agent = self.last_of_open_sub_agents > Some(self.own.at);
        let is_open = self.own.is_open || has_open_sub_agent;
        let has_ended_with_job = self.job_ended >= Some(self.last_active());
        is_open && !has_ended_with_job && is_live(self.last_active(), now)
    }
}

/// Whether an agent that last wrote at that time may still be at work.
pub fn is_live(last_written: Time, now: Time) -> bool {
    now.since(last_written) < SILENCE
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOG: Option<LogId> = Some(LogId(1));
    const COPY: Option<LogId> = Some(LogId(2));

    fn row(at: i64, open: bool) -> Option<Activity> {
        Some(Activity {
            first: Time(at),
            last: Time(at),
            open,
        })
    }

    fn session(at: i64, is_open: bool, open_sub_agent: Option<i64>) -> SessionActivity {
        let mut own = LatestRow::default();
        own.update(LOG, row(at, is_open));
        SessionActivity {
            own,
            last_of_sub_agents: open_sub_agent.map(Time),
            last_of_open_sub_agents: open_sub_agent.map(Time),
            job_ended: None,
        }
    }

    #[test]
    fn an_old_copy_does_not_reopen_a_turn() {
        let mut latest = LatestRow::default();
        latest.update(LOG, row(20, false));
        latest.update(COPY, row(10, true));
        assert!(!latest.is_open);
        assert_eq!(latest.log, LOG);
    }

    #[test]
    fn a_later_row_of_the_same_log_counts_whatever_its_date() {
        let mut latest = LatestRow::default();
        latest.update(LOG, row(20, true));
        latest.update(LOG, row(10, false));
        assert!(!latest.is_open);
    }

    #[test]
    fn an_open_turn_ends_in_silence() {
        let session = session(10, true, None);
        assert!(session.is_working(Time(20)));
        assert!(!session.is_working(Time(10) + SILENCE));
    }

    #[test]
    fn an_open_sub_agent_counts_only_while_it_outlasts_its_session() {
        assert!(session(10, false, Some(11)).is_working(Time(20)));
        assert!(!session(10, false, Some(9)).is_working(Time(20)));
    }
}
