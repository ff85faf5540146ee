"""The front door, health, and tasks' progress."""

from fastapi import APIRouter
from starlette.responses import RedirectResponse

from leafscope.web.belt_board import line_state
from leafscope.web.schemas import Health, Progress
from leafscope.web.station import Here

api, pages = APIRouter(), APIRouter()


@pages.get("/")
async def front(station: Here) -> RedirectResponse:
    return RedirectResponse("/belt" if station.line else "/photos")


@api.get("/health")
async def health(station: Here) -> Health:
    """Needs no token, and so tells no details."""
    is_down = station.line and line_state(station.line) in ("camera_lost", "failed")
    return Health(status="degraded" if is_down else "ok")


@api.get("/tasks/{task_id}")
async def progress(station: Here, task_id: str) -> Progress:
    return Progress.model_validate(station.tasks.find(task_id))


@api.post("/tasks/{task_id}/cancel")
async def cancel(station: Here, task_id: str) -> Progress:
    """Stop a survey, a walk, the belt or a download, once the photo in hand is done."""
    task = station.tasks.find(task_id)
    task.cancel()
    return Progress.model_validate(task)
