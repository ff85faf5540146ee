"""The plots' history, and the picking plan."""

from typing import Any

from fastapi import APIRouter, Request, Response

from leafscope.records.store import open_store
from leafscope.survey.picking.history import read_history
from leafscope.web.rendering import page
from leafscope.web.station import Here

api, pages = APIRouter(), APIRouter()


@pages.get("/survey/history")
def history_page(request: Request, station: Here) -> Response:
    with open_store(station.store) as store:
        return page(request, "history.html", histories=read_history(store))


@api.get("/history")
def plot_history(station: Here) -> dict[str, Any]:
    """As `survey history --json` prints it."""
    with open_store(station.store) as store:
        return {"plots": [history.as_json() for history in read_history(store)]}
