-- The script that follows this one moves version 1's surveys over, and drops these three tables.
ALTER TABLE surveys RENAME TO old_surveys;

ALTER TABLE survey_photos RENAME TO old_survey_photos;

ALTER TABLE survey_plots RENAME TO old_survey_plots;

-- What a survey adds to its row in `runs`, which holds its settings and its result.
CREATE TABLE surveys (
    -- The same as `run_id`, unless version 1 gave a walk or a belt the same number.
    id INTEGER PRIMARY KEY,
    run_id INTEGER NOT NULL UNIQUE REFERENCES runs ON DELETE CASCADE,
    source TEXT NOT NULL,
    -- JSON of the names below `source` that were chosen. Empty for the whole folder.
    chosen TEXT NOT NULL,
    -- Equal for surveys of the same photos with the same model, boundaries and settings.
    identity TEXT,
    watched INTEGER NOT NULL,
    -- Started from the page, whose server takes a watch up again after a restart.
    served INTEGER NOT NULL,
    -- JSON: path, digest, confidence, simulated and classes.
    model TEXT NOT NULL,
    -- JSON of each plot's name and GeoJSON geometry.
    boundaries TEXT NOT NULL,
    -- In metres: the size that photos are resampled for, and the size that was measured.
    shoot_size REAL,
    measured_size REAL,
    -- Names all that those two were found from.
    size_key TEXT
);

CREATE INDEX surveys_by_identity ON surveys (identity);

-- A cache that all surveys share. A row is kept as long as some survey has its photo.
CREATE TABLE survey_boxes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    -- SHA-256 of the bytes of the model that was loaded.
    model TEXT NOT NULL,
    -- SHA-256 of the photo's file, up to the end of its picture.
    digest TEXT NOT NULL,
    -- All else that decides which boxes a photo gets.
    settings TEXT NOT NULL,
    -- Why the model cannot judge the picture.
    flaw TEXT,
    -- For each box x1, y1, x2, y2, score and class, as little-endian 32-bit floats.
    boxes BLOB NOT NULL,
    UNIQUE (model, digest, settings)
);

-- The photos that a survey has counted so far. A later one has a higher id.
CREATE TABLE survey_photos (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    -- The path from the source, with forward slashes.
    name TEXT NOT NULL,
    -- NULL where the file may change without them.
    size INTEGER,
    modified_ns INTEGER,
    digest TEXT NOT NULL,
    boxes_id INTEGER NOT NULL REFERENCES survey_boxes,
    count INTEGER NOT NULL,
    -- ISO 8601 by the camera's clock, with no time zone.
    taken TEXT,
    latitude REAL,
    longitude REAL,
    area_m2 REAL,
    -- JSON of a message: why it has no density.
    problem TEXT,
    -- JSON of its exact name and its tags, with which a watch goes on once the file has gone.
    facts TEXT,
    UNIQUE (run_id, name)
);

CREATE INDEX survey_photos_by_boxes ON survey_photos (boxes_id);

CREATE TRIGGER boxes_go_with_their_last_photo AFTER DELETE ON survey_photos
BEGIN DELETE FROM survey_boxes WHERE id = OLD.boxes_id
    AND NOT EXISTS (SELECT 1 FROM survey_photos WHERE boxes_id = OLD.boxes_id); END;

CREATE TRIGGER boxes_go_when_replaced AFTER UPDATE OF boxes_id ON survey_photos
BEGIN DELETE FROM survey_boxes WHERE id = OLD.boxes_id
    AND NOT EXISTS (SELECT 1 FROM survey_photos WHERE boxes_id = OLD.boxes_id); END;
