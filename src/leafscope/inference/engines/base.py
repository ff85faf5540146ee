"""What a detector needs of an engine."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

from leafscope.core.arrays import Floats, Pixels
from leafscope.core.errors import LeafscopeError
from leafscope.core.messages import Message

Runner = Callable[[Pixels], Sequence[Floats]]
"""Runs one batch (uint8, batch × height × width × 3), on one thread at a time.

Its outputs hold until it is called again.
"""

PIXELS_BEFORE_COMPILING = 30_000_000
"""After this many in tiles of one shape, an engine may stop to compile for that shape."""


class Engine(Protocol):
    name: str
    streams: int
    """How many runners are worth keeping busy at once."""
    batch: int
    """How many tiles are worth passing in one call."""
    takes_any_shape: bool
    """False where each new height and width is costly to prepare."""

    def runner(self, *, alone: bool) -> Runner:
        """A new runner: `alone` with the whole device, or else as one of `streams`."""


class FileEngine(Engine, Protocol):
    """An engine that has opened an ONNX file."""

    metadata: dict[str, str]
    input_shape: tuple[int | None, ...]
    """As the graph declares it, with None for a free side."""


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def cpu_streams() -> int:
    # Beyond this, each further stream costs more memory than it saves time.
    return min(usable_cores(), 8)


def not_a_model(path: Path) -> LeafscopeError:
    return LeafscopeError(Message("inference.not-onnx", file=path))
