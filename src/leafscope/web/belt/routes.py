"""The belt: the live view, the verdict, the shift and the limit."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field
from starlette.responses import HTMLResponse

from leafscope.records.camera_runs import list_runs
from leafscope.records.store import open_store
from leafscope.web.belt.board import read_board, read_shift, shown_run
from leafscope.web.belt.line import BeltLine
from leafscope.web.belt.schemas import Line
from leafscope.web.errors import NotFoundError
from leafscope.web.files.result_files import downloads_in
from leafscope.web.language import language_of
from leafscope.web.rendering import page
from leafscope.web.schemas import LARGEST_ID, Event, Progress
from leafscope.web.station import Here, Station

api, pages = APIRouter(), APIRouter()
RunQuery = Annotated[int | None, Query(ge=1, le=LARGEST_ID)]
_MOST_LISTED = 50


class NewLimit(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    limit: int = Field(ge=1, le=999, description="This many stems, or more, is unqualified.")


@pages.get("/belt")
def belt_page(request: Request, station: Here, run: RunQuery = None) -> Response:
    with open_store(station.store) as store:
        runs = list_runs(store, "belt")[:_MOST_LISTED]
    values = _board(station, run) | _shift(station, run)
    return page(request, "belt.html", **values, runs=runs, asked=run)


@pages.get("/belt/{part}")
async def belt_part(
    request: Request, station: Here, part: Literal["board", "shift"], run: RunQuery = None
) -> Response:
    read: Callable[[Station, int | None], dict[str, Any]]
    read, seconds = (_board, 0.25) if part == "board" else (_shift, 1.5)

    def make() -> bytes:
        return bytes(page(request, f"parts/{part}.html", **read(station, run)).body)

    return HTMLResponse(await station.answers.get((part, run, language_of(request)), seconds, make))


@api.get("/belt")
def line_status(station: Here) -> Line:
    """Of the belt that this server was started with."""
    job, board = _line(station).job, _board(station, None)["board"]
    return Line(
        state=board.state,
        run=job.run_id,
        limit=job.limit,
        frames=job.monitor.frames,
        fps=round(job.monitor.fps, 2) if board.state == "watching" else 0,
        bunch=board.bunch and Event(**board.bunch),
        trouble=board.trouble,
    )


@api.put("/belt/limit")
def set_limit(station: Here, asked: NewLimit) -> NewLimit:
    """It judges every bunch from now on, after a restart too."""
    _line(station).set_limit(asked.limit)
    return asked


@api.post("/belt/start", status_code=202)
def start_belt(station: Here) -> Progress:
    return Progress.model_validate(_line(station).start())


@api.post("/belt/stop", status_code=204)
def stop_belt(station: Here) -> None:
    if task := _line(station).task:
        task.cancel()


@api.get("/belt/picture", response_class=Response)
async def belt_picture(station: Here, after: int | None = None) -> Response:
    """The newest frame as a JPEG, or 204. Give the last X-Frame as `after` to wait for another."""
    line = station.line
    is_on = line and line.task and line.task.is_running
    return await line.view.picture_after(after) if line and is_on else Response(status_code=204)


def _line(station: Station) -> BeltLine:
    if station.line is None:
        raise NotFoundError("there is no belt. Start leafscope with --belt SOURCE --belt-model M")
    return station.line


def _board(station: Station, asked: int | None) -> dict[str, Any]:
    with open_store(station.store) as store:
        run, line = shown_run(store, station.line, asked)
        return {"run": run, "line": line, "board": read_board(store, run, line)}


def _shift(station: Station, asked: int | None) -> dict[str, Any]:
    with open_store(station.store) as store:
        run, line = shown_run(store, station.line, asked)
        shift = read_shift(store, run, station.shifts) if run else None
    # A line's report is written when it stops, so until then it is out of date.
    downloads = downloads_in(run.folder) if run and run.finished else []
    return {"run": run, "line": line, "shift": shift, "downloads": downloads}
