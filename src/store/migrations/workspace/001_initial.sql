-- Times are Unix milliseconds. Paths are relative to `.cuer/`.

CREATE TABLE workspace (id TEXT NOT NULL, current_plan INTEGER) STRICT;
INSERT INTO workspace (id) VALUES (lower(hex(randomblob(16))));

-- `body` never holds a secret.
CREATE TABLE account (name TEXT NOT NULL UNIQUE COLLATE NOCASE, body TEXT NOT NULL) STRICT;

-- A goal whose planner asked questions. At most one is pending.
CREATE TABLE inquiry (id INTEGER PRIMARY KEY, pending INTEGER NOT NULL, body TEXT NOT NULL) STRICT;

CREATE TABLE plan (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    -- The id of a dropped task is never given again.
    last_task INTEGER NOT NULL,
    body TEXT NOT NULL
) STRICT;

CREATE TABLE task (
    plan INTEGER NOT NULL REFERENCES plan,
    id INTEGER NOT NULL,
    status TEXT NOT NULL,
    priority INTEGER NOT NULL,
    -- How many of its dependencies are not done.
    waiting INTEGER NOT NULL DEFAULT 0,
    -- A person blocked it.
    held INTEGER NOT NULL DEFAULT 0,
    -- The lease of the `cuer run` whose attempt at it is not yet settled.
    runner TEXT,
    attempts INTEGER NOT NULL DEFAULT 0,
    -- Failed attempts since a person last made it ready.
    failures INTEGER NOT NULL DEFAULT 0,
    reason TEXT,
    spec TEXT NOT NULL,
    UNIQUE (plan, id)
) STRICT;
CREATE INDEX task_status ON task (plan, status, priority, id);
CREATE INDEX task_runner ON task (runner) WHERE runner IS NOT NULL;

CREATE TABLE dependency (
    plan INTEGER NOT NULL,
    task INTEGER NOT NULL,
    needs INTEGER NOT NULL,
    PRIMARY KEY (plan, task, needs)
) STRICT, WITHOUT ROWID;
CREATE INDEX dependency_needs ON dependency (plan, needs);

CREATE TABLE attempt (
    plan INTEGER NOT NULL,
    task INTEGER NOT NULL,
    number INTEGER NOT NULL,
    body TEXT NOT NULL,
    UNIQUE (plan, task, number)
) STRICT;

CREATE TABLE artifact (id INTEGER PRIMARY KEY, plan INTEGER NOT NULL, task INTEGER NOT NULL, body TEXT NOT NULL) STRICT;
CREATE INDEX artifact_task ON artifact (plan, task);

CREATE TABLE event (
    id INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    event TEXT NOT NULL,
    session TEXT,
    message TEXT NOT NULL,
    details TEXT NOT NULL
) STRICT;
