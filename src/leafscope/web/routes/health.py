"""The front door, and whether all is well."""

from fastapi import APIRouter
from pydantic import Field
from starlette.responses import RedirectResponse

from leafscope.web.belt.board import line_state
from leafscope.web.schemas import Answer
from leafscope.web.station import Here

api, pages = APIRouter(), APIRouter()


class Health(Answer):
    status: str = Field(description="`ok`, or `degraded` while the belt's camera or job is down.")


@pages.get("/")
async def front(station: Here) -> RedirectResponse:
    return RedirectResponse("/belt" if station.line else "/photos")


@api.get("/health")
async def health(station: Here) -> Health:
    """Needs no token, and so tells no details."""
    is_down = station.line and line_state(station.line) in ("camera_lost", "failed")
    return Health(status="degraded" if is_down else "ok")
