"""The API's answers about surveys."""

from pathlib import Path
from typing import Any

from pydantic import Field

from leafscope.web.schemas import Answer, Progress


class StartedSurvey(Answer):
    id: int
    task: Progress


class Survey(Answer):
    id: int
    source: str
    model: str
    simulated: bool
    started: float = Field(description="Unix time.")
    folder: Path | None
    photos: int
    shoots: int
    flown: str | None


class SurveyDetail(Answer):
    survey: Survey
    task: Progress | None = Field(description="If this server started it.")
    counted: list[dict[str, Any]] = Field(description="Its photos, the latest first.")
    result: dict[str, Any] | None = Field(description="As `survey run --json` prints it.")
