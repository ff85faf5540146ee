"""The API's answers, as OpenAPI describes them."""

from typing import Annotated

import fastapi
from pydantic import BaseModel, ConfigDict, Field

from leafscope.web import tasks

LARGEST_ID = 2**63 - 1
Id = Annotated[int, fastapi.Path(ge=1, le=LARGEST_ID)]
IdQuery = Annotated[int | None, fastapi.Query(ge=1, le=LARGEST_ID)]
Most = Annotated[int, fastapi.Query(ge=1, le=1000, description="How many to give at most.")]
FILE_BODY = {
    "requestBody": {
        "required": True,
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}


class Answer(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class Refusal(Answer):
    detail: str
    code: str = Field(description="The same in every language.")


class Box(Answer):
    name: str = Field(alias="class")
    score: float
    box: tuple[float, float, float, float] = Field(description="x1, y1, x2, y2, in upright pixels.")


class Detected(Answer):
    image: str
    width: int
    height: int
    detections: list[Box]
    simulated: bool = False


class Tried(Detected):
    names: list[str]
    titles: list[str] = Field(description="The names, in the language of the request.")
    weakness: str | None = Field(description="Why the model's counts are not to be trusted.")
    confidence: float = Field(description="The model's own. The boxes go lower.")


class Progress(Answer):
    id: str
    state: tasks.State
    done: int
    total: int | None
    trouble: str | None


class Event(Answer):
    model_config = ConfigDict(extra="allow")

    event: str
    run: int
    id: int
