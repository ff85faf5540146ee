"""What a survey, a walk, a belt and a training have in common while they work."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Generic, TypeVar

from leafscope.core.messages import Message

Result = TypeVar("Result")


class Job(ABC, Generic[Result]):
    """`run` blocks. Other threads may call `stop`, and read the attributes.

    A job's `work` records itself through `life_cycle.running`, and then sets `run_id`.
    """

    def __init__(self, total: int | None = None) -> None:
        self.run_id: int | None = None
        self.done = 0
        self.total = total
        """None for work that goes on until it is stopped."""
        self.waiting_for: Message | None = None
        """What holds it up for now, such as a folder that has vanished."""
        self.stopping = threading.Event()
        self._on_progress: Callable[[int], object] = lambda done: None

    def run(
        self, on_progress: Callable[[int], object] = lambda done: None, seconds: float | None = None
    ) -> Result:
        """With `seconds`, it is stopped after that long."""
        self._on_progress = on_progress
        timer = threading.Timer(seconds or 0, self.stop)
        if seconds is not None:
            timer.start()
        try:
            return self.work()
        finally:
            timer.cancel()

    def stop(self) -> None:
        self.stopping.set()

    def advance_to(self, done: int) -> None:
        self.done = done
        self._on_progress(done)

    @abstractmethod
    def work(self) -> Result: ...
