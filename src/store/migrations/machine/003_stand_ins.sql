-- By `until`, the job's output had reported so many requests of a session whose log was not found,
-- or not whole. See `meter/store/stand_ins.rs`.
CREATE TABLE stand_in (
    session TEXT NOT NULL,
    job INTEGER NOT NULL,
    reported INTEGER NOT NULL,
    until INTEGER NOT NULL,
    PRIMARY KEY (session, job)
) STRICT, WITHOUT ROWID;
