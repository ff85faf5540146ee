-- The model that the page has chosen for a job. Each is a bundled model's name, or a file.
CREATE TABLE model_choices (
    -- survey, scout or belt.
    job TEXT PRIMARY KEY,
    model TEXT NOT NULL,
    -- What "go back" goes back to.
    previous TEXT,
    -- What the server was started with at the time. Starting it with another ends the choice.
    given TEXT
);
