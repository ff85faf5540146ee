-- One survey, walk, belt or training. Times are Unix time.
CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    -- survey, scout, belt or train.
    job TEXT NOT NULL,
    name TEXT,
    -- A run is interrupted if it is `running` here and no process holds its lock.
    status TEXT NOT NULL CHECK (status IN ('running', 'done', 'stopped', 'failed', 'interrupted')),
    -- JSON of a message: why it stopped or failed.
    cause TEXT,
    -- JSON of the job's settings. Never holds a password.
    settings TEXT NOT NULL DEFAULT '{}',
    model TEXT,
    simulated INTEGER NOT NULL DEFAULT 0,
    -- NULL if it wrote nothing, or once another run has been given the folder.
    folder TEXT,
    started REAL NOT NULL,
    ended REAL,
    -- JSON, in the job's own form.
    result TEXT
);

CREATE INDEX runs_by_job ON runs (job, id);

CREATE TRIGGER finished_results_never_change BEFORE UPDATE OF result, status, settings ON runs
WHEN OLD.status = 'done' AND OLD.result IS NOT NULL
BEGIN SELECT RAISE(ABORT, 'a finished result never changes'); END;

INSERT INTO runs (id, job, status, model, simulated, folder, started, ended)
SELECT id, job, CASE WHEN finished IS NULL THEN 'interrupted' ELSE 'done' END,
    model, simulated, folder, started, finished
FROM camera_runs;

-- What a run of `scout` or `belt` adds to its row in `runs`.
CREATE TABLE new_camera_runs (
    id INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    -- Never holds a password.
    source TEXT NOT NULL,
    -- photos, video or live.
    source_kind TEXT NOT NULL,
    -- A start of the same job with the same identity goes on with this run. NULL: none can.
    identity TEXT,
    -- When the last of its events was stored.
    finished REAL,
    frames INTEGER NOT NULL DEFAULT 0,
    -- A live source is accounted for, by frames or by gaps, up to this time.
    watched_until REAL,
    -- JSON: what the job needs to go on after `frames` frames.
    state TEXT
);

INSERT INTO new_camera_runs
SELECT id, source, source_kind, identity, finished, frames, watched_until, state FROM camera_runs;

DROP TABLE camera_runs;

ALTER TABLE new_camera_runs RENAME TO camera_runs;

CREATE INDEX camera_runs_by_identity ON camera_runs (identity);
