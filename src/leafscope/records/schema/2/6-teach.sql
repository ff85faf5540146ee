-- A labelling project. Times are Unix time.
CREATE TABLE teach_projects (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    -- Holds its copies of the photos, and its trainings.
    folder TEXT NOT NULL,
    -- JSON: the class names, in order.
    names TEXT NOT NULL,
    -- The side, in pixels, of the squares that large photos are cut into. NULL: they stay whole.
    square_side INTEGER,
    -- The name of the model that proposes boxes.
    proposer TEXT,
    simulated INTEGER NOT NULL,
    created REAL NOT NULL
);

CREATE TABLE teach_photos (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    project INTEGER NOT NULL REFERENCES teach_projects ON DELETE CASCADE,
    -- As its owner knows it.
    name TEXT NOT NULL,
    -- In the project's `photos`: the start of its SHA-256, and its suffix.
    file TEXT NOT NULL,
    -- Upright.
    width INTEGER NOT NULL,
    height INTEGER NOT NULL,
    -- The class that its folder gave it.
    folder_class TEXT,
    UNIQUE (project, file)
);

-- What is labelled in one go: a part of a large photo, or all of a photo.
CREATE TABLE teach_squares (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    photo INTEGER NOT NULL REFERENCES teach_photos ON DELETE CASCADE,
    x1 INTEGER NOT NULL,
    y1 INTEGER NOT NULL,
    x2 INTEGER NOT NULL,
    y2 INTEGER NOT NULL,
    state TEXT NOT NULL DEFAULT 'new' CHECK (state IN ('new', 'begun', 'finished', 'skipped')),
    -- Goes up with each change of `state` or `labels`.
    version INTEGER NOT NULL DEFAULT 0,
    changed REAL,
    -- JSON: each label's `class`, its `box` in pixels of the square, and whether it is `proposed`.
    labels TEXT NOT NULL DEFAULT '[]',
    -- Float32 numbers that describe its colours and texture, and its place in a varied order.
    looks BLOB NOT NULL,
    turn INTEGER NOT NULL DEFAULT 0
);

CREATE INDEX teach_squares_by_photo ON teach_squares (photo);

-- A model's boxes on a square, down to a low score. They can always be made again.
CREATE TABLE teach_proposals (
    square INTEGER PRIMARY KEY REFERENCES teach_squares ON DELETE CASCADE,
    -- The SHA-256 of the model file.
    model TEXT NOT NULL,
    -- JSON, as `detect` gives them.
    detections TEXT NOT NULL,
    doubt REAL NOT NULL
);

CREATE TABLE teach_trainings (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    project INTEGER NOT NULL REFERENCES teach_projects ON DELETE CASCADE,
    -- The run's folder. The labels that it was given lie beside it.
    folder TEXT NOT NULL,
    -- JSON: what the page asked for.
    request TEXT NOT NULL,
    -- JSON: each square that it was given, with its picture's path and its labels at the time.
    lessons TEXT NOT NULL DEFAULT '[]',
    -- The name of the model that it is compared with.
    previous TEXT,
    -- One that is `running` when the server starts is taken up again.
    status TEXT NOT NULL CHECK (status IN ('running', 'done', 'stopped', 'failed')),
    -- JSON of a message: why it failed.
    cause TEXT,
    -- JSON.
    verdict TEXT,
    started REAL NOT NULL
);
