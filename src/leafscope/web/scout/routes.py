"""Scouting: the live view, and past walks."""

from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from leafscope.records.camera_runs import list_runs
from leafscope.records.events import read_events, read_gaps
from leafscope.records.store import open_store
from leafscope.web.errors import NotFoundError
from leafscope.web.files.result_files import downloads_in
from leafscope.web.rendering import page
from leafscope.web.routes.runs import find_run
from leafscope.web.schemas import Id, Progress
from leafscope.web.scout.scouting import VIDEO_SUFFIXES, findings_of, open_recording
from leafscope.web.station import Here, Station

api, pages = APIRouter(), APIRouter()
_MOST_LISTED = 50


class WalkRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    path: str | None = Field(
        default=None, description="A video or folder. Default: the --scout camera."
    )


@pages.get("/scout")
def scout_page(request: Request, station: Here) -> Response:
    recordings = [*station.folders.choices(VIDEO_SUFFIXES), *station.folders.choices()]
    return page(
        request,
        "scout.html",
        scouting=station.scouting if station.scouting.has_model else None,
        recordings=recordings if station.has_folders else [],
        **_past(station),
    )


@pages.get("/scout/now")
async def walk_part(request: Request, station: Here) -> Response:
    return page(
        request,
        "parts/walk.html",
        scouting=station.scouting if station.scouting.has_model else None,
    )


@pages.get("/scout/list")
def walks_part(request: Request, station: Here) -> Response:
    return page(request, "parts/walks.html", **_past(station))


@pages.get("/scout/{run_id}")
def walk_page(request: Request, station: Here, run_id: Id) -> Response:
    with open_store(station.store) as store:
        run = find_run(store, run_id)
        if run.job != "scout":
            raise NotFoundError(f"the records have no walk {run_id}")
        return page(
            request,
            "walk.html",
            run=run,
            findings=findings_of(store, run),
            gaps=read_gaps(store, run.id),
            unreadable=list(read_events(store, run.id, "unreadable")),
            downloads=downloads_in(run.folder),
        )


@api.post("/scout/start", status_code=202)
def start_walk(station: Here, asked: WalkRequest) -> Progress:
    """Cancel the task to end the walk."""
    if not station.scouting.has_model:
        raise NotFoundError("scouting needs a model. Start leafscope with --scout-model MODEL")
    source = open_recording(station.folders, asked.path) if asked.path else None
    return Progress.model_validate(station.scouting.start(source))


@api.get("/scout/picture", response_class=Response)
async def scout_picture(station: Here, after: int | None = None) -> Response:
    """The newest frame as a JPEG, or 204. Give the last X-Frame as `after` to wait for another."""
    walk = station.scouting.walk
    is_on = walk and walk.task.is_running
    return await walk.view.picture_after(after) if walk and is_on else Response(status_code=204)


def _past(station: Station) -> dict[str, Any]:
    with open_store(station.store) as store:
        runs = list_runs(store, "scout")[:_MOST_LISTED]
        return {"walks": [(run, findings_of(store, run)) for run in runs]}
