"""Fitting the stages of a training to the clock and to the cores."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

import torch

from leafscope.inference.engines.base import usable_cores
from leafscope.training.listener import Listener

Item = TypeVar("Item")
Result = TypeVar("Result")
_MOST_WORKERS = 4


@dataclass(frozen=True)
class Stage:
    """It ends when its work is done, or at its deadline."""

    listener: Listener
    progress: tuple[float, float]
    """The run's, at the stage's start and end."""
    began: float
    seconds: float

    def share_done(self, by_work: float) -> float:
        share = min(1.0, max(by_work, (time.monotonic() - self.began) / self.seconds))
        self.listener.advance(self.progress[0] + share * (self.progress[1] - self.progress[0]))
        return share

    def turn(self, index: int, turns: int) -> "Stage":
        """One of its equal parts, beginning now."""
        start, step = self.progress[0], (self.progress[1] - self.progress[0]) / turns
        now = time.monotonic()
        seconds = max(1e-3, (self.began + self.seconds - now) / (turns - index))
        return Stage(
            self.listener, (start + index * step, start + (index + 1) * step), now, seconds
        )


class Schedule:
    """Gives each stage its weight's share of the time left, so that none is wasted."""

    def __init__(self, listener: Listener, deadline: float, weights: Mapping[str, float]) -> None:
        self._deadline = deadline
        self._listener, self._left, self._total = listener, dict(weights), sum(weights.values())

    @property
    def seconds_left(self) -> float:
        return max(1e-3, self._deadline - time.monotonic())

    @property
    def progress(self) -> float:
        """At the end of the stages that have begun."""
        return 1 - sum(self._left.values()) / self._total

    def keep_back(self, seconds: float) -> None:
        """For work after the last stage. Training keeps at least half of the time."""
        self._deadline -= min(seconds, self.seconds_left / 2)

    def begin(self, name: str) -> Stage:
        start, seconds = self.progress, self.seconds_left / sum(self._left.values())
        seconds *= self._left.pop(name)
        return Stage(self._listener, (start, self.progress), time.monotonic(), seconds)


def workers() -> int:
    return min(usable_cores(), _MOST_WORKERS)


def side_by_side(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """A thread for each item. These steps are too small for PyTorch to spread one over cores."""
    with (
        _threads_each(max(1, usable_cores() // len(items))),
        ThreadPoolExecutor(len(items)) as pool,
    ):
        return list(pool.map(work, items))


def in_turns(items: Sequence[Item], stage: Stage) -> Iterator[tuple[Sequence[Item], Stage]]:
    turns = math.ceil(len(items) / workers())
    for index in range(turns):
        yield items[index * workers() : (index + 1) * workers()], stage.turn(index, turns)


@contextmanager
def _threads_each(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(min(count, before))
    try:
        yield
    finally:
        torch.set_num_threads(before)
