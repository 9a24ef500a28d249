//! The kinds of event. Their names are stored, and scripts match on them.

use crate::store::named_enum;

named_enum! {
    /// What an event tells of. docs/watchdog.md and docs/records.md say when each happens.
    pub enum EventKind {
        SessionWarned = "session.warned",
        SessionBlind = "session.blind",
        SessionStopPending = "session.stop_pending",
        SessionStopping = "session.stopping",
        SessionStopped = "session.stopped",
        SessionStopRefused = "session.stop_refused",
        SessionWouldStop = "session.would_stop",
        SessionAcked = "session.acked",
        GuardDegraded = "guard.degraded",
        PolicyChanged = "policy.changed",
        NotificationFailed = "notification.failed",

        PlanCreated = "plan.created",
        PlanStatusChanged = "plan.status.changed",
        PlanAccepted = "plan.accepted",
        PlannerCalled = "planner.called",
        PlannerQuestionsGenerated = "planner.questions.generated",
        PlannerQuestionsAnswered = "planner.questions.answered",
        TaskAdded = "task.added",
        TaskEdited = "task.edited",
        TaskDropped = "task.dropped",
        TaskStatusChanged = "task.status.changed",
        TaskStatusSynced = "task.status.synced",
        TaskRunDispatched = "task.run.dispatched",
        TaskExecutionReported = "task.execution.reported",
        RunFinished = "run.finished",
    }
}

impl EventKind {
    /// Whether it is about a session or a guard, and so belongs among a view's alerts.
    pub fn is_alert(self) -> bool {
        matches!(
            self,
            Self::SessionWarned
                | Self::SessionBlind
                | Self::SessionStopPending
                | Self::SessionStopping
                | Self::SessionStopped
                | Self::SessionStopRefused
                | Self::SessionAcked
                | Self::GuardDegraded
        )
    }
}
