"""Surveys: starting one, following it, and the plots' history."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Request, Response
from starlette.responses import FileResponse, HTMLResponse

from leafscope.core.detections import Detections
from leafscope.core.images import SUFFIXES, upright_size
from leafscope.records.events import Record
from leafscope.records.store import open_store
from leafscope.survey.settings import THRESHOLD
from leafscope.survey.whole_files import digest_if_whole
from leafscope.web.errors import NotFoundError
from leafscope.web.files.pictures import thumbnail, whole_picture
from leafscope.web.files.result_files import downloads_in, serve_result
from leafscope.web.language import language_of
from leafscope.web.rendering import Json, page
from leafscope.web.schemas import Id, Most, Progress
from leafscope.web.station import Here, Station
from leafscope.web.survey import plot_map, records, schemas
from leafscope.web.survey.surveying import BOUNDARY_SUFFIXES, SurveyRequest

api, pages = APIRouter(), APIRouter()
_MOST_LISTED = 100
_MOST_PICTURED = 8
_KEPT_BY_BROWSER = {"cache-control": "private, max-age=3600"}


@pages.get("/survey")
def surveys_page(request: Request, station: Here) -> Response:
    return page(
        request,
        "surveys.html",
        **_listing(station),
        models=station.models.names,
        folders=station.folders.choices(),
        has_folders=station.has_folders,
        boundaries=station.folders.choices(BOUNDARY_SUFFIXES),
        calibrations=station.folders.choices([".json"]),
        limits=station.uploads.limits,
        suffixes=sorted(SUFFIXES),
        threshold=THRESHOLD,
    )


@pages.get("/survey/list")
def surveys_part(request: Request, station: Here) -> Response:
    return page(request, "parts/surveys.html", **_listing(station))


@pages.get("/survey/{survey_id}")
def survey_page(request: Request, station: Here, survey_id: Id) -> Response:
    return page(request, "survey.html", **_progress(station, survey_id))


@pages.get("/survey/{survey_id}/progress")
async def survey_part(request: Request, station: Here, survey_id: Id) -> Response:
    def make() -> bytes:
        return bytes(page(request, "parts/survey.html", **_progress(station, survey_id)).body)

    key = "survey", survey_id, language_of(request)
    return HTMLResponse(await station.answers.get(key, 0.7, make))


@pages.get("/survey/{survey_id}/photos/{photo_id}")
def photo_page(request: Request, station: Here, survey_id: Id, photo_id: Id) -> Response:
    survey, photo, found, file = _photo(station, survey_id, photo_id)
    width, height = upright_size(file)
    result = {"width": width, "height": height, "detections": found.as_records()}
    return page(request, "survey_photo.html", survey=survey, photo=photo, result=result)


@pages.get("/survey/{survey_id}/photos/{photo_id}/picture")
async def picture(station: Here, survey_id: Id, photo_id: Id, small: bool = False) -> Response:
    def work() -> bytes:
        *_, found, file = _photo(station, survey_id, photo_id)
        return thumbnail(file, found) if small else whole_picture(file)

    jpeg = await station.picturing.run(work)
    return Response(jpeg, headers=_KEPT_BY_BROWSER, media_type="image/jpeg")


@api.post("/surveys", status_code=202)
def start_survey(station: Here, asked: SurveyRequest) -> schemas.StartedSurvey:
    survey_id, task = station.surveying.start(asked)
    return schemas.StartedSurvey(id=survey_id, task=Progress.model_validate(task))


@api.get("/surveys")
def list_surveys(station: Here, most: Most = 100) -> list[schemas.Survey]:
    """Newest first."""
    with open_store(station.store) as store:
        return [schemas.Survey(**asdict(each)) for each in records.list_surveys(store, most)]


@api.get("/surveys/{survey_id}", response_model=schemas.SurveyDetail)
def read_survey(station: Here, survey_id: Id) -> Response:
    # The task first: if it is done, the result that is read next is its own.
    task = station.tasks.of("survey", survey_id)
    progress = Progress.model_validate(task).model_dump() if task else None
    with open_store(station.store) as store:
        survey = records.read_survey(store, survey_id)
        counted = records.read_photos(store, survey_id)
    facts = schemas.Survey(**asdict(survey)).model_dump(mode="json")
    result = records.read_result(survey)
    return Json({"survey": facts, "task": progress, "counted": counted, "result": result})


@api.get("/surveys/{survey_id}/files/{name}", response_class=FileResponse)
def survey_file(station: Here, survey_id: Id, name: str) -> FileResponse:
    """report.html, or plots or photos as .csv or .geojson."""
    with open_store(station.store) as store:
        return serve_result(records.read_survey(store, survey_id).folder, name)


def _listing(station: Station) -> dict[str, Any]:
    with open_store(station.store) as store:
        surveys = records.list_surveys(store, _MOST_LISTED)
    return {"surveys": surveys, "task_of": partial(station.tasks.of, "survey")}


def _progress(station: Station, survey_id: int) -> dict[str, Any]:
    with open_store(station.store) as store:
        survey = records.read_survey(store, survey_id)
        photos = records.read_photos(store, survey_id)
    task, result = station.tasks.of("survey", survey_id), records.read_result(survey)
    plots, footprints = (records.read_features(survey, kind) for kind in ("plots", "photos"))
    shown = {photo["id"] for photo in photos[:_MOST_PICTURED] if _is_shown(station, survey, photo)}
    return {
        "survey": survey,
        "photos": photos,
        "can_open": station.folders.hold(Path(survey.source)),
        "latest": photos[:_MOST_PICTURED],
        "pictured": shown,
        "task": task,
        "result": result,
        "map": plot_map.lay_out(plots, footprints, result["threshold"]) if result else None,
        "downloads": downloads_in(survey.folder),
    }


def _is_shown(station: Station, survey: records.PastSurvey, photo: Record) -> bool:
    file = Path(survey.source, photo["name"])
    return station.folders.hold(file) and file.is_file()


def _photo(
    station: Station, survey_id: int, photo_id: int
) -> tuple[records.PastSurvey, Record, Detections, Path]:
    with open_store(station.store) as store:
        survey = records.read_survey(store, survey_id)
        photo, found = records.read_photo(store, survey_id, photo_id)
    file = station.folders.allowed(str(Path(survey.source, photo["name"])))
    # A drone starts its numbering again on each card.
    if digest_if_whole(file) != photo["digest"]:
        raise NotFoundError("this photo has been replaced since it was counted")
    return survey, photo, found, file
