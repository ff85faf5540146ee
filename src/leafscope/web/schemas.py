"""The API's answers, as OpenAPI describes them."""

from pathlib import Path
from typing import Annotated, Any

import fastapi
from pydantic import BaseModel, ConfigDict, Field

from leafscope.inference.model_file import ModelCard
from leafscope.web import belt_board, tasks

LARGEST_ID = 2**63 - 1
Id = Annotated[int, fastapi.Path(ge=1, le=LARGEST_ID)]
Most = Annotated[int, fastapi.Query(ge=1, le=1000, description="How many to give at most.")]
FILE_BODY = {
    "requestBody": {
        "required": True,
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}


class _Answer(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class Problem(_Answer):
    detail: str


class Health(_Answer):
    status: str = Field(description="`ok`, or `degraded` while the belt's camera or job is down.")


class Box(_Answer):
    name: str = Field(alias="class")
    score: float
    box: tuple[float, float, float, float] = Field(description="x1, y1, x2, y2, in upright pixels.")


class Detected(_Answer):
    image: str
    width: int
    height: int
    detections: list[Box]
    simulated: bool = False


class Tried(Detected):
    names: list[str]
    confidence: float = Field(description="The model's own. The boxes go lower.")


class Model(_Answer):
    name: str
    card: ModelCard


class NewUpload(_Answer):
    id: str


class UploadedFile(_Answer):
    name: str = Field(description="With a number added if the name was taken.")


class Progress(_Answer):
    id: str
    state: tasks.State
    done: int
    total: int | None
    trouble: str | None


class StartedSurvey(_Answer):
    id: int
    task: Progress


class Survey(_Answer):
    id: int
    source: str
    model: str
    simulated: bool
    started: float = Field(description="Unix time.")
    folder: Path | None
    photos: int
    shoots: int
    flown: str | None


class SurveyDetail(_Answer):
    survey: Survey
    task: Progress | None = Field(description="If this server started it.")
    counted: list[dict[str, Any]] = Field(description="Its photos, the latest first.")
    result: dict[str, Any] | None = Field(description="As `survey run --json` prints it.")


class Run(_Answer):
    id: int
    job: str
    source: str
    source_kind: str
    model: str | None
    simulated: bool
    started: float = Field(description="Unix time.")
    finished: float | None
    frames: int


class RunDetail(_Answer):
    run: Run
    summary: dict[str, Any] = Field(description="As `scout` or `belt report` prints it.")


class Event(_Answer):
    model_config = ConfigDict(extra="allow")

    event: str
    run: int
    id: int


class Line(_Answer):
    state: belt_board.State
    run: int | None
    limit: int
    frames: int
    fps: float
    bunch: Event | None = Field(description="The latest, if it is at most two minutes old.")
    trouble: str | None
