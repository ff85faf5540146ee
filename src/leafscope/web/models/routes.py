"""Models: each one's card, scores and limits."""

from fastapi import APIRouter, Request, Response

from leafscope.inference.model_file import ModelCard
from leafscope.web.rendering import page
from leafscope.web.schemas import Answer
from leafscope.web.station import Here

api, pages = APIRouter(), APIRouter()


class Model(Answer):
    name: str
    card: ModelCard


@pages.get("/models")
def models_page(request: Request, station: Here) -> Response:
    return page(request, "models.html", models=list_models(station))


@api.get("/models")
def list_models(station: Here) -> list[Model]:
    """The first is the default."""
    return [Model(name=name, card=station.models.model(name).card) for name in station.models.names]
