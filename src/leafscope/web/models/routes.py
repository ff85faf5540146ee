"""Models: each one's card, scores and limits."""

from fastapi import APIRouter, Request, Response

from leafscope.inference.model_file import ModelCard
from leafscope.web.models.choices import USERS, User
from leafscope.web.rendering import page
from leafscope.web.schemas import Answer
from leafscope.web.station import Here

api, pages = APIRouter(), APIRouter()


class Model(Answer):
    name: str
    card: ModelCard


class Use(Answer):
    job: User
    model: str | None
    previous: str | None


class Wanted(Answer):
    model: str


@pages.get("/models")
def models_page(request: Request, station: Here) -> Response:
    return page(request, "models.html", models=list_models(station))


@api.get("/models")
def list_models(station: Here) -> list[Model]:
    """The first is the default."""
    return [Model(name=name, card=station.models.card(name)) for name in station.models.names]


@api.get("/models/uses")
def list_uses(station: Here) -> list[Use]:
    """The model that each job uses, and the one that it used before."""
    models = station.models
    return [
        Use(job=job, model=models.in_use(job), previous=models.used_before(job)) for job in USERS
    ]


@api.put("/models/uses/{job}")
def use_model(job: User, wanted: Wanted, station: Here) -> list[Use]:
    """The choice takes effect at once, and outlasts a restart."""
    station.models.use(job, wanted.model)
    return list_uses(station)


@api.post("/models/uses/{job}/back")
def go_back(job: User, station: Here) -> list[Use]:
    station.models.go_back(job)
    return list_uses(station)
