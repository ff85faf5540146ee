"""What a detector needs of an engine."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

from leafscope.core.arrays import Floats, Pixels
from leafscope.core.errors import LeafscopeError

Runner = Callable[[Pixels], Sequence[Floats]]
"""Runs one batch, on one thread at a time. Its outputs hold until it is called again."""


class Engine(Protocol):
    name: str
    streams: int
    """How many runners are worth keeping busy at once."""
    batch: int
    """How many tiles are worth passing in one call."""

    def runner(self, *, alone: bool) -> Runner:
        """A new runner: `alone` with the whole device, or else as one of `streams`."""


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def cpu_streams() -> int:
    # Beyond this, each further stream costs more memory than it saves time.
    return min(usable_cores(), 8)


def not_a_model(path: Path) -> LeafscopeError:
    return LeafscopeError(f"{path} is not an ONNX model, or is cut off")
