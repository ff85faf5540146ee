"""The API's answers about the belt."""

from pydantic import Field

from leafscope.web.belt import board as belt_board
from leafscope.web.schemas import Answer, Event


class Line(Answer):
    state: belt_board.State
    run: int | None
    limit: int
    frames: int
    fps: float
    bunch: Event | None = Field(description="The latest, if it is at most two minutes old.")
    trouble: str | None
