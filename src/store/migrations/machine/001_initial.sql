-- Times are Unix milliseconds. No column holds the text of a prompt, a reply or a tool.

CREATE TABLE machine (id TEXT NOT NULL) STRICT;
INSERT INTO machine VALUES (lower(hex(randomblob(16))));

-- The workspaces that the user has initialised, and so trusts.
CREATE TABLE workspace (root TEXT PRIMARY KEY, id TEXT NOT NULL) STRICT;

-- How far each log has been read. A rewritten file gets a new row; the old one keeps its history, without a path.
CREATE TABLE log (
    id INTEGER PRIMARY KEY,
    path BLOB UNIQUE,
    agent TEXT NOT NULL,
    version INTEGER NOT NULL,
    born INTEGER NOT NULL,
    stamp INTEGER NOT NULL DEFAULT 0,
    modified INTEGER NOT NULL DEFAULT 0,
    blind TEXT,
    cursor TEXT
) STRICT;
CREATE INDEX log_stamp ON log (modified, stamp) WHERE path IS NOT NULL;

-- Something that cuer had done: an attempt at a task, or a call to a planner.
CREATE TABLE job (
    id INTEGER PRIMARY KEY,
    project TEXT NOT NULL,
    plan TEXT,
    task TEXT,
    account TEXT NOT NULL,
    account_id TEXT NOT NULL,
    -- Sessions that begin in this directory while the job lasts are the job's.
    directory TEXT,
    started INTEGER NOT NULL,
    ended INTEGER
) STRICT;
CREATE INDEX job_task ON job (plan, task);
CREATE INDEX job_account ON job (account_id);
CREATE INDEX job_directory ON job (ended) WHERE directory IS NOT NULL;

-- A conversation. A session is a thread with no parent, together with the threads whose `parent` it is.
CREATE TABLE thread (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    parent INTEGER,
    job INTEGER,
    log INTEGER,
    cwd TEXT,
    began INTEGER,
    active INTEGER NOT NULL DEFAULT 0,
    open INTEGER NOT NULL DEFAULT 0,
    turn_id TEXT,
    -- Rises with each write of requests, so that `tail` can find what is new.
    revision INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX thread_parent ON thread (parent) WHERE parent IS NOT NULL;
CREATE INDEX thread_job ON thread (job) WHERE job IS NOT NULL;
CREATE INDEX thread_active ON thread (active);
CREATE INDEX thread_revision ON thread (revision);

CREATE TABLE turn (
    thread INTEGER NOT NULL,
    position INTEGER NOT NULL,
    log INTEGER,
    PRIMARY KEY (thread, position)
) STRICT, WITHOUT ROWID;

-- A run of one thread's requests to one model, packed as in `meter/bundle.rs`. `first` and `last` are positions.
CREATE TABLE bundle (
    id INTEGER PRIMARY KEY,
    thread INTEGER NOT NULL,
    log INTEGER,
    revision INTEGER NOT NULL,
    model TEXT NOT NULL,
    first INTEGER NOT NULL,
    last INTEGER NOT NULL,
    requests BLOB NOT NULL
) STRICT;
CREATE INDEX bundle_thread ON bundle (thread, last, first);

-- Which bundle holds which request, packed as in `meter/directory.rs`. A row has the fingerprints up to `last`.
CREATE TABLE directory (last INTEGER PRIMARY KEY, entries BLOB NOT NULL) STRICT;

-- Requests summed by quarter of an hour, which no time zone's midnight splits, and by price tier.
CREATE TABLE rollup (
    at INTEGER NOT NULL,
    thread INTEGER NOT NULL,
    model TEXT NOT NULL,
    tier INTEGER NOT NULL,
    requests INTEGER NOT NULL,
    input INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    output INTEGER NOT NULL,
    reasoning INTEGER NOT NULL,
    cache_write_1h INTEGER NOT NULL,
    PRIMARY KEY (at, thread, model, tier)
) STRICT, WITHOUT ROWID;
CREATE INDEX rollup_thread ON rollup (thread);

-- What the watchdog remembers between passes, as JSON: about a session, the machine, a log or a policy.
CREATE TABLE memory (subject TEXT PRIMARY KEY, state TEXT NOT NULL) STRICT, WITHOUT ROWID;

CREATE TABLE ack (session TEXT PRIMARY KEY, until INTEGER NOT NULL) STRICT, WITHOUT ROWID;

-- The session that each process last called `cuer hook` for.
CREATE TABLE host (process TEXT PRIMARY KEY, session TEXT NOT NULL) STRICT, WITHOUT ROWID;
CREATE INDEX host_session ON host (session);

-- The jobs that are running under a budget. `verdict` says why one was stopped.
CREATE TABLE ward (job INTEGER PRIMARY KEY, body TEXT NOT NULL, verdict TEXT) STRICT;

-- The ledger.
CREATE TABLE event (
    id INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    event TEXT NOT NULL,
    session TEXT,
    message TEXT NOT NULL,
    details TEXT NOT NULL
) STRICT;
CREATE INDEX event_at ON event (at);
CREATE TRIGGER ledger_is_never_changed BEFORE UPDATE ON event BEGIN SELECT raise(ABORT, 'the ledger is append-only'); END;
CREATE TRIGGER ledger_is_never_cut BEFORE DELETE ON event BEGIN SELECT raise(ABORT, 'the ledger is append-only'); END;

-- Accounts that every workspace may use. `body` never holds a secret.
CREATE TABLE account (name TEXT NOT NULL UNIQUE COLLATE NOCASE, body TEXT NOT NULL) STRICT;
