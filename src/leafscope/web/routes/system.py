"""Tasks' progress."""

from fastapi import APIRouter

from leafscope.web.schemas import Progress
from leafscope.web.station import Here

api, pages = APIRouter(), APIRouter()


@api.get("/tasks/{task_id}")
async def progress(station: Here, task_id: str) -> Progress:
    return Progress.model_validate(station.tasks.find(task_id))


@api.post("/tasks/{task_id}/cancel")
async def cancel(station: Here, task_id: str) -> Progress:
    """Stop a survey, a walk, the belt or a download, once the photo in hand is done."""
    task = station.tasks.find(task_id)
    task.cancel()
    return Progress.model_validate(task)
