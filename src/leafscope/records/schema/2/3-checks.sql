-- The squares of a plot's spot checks are drawn once, so a later release cannot change what an
-- answer stands for.
CREATE TABLE check_plots (
    id INTEGER PRIMARY KEY,
    run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    name TEXT NOT NULL,
    -- How many squares its photographed ground has, and the shoots that the model expects on them.
    squares INTEGER NOT NULL,
    expected REAL NOT NULL,
    -- The 95% margin from where the photos were taken, by the model. NULL for a single photo.
    spread REAL,
    -- A fingerprint of its photos and the parts of them that count. NULL where no person answers.
    ground TEXT,
    UNIQUE (run_id, name)
);

-- A plot's squares are drawn, and must be checked, in the order of their ids.
CREATE TABLE check_squares (
    id INTEGER PRIMARY KEY,
    plot_id INTEGER NOT NULL REFERENCES check_plots ON DELETE CASCADE,
    -- A place in the plot's `used`, in the run's result.
    ground INTEGER NOT NULL,
    -- In pixels of the upright photo.
    x1 INTEGER NOT NULL,
    y1 INTEGER NOT NULL,
    x2 INTEGER NOT NULL,
    y2 INTEGER NOT NULL,
    -- Its chance among the squares left, and the share of the plot's weight that those had.
    chance REAL NOT NULL,
    share_left REAL NOT NULL,
    -- JSON: the middle of each shoot, as [x, y] in the photo. NULL until it has been shown.
    dots TEXT,
    -- The order in which a run's squares were confirmed. NULL: its dots do not count yet.
    checked INTEGER
);

CREATE INDEX check_squares_by_plot ON check_squares (plot_id, checked);

-- What the user said on a survey's picking plan, as JSON.
CREATE TABLE picking_plans (
    run_id INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    settings TEXT NOT NULL,
    saved REAL NOT NULL
);

-- A picking, or a count made in the field. Both outlive the removal of a survey.
CREATE TABLE field_records (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL CHECK (kind IN ('picking', 'count')),
    plot TEXT NOT NULL,
    -- With `simulated`, a GeoJSON geometry that tells plots of one name apart.
    outline TEXT,
    simulated INTEGER NOT NULL,
    -- ISO 8601.
    day TEXT NOT NULL,
    -- A picking's kilograms, or a count's shoots per square metre.
    amount REAL,
    -- The survey that a picking followed, and the shoots that it put on the plot's whole area.
    run_id INTEGER REFERENCES runs ON DELETE SET NULL,
    shoots REAL
);
