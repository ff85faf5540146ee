"""The records of scouting walks and belt runs."""

import itertools
import sqlite3
from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from starlette.responses import FileResponse

from leafscope.belt.summary import summarise
from leafscope.core.errors import LeafscopeError
from leafscope.records.camera_runs import CameraRun, list_runs, read_run
from leafscope.records.events import read_events
from leafscope.records.store import open_store
from leafscope.web.errors import NotFoundError
from leafscope.web.files.result_files import serve_result
from leafscope.web.rendering import Json
from leafscope.web.schemas import LARGEST_ID, Event, Id, Most, Run, RunDetail
from leafscope.web.scout.scouting import findings_of
from leafscope.web.station import Here

api, pages = APIRouter(), APIRouter()


def find_run(store: sqlite3.Connection, run_id: int) -> CameraRun:
    try:
        return read_run(store, run_id)
    except LeafscopeError as error:
        raise NotFoundError(str(error)) from None


@api.get("/runs")
def runs_of(station: Here, job: Literal["scout", "belt"], most: Most = 100) -> list[Run]:
    """Newest first."""
    with open_store(station.store) as store:
        return [Run.model_validate(run) for run in list_runs(store, job)[:most]]


@api.get("/runs/{run_id}")
def run_summary(station: Here, run_id: Id, since: datetime | None = None) -> RunDetail:
    """`since` applies to a belt."""
    with open_store(station.store) as store:
        run = find_run(store, run_id)
        if run.job == "belt":
            summary = summarise(store, run.id, station.shifts, _unix(since)).as_record()
        else:
            summary = findings_of(store, run)
    return RunDetail(run=Run.model_validate(run), summary=summary)


@api.get("/runs/{run_id}/events", response_model=list[Event])
def run_events(
    station: Here,
    run_id: Id,
    kind: str | None = None,
    after: Annotated[int, Query(ge=0, le=LARGEST_ID, description="The last id seen.")] = 0,
    most: Most = 100,
) -> Response:
    """Oldest first, with the keys of `events.jsonl`."""
    with open_store(station.store) as store:
        events = read_events(store, find_run(store, run_id).id, kind, after=after)
        return Json(list(itertools.islice(events, most)))


@api.get("/runs/{run_id}/files/{name:path}", response_class=FileResponse)
def run_file(station: Here, run_id: Id, name: str) -> FileResponse:
    """report.html, one of the run's CSV files, or a bunch's `snapshot`."""
    with open_store(station.store) as store:
        return serve_result(find_run(store, run_id).folder, name)


def _unix(moment: datetime | None) -> float | None:
    try:
        return moment.timestamp() if moment else None
    except (ValueError, OverflowError) as error:
        raise LeafscopeError(f"since: {error}") from error
