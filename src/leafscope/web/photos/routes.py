"""Detection on photos that are sent in: one at a time for programs, in batches for the page."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from starlette.responses import FileResponse

from leafscope.core.errors import LeafscopeError
from leafscope.core.images import SUFFIXES
from leafscope.inference.results import as_record
from leafscope.web.errors import NotFoundError
from leafscope.web.files.pictures import whole_picture
from leafscope.web.photos import trials
from leafscope.web.rendering import page
from leafscope.web.schemas import FILE_BODY, Detected, NewUpload, Progress, Tried, UploadedFile
from leafscope.web.station import Here

api, pages = APIRouter(), APIRouter()


@pages.get("/photos")
async def photos_page(request: Request, station: Here) -> Response:
    return page(
        request,
        "photos.html",
        models=station.models.names,
        limits=station.uploads.limits,
        suffixes=sorted(SUFFIXES),
        lowest=trials.LOWEST_CONFIDENCE,
    )


@api.post("/detect", response_model=Detected, openapi_extra=FILE_BODY)
async def detect(
    request: Request,
    station: Here,
    model: str | None = None,
    confidence: Annotated[float | None, Query(ge=0.001, le=1)] = None,
    name: str = "photo",
) -> dict[str, Any]:
    """The body is one photo, which is not kept. The answer is a line of `detect --json`."""
    upload = station.uploads.begin()
    try:
        file = await station.uploads.receive(upload, name, request)

        def work() -> dict[str, Any]:
            detector = station.models.shared_detector(model, confidence)
            return as_record(trials.detect_file(detector, file), detector.card)

        return await station.detecting.run(work)
    finally:
        station.uploads.discard(upload)


@api.post("/uploads", status_code=201)
async def begin_upload(station: Here) -> NewUpload:
    """It is deleted after a day without use, unless a survey keeps it."""
    return NewUpload(id=station.uploads.begin().id)


@api.delete("/uploads/{upload_id}", status_code=204)
def discard_upload(station: Here, upload_id: str) -> None:
    station.uploads.discard(station.uploads.find(upload_id))


@api.post("/uploads/{upload_id}/files", status_code=201, openapi_extra=FILE_BODY)
async def add_file(request: Request, station: Here, upload_id: str, name: str) -> UploadedFile:
    file = await station.uploads.receive(station.uploads.find(upload_id), name, request)
    return UploadedFile(name=file.name)


@api.post("/uploads/{upload_id}/detections", response_model=Tried)
async def try_photo(station: Here, upload_id: str, name: str, model: str) -> dict[str, Any]:
    upload = station.uploads.find(upload_id)
    work = partial(trials.try_photo, station.models, upload, name, model)
    return await station.detecting.run(work)


@api.get("/uploads/{upload_id}/picture", response_class=Response)
async def uploaded_picture(station: Here, upload_id: str, name: str) -> Response:
    """As an upright JPEG."""
    upload = station.uploads.find(upload_id)
    work = partial(whole_picture, upload.file(name))
    try:
        return Response(await station.picturing.run(work), media_type="image/jpeg")
    except LeafscopeError as error:
        raise upload.explain(error) from None


@api.post("/uploads/{upload_id}/results", status_code=202)
def pack_results(
    station: Here, upload_id: str, model: str, confidence: Annotated[float, Query(gt=0, le=1)]
) -> Progress:
    """Start to write the ZIP file of results."""
    upload, card = station.uploads.find(upload_id), station.models.model(model).card
    names = trials.tried_with(upload, model)
    work = partial(trials.pack_results, upload, names, model, card, confidence)
    return Progress.model_validate(station.tasks.start("packing", upload_id, work, len(names)))


@api.get("/uploads/{upload_id}/results", response_class=FileResponse)
def download_results(station: Here, upload_id: str) -> FileResponse:
    archive = station.uploads.find(upload_id).folder / trials.ARCHIVE
    if not archive.exists():
        raise NotFoundError("the results have not been packed yet")
    return FileResponse(archive, filename="leafscope-results.zip")
