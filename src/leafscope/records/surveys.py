"""Surveys in the store: each photo's boxes, and each plot's result by day.

`schema/1/surveys.sql` explains the fields.
"""

import sqlite3
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path

import numpy as np

from leafscope.core.detections import Detections
from leafscope.records.store import storable, transaction


@dataclass(frozen=True)
class PhotoRecord:
    name: str
    size: int
    modified_ns: int
    digest: str
    taken: str | None
    latitude: float | None
    longitude: float | None
    area_m2: float | None
    problem: str | None


@dataclass(frozen=True)
class PlotRecord:
    name: str
    flown: str | None
    outline: str | None
    photos: int
    area_m2: float
    density: float
    low: float | None
    high: float | None
    threshold: float
    verdict: str
    advice: str | None
    calibration: float | None


@dataclass(frozen=True)
class PastPlot(PlotRecord):
    model_digest: str
    simulated: bool


def open_survey(
    store: sqlite3.Connection,
    source: Path,
    settings: str,
    *,
    model: str,
    model_digest: str,
    simulated: bool,
) -> int:
    """The id of the survey with this source and these settings, which is made if it is new."""
    key = {"source": storable(source), "settings": settings}
    with transaction(store):
        query = "SELECT id FROM surveys WHERE source = :source AND settings = :settings"
        if known := store.execute(query, key).fetchone():
            return int(known["id"])
        made_by = {"model": model, "model_digest": model_digest, "simulated": simulated}
        return _insert(store, "surveys", {**key, **made_by, "started": time.time()})


def watched_folder(store: sqlite3.Connection, survey_id: int) -> Path | None:
    """Where a watcher last wrote this survey's report."""
    query = "SELECT folder FROM surveys WHERE id = ? AND watched AND folder IS NOT NULL"
    row = store.execute(query, [survey_id]).fetchone()
    return Path(row["folder"]) if row else None


def set_folder(store: sqlite3.Connection, survey_id: int, folder: Path, *, watched: bool) -> None:
    text = storable(folder.resolve())
    with transaction(store):
        store.execute("UPDATE surveys SET folder = NULL WHERE folder = ?", [text])
        query = "UPDATE surveys SET folder = ?, watched = ? WHERE id = ?"
        store.execute(query, [text, watched, survey_id])


def last_photo(store: sqlite3.Connection, survey_id: int) -> tuple[str, str] | None:
    """The name and digest of the photo that was added last."""
    query = "SELECT name, digest FROM survey_photos WHERE survey_id = ? ORDER BY id DESC"
    row = store.execute(query, [survey_id]).fetchone()
    return (row["name"], row["digest"]) if row else None


def known_digest(
    store: sqlite3.Connection, survey_id: int, name: str, size: int, modified_ns: int
) -> str | None:
    """The digest of a file that was counted and has not changed since."""
    row = store.execute(
        "SELECT digest FROM survey_photos "
        "WHERE survey_id = ? AND name = ? AND size = ? AND modified_ns = ?",
        [survey_id, storable(name), size, modified_ns],
    ).fetchone()
    return row["digest"] if row else None


def known_boxes(
    store: sqlite3.Connection, survey_id: int, digest: str, names: Sequence[str]
) -> Detections | None:
    query = "SELECT boxes FROM survey_photos WHERE survey_id = ? AND digest = ?"
    row = store.execute(query, [survey_id, digest]).fetchone()
    if row is None:
        return None
    table = np.frombuffer(row["boxes"], "<f4").reshape(-1, 6)
    return Detections.of(table[:, :4], table[:, 4], table[:, 5], names)


def save_photo(
    store: sqlite3.Connection, survey_id: int, photo: PhotoRecord, found: Detections
) -> None:
    """Add a photo, or replace the one of that name."""
    boxes = np.column_stack([found.boxes, found.scores, found.classes]).astype("<f4").tobytes()
    values = {"survey_id": survey_id, **asdict(photo), "count": len(found), "boxes": boxes}
    _insert(store, "survey_photos", values)


def save_plots(store: sqlite3.Connection, survey_id: int, plots: Iterable[PlotRecord]) -> None:
    """Add results. Each replaces this survey's earlier one for the same plot and day."""
    with transaction(store):
        for plot in plots:
            store.execute(
                "DELETE FROM survey_plots "
                "WHERE survey_id = ? AND name = ? AND date(flown) IS date(?)",
                [survey_id, storable(plot.name), plot.flown],
            )
            values = {"survey_id": survey_id, **asdict(plot), "recorded": time.time()}
            _insert(store, "survey_plots", values)


def past_plots(store: sqlite3.Connection) -> list[PastPlot]:
    """Every result, in the order recorded."""
    columns = ", ".join(field.name for field in fields(PastPlot))
    rows = store.execute(
        f"SELECT {columns} FROM survey_plots JOIN surveys ON surveys.id = survey_id "
        "ORDER BY survey_plots.id"
    )
    return [replace(PastPlot(*row), simulated=bool(row["simulated"])) for row in rows]


def _insert(store: sqlite3.Connection, table: str, values: Mapping[str, object]) -> int:
    marks = ", ".join("?" * len(values))
    cells = [storable(value) if isinstance(value, str) else value for value in values.values()]
    query = f"INSERT OR REPLACE INTO {table} ({', '.join(values)}) VALUES ({marks})"
    return store.execute(query, cells).lastrowid or 0
