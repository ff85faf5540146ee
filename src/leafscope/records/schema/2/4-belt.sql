CREATE INDEX camera_events_by_run ON camera_events (run_id);

CREATE INDEX camera_events_by_clock ON camera_events (run_id, kind, clock);

-- A belt's verdicts by quarter of an hour, so that no total has to read a year of events.
CREATE TABLE belt_quarters (
    run_id INTEGER NOT NULL REFERENCES camera_runs ON DELETE CASCADE,
    -- The Unix time of its start, divided by 900.
    quarter INTEGER NOT NULL,
    qualified INTEGER NOT NULL,
    unqualified INTEGER NOT NULL,
    undetermined INTEGER NOT NULL,
    PRIMARY KEY (run_id, quarter)
) WITHOUT ROWID;

INSERT INTO belt_quarters
SELECT run_id, quarter, sum(verdict IS 'qualified'), sum(verdict IS 'unqualified'), sum(verdict IS 'undetermined')
FROM (
    SELECT run_id, CAST(clock / 900 AS INTEGER) AS quarter, json_extract(body, '$.verdict') AS verdict
    FROM camera_events WHERE kind = 'bunch' AND clock IS NOT NULL
)
GROUP BY run_id, quarter;

CREATE TRIGGER bunches_are_counted AFTER INSERT ON camera_events
WHEN NEW.kind = 'bunch' AND NEW.clock IS NOT NULL
BEGIN
    INSERT INTO belt_quarters
    SELECT NEW.run_id, CAST(NEW.clock / 900 AS INTEGER),
        verdict IS 'qualified', verdict IS 'unqualified', verdict IS 'undetermined'
    FROM (SELECT json_extract(NEW.body, '$.verdict') AS verdict) WHERE true
    ON CONFLICT (run_id, quarter) DO UPDATE SET
        qualified = qualified + excluded.qualified,
        unqualified = unqualified + excluded.unqualified,
        undetermined = undetermined + excluded.undetermined; END;

CREATE TRIGGER deleted_bunches_are_not AFTER DELETE ON camera_events
WHEN OLD.kind = 'bunch' AND OLD.clock IS NOT NULL
BEGIN
    UPDATE belt_quarters SET
        qualified = qualified - (json_extract(OLD.body, '$.verdict') IS 'qualified'),
        unqualified = unqualified - (json_extract(OLD.body, '$.verdict') IS 'unqualified'),
        undetermined = undetermined - (json_extract(OLD.body, '$.verdict') IS 'undetermined')
    WHERE run_id = OLD.run_id AND quarter = CAST(OLD.clock / 900 AS INTEGER); END;
