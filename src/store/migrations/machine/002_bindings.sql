-- A session's requests from `since` to `until`, both included, are the job's. With `is_proof`, the job is known to
-- have started the session. Without, they only share a directory, which places cost and never allows a signal.
CREATE TABLE binding (
    session TEXT NOT NULL,
    job INTEGER NOT NULL,
    since INTEGER NOT NULL,
    until INTEGER NOT NULL,
    is_proof INTEGER NOT NULL,
    PRIMARY KEY (session, job)
) STRICT, WITHOUT ROWID;
CREATE INDEX binding_job ON binding (job);

INSERT INTO binding
SELECT key, job.id, 0, coalesce(iif(began > ended, active, ended), 253370764800000), directory IS NULL
FROM thread JOIN job ON job.id = thread.job;

-- Whether a person typed the thread's latest prompt, where its log says.
ALTER TABLE thread ADD COLUMN typed INTEGER;
