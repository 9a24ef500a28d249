-- A session's requests from `since` to `until`, both included, are the job's. With `is_proof`, the
-- job is known to have started the session. Without, they only share a directory, which places cost
-- and never allows a signal.
CREATE TABLE binding (
    session TEXT NOT NULL,
    job INTEGER NOT NULL,
    since INTEGER NOT NULL,
    until INTEGER NOT NULL,
    is_proof INTEGER NOT NULL,
    PRIMARY KEY (session, job)
) STRICT, WITHOUT ROWID;
CREATE INDEX binding_job ON binding (job);

-- The large number is `Time::MAX`: the binding of a job that is still running has no end yet.
INSERT INTO binding
SELECT key, job.id, 0, coalesce(iif(began > ended, active, ended), 253370764800000),
    directory IS NULL
FROM thread JOIN job ON job.id = thread.job;
DROP INDEX thread_job;
ALTER TABLE thread DROP COLUMN job;
DROP INDEX job_directory;
ALTER TABLE job DROP COLUMN directory;

-- Whether a person typed the thread's latest prompt, where its log says.
ALTER TABLE thread ADD COLUMN typed INTEGER;

-- An earlier version of its log's reader wrote an outdated bundle. See `meter/store/outdated.rs`.
ALTER TABLE bundle ADD COLUMN is_outdated INTEGER NOT NULL DEFAULT 1;
CREATE INDEX bundle_outdated ON bundle (thread) WHERE is_outdated;

-- A row with a wrong date could leave a thread active in the future.
UPDATE thread SET active = unixepoch() * 1000 WHERE active > (unixepoch() + 60) * 1000;

-- Sums are now also kept apart by `terms`, the bits of `agents/billing.rs`.
ALTER TABLE rollup RENAME TO first_rollup;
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
    terms INTEGER NOT NULL DEFAULT 0,
    web_searches INTEGER NOT NULL DEFAULT 0,
    logged_nanodollars INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (at, thread, model, tier, terms)
) STRICT, WITHOUT ROWID;
INSERT INTO rollup SELECT *, 0, 0, 0 FROM first_rollup;
DROP TABLE first_rollup;
CREATE INDEX rollup_thread ON rollup (thread);

-- By `until`, the job's output had reported so many requests of a session whose log was not found,
-- or not whole. See `meter/store/stand_ins.rs`.
CREATE TABLE stand_in (
    session TEXT NOT NULL,
    job INTEGER NOT NULL,
    reported INTEGER NOT NULL,
    until INTEGER NOT NULL,
    PRIMARY KEY (session, job)
) STRICT, WITHOUT ROWID;
