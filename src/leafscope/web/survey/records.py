"""Surveys as the store and their result files have them, whoever started them."""

import json
import sqlite3
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from leafscope.core.detections import Detections
from leafscope.core.errors import LeafscopeError
from leafscope.records.events import Record
from leafscope.records.surveys import known_boxes
from leafscope.survey.output.report import RESULT
from leafscope.web.errors import NotFoundError
from leafscope.web.files.result_files import own_file

_SURVEYS = """
    SELECT id, source, model, simulated, started, folder,
        (SELECT count(*) FROM survey_photos WHERE survey_id = surveys.id) AS photos,
        (SELECT total(count) FROM survey_photos WHERE survey_id = surveys.id) AS shoots,
        (SELECT max(taken) FROM survey_photos WHERE survey_id = surveys.id) AS flown
    FROM surveys"""
_PHOTOS = """
    SELECT id, name, count, area_m2, latitude, longitude, taken, problem, digest
    FROM survey_photos WHERE survey_id = ?"""


@dataclass(frozen=True)
class PastSurvey:
    id: int
    source: str
    model: str
    simulated: bool
    started: float
    folder: Path | None
    photos: int
    shoots: int
    flown: str | None


def list_surveys(store: sqlite3.Connection, most: int) -> list[PastSurvey]:
    rows = store.execute(f"{_SURVEYS} ORDER BY id DESC LIMIT ?", [most])
    return [_as_survey(row) for row in rows]


def read_survey(store: sqlite3.Connection, survey_id: int) -> PastSurvey:
    if row := store.execute(f"{_SURVEYS} WHERE id = ?", [survey_id]).fetchone():
        return _as_survey(row)
    raise NotFoundError(f"the records have no survey {survey_id}")


def read_photos(store: sqlite3.Connection, survey_id: int) -> list[Record]:
    """The last one counted comes first."""
    return [dict(row) for row in store.execute(f"{_PHOTOS} ORDER BY id DESC", [survey_id])]


def read_photo(
    store: sqlite3.Connection, survey_id: int, photo_id: int
) -> tuple[Record, Detections]:
    """The store keeps no class names, and a survey counts every box as a shoot."""
    row = store.execute(f"{_PHOTOS} AND id = ?", [survey_id, photo_id]).fetchone()
    found = known_boxes(store, survey_id, row["digest"], ()) if row else None
    if found is None:
        raise NotFoundError("this survey has no such photo")
    return dict(row), Detections.of(found.boxes, found.scores, found.classes * 0, ["shoot"])


def read_result(survey: PastSurvey) -> Record | None:
    """What `survey run --json` prints, as of its latest report."""
    return _read(survey, RESULT)


def read_features(survey: PastSurvey, kind: str) -> list[Record]:
    collection = _read(survey, f"{kind}.geojson")
    return [each for each in collection["features"] if each["geometry"]] if collection else []


def _read(survey: PastSurvey, name: str) -> Record | None:
    file = own_file(survey.folder, name)
    try:
        content: Record | None = json.loads(file.read_bytes()) if file else None
    except ValueError as error:
        raise LeafscopeError(f"{file} is damaged. Run the survey again") from error
    return content


def _as_survey(row: sqlite3.Row) -> PastSurvey:
    typed: dict[str, Any] = {
        "folder": Path(row["folder"]) if row["folder"] else None,
        "simulated": bool(row["simulated"]),
        "shoots": int(row["shoots"]),
    }
    return PastSurvey(**{**row, **typed})
