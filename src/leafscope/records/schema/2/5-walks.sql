-- What a run of `scout` adds to its row in `camera_runs`. Its leaves and views are events.
CREATE TABLE walks (
    id INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    -- JSON of `scout.verdicts.basis.Basis`: the classes, the model's error, the plots and the thresholds.
    basis TEXT NOT NULL,
    -- JSON of `scout.count.examples.Examples`.
    examples TEXT NOT NULL DEFAULT '[]'
);
