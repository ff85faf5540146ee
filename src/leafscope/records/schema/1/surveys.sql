-- A folder of photos, counted in one way. Running or watching it again goes on with the same row.
CREATE TABLE surveys (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    source TEXT NOT NULL,
    -- JSON of all that decides which boxes a photo gets.
    settings TEXT NOT NULL,
    model TEXT NOT NULL,
    -- SHA-256 of the model file.
    model_digest TEXT NOT NULL,
    simulated INTEGER NOT NULL,
    -- Where the latest report is, and whether a watcher wrote it.
    folder TEXT,
    watched INTEGER NOT NULL DEFAULT 0,
    -- Unix time.
    started REAL NOT NULL,
    UNIQUE (source, settings)
);

CREATE TABLE survey_photos (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    survey_id INTEGER NOT NULL REFERENCES surveys ON DELETE CASCADE,
    -- The path from the source, with forward slashes.
    name TEXT NOT NULL,
    size INTEGER NOT NULL,
    modified_ns INTEGER NOT NULL,
    -- SHA-256 of the file, up to the end of its picture.
    digest TEXT NOT NULL,
    -- ISO 8601 by the camera's clock, with no time zone.
    taken TEXT,
    latitude REAL,
    longitude REAL,
    area_m2 REAL,
    -- Why it has no density.
    problem TEXT,
    count INTEGER NOT NULL,
    -- For each shoot x1, y1, x2, y2, score and class, as little-endian 32-bit floats.
    boxes BLOB NOT NULL,
    UNIQUE (survey_id, name)
);

CREATE INDEX survey_photos_by_digest ON survey_photos (survey_id, digest);

-- One plot on one day. A later result has a higher id.
CREATE TABLE survey_plots (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    survey_id INTEGER NOT NULL REFERENCES surveys ON DELETE CASCADE,
    name TEXT NOT NULL,
    -- ISO 8601 by the camera's clock, with no time zone.
    flown TEXT,
    -- A GeoJSON geometry.
    outline TEXT,
    photos INTEGER NOT NULL,
    area_m2 REAL NOT NULL,
    -- In shoots per square metre, as are the next three.
    density REAL NOT NULL,
    low REAL,
    high REAL,
    threshold REAL NOT NULL,
    verdict TEXT NOT NULL,
    advice TEXT,
    -- What counts were multiplied by. NULL where the site was not calibrated.
    calibration REAL,
    -- Unix time.
    recorded REAL NOT NULL
);

CREATE INDEX survey_plots_by_name ON survey_plots (name, survey_id);
