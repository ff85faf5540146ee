"""How a training tells of itself, and hears that it should stop."""

from dataclasses import dataclass
from typing import Protocol

from leafscope.core.messages import Message


class Stopped(Exception):
    """The user ended the training before its time."""


class Listener(Protocol):
    def note(self, message: Message) -> None:
        """Something that the user should know of this run."""

    def begin(self, stage: Message) -> None:
        """What it is doing now."""

    def advance(self, progress: float) -> None:
        """How much of the run is done, from 0 to 1. Raises `Stopped` once it should stop."""


@dataclass(frozen=True)
class Part:
    """Passes on the progress of work that fills a run from `start` to `end`."""

    whole: Listener
    start: float
    end: float

    def note(self, message: Message) -> None:
        self.whole.note(message)

    def begin(self, stage: Message) -> None:
        self.whole.begin(stage)

    def advance(self, progress: float) -> None:
        self.whole.advance(self.start + progress * (self.end - self.start))
