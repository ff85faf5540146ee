"""Printing so that no terminal or pipe can hold up a camera, or end its run."""

import errno
import queue
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TextIO

Later = Callable[[Callable[[Any], object], Any], None]
_MOST_WAITING = 10_000
_LAST_PATIENCE_SECONDS = 2


@contextmanager
def printing_aside() -> Iterator[Later]:
    """Yield `later(print, value)`. A thread prints, and drops what a stalled reader leaves."""
    waiting: queue.Queue[tuple[Callable[[Any], object], Any] | None] = queue.Queue(_MOST_WAITING)

    def drain() -> None:
        for write, value in iter(waiting.get, None):
            write(value)

    def later(write: Callable[[Any], object], value: Any) -> None:
        with suppress(queue.Full):
            waiting.put_nowait((write, value))

    thread = threading.Thread(target=drain, daemon=True)
    thread.start()
    try:
        yield later
    finally:
        with suppress(queue.Full):
            waiting.put(None, timeout=_LAST_PATIENCE_SECONDS)
        thread.join(_LAST_PATIENCE_SECONDS)


def print_now(write: Callable[[Any], object], value: Any) -> None:
    """Wait for a slow reader, but go on without one that has left."""
    try:
        write(value)
    except SystemExit:  # Rich exits on a broken pipe.
        outlive_the_terminal()
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # The second is Windows' broken pipe.
            raise
        outlive_the_terminal()


def outlive_the_terminal() -> None:
    """A line goes on when the terminal, the SSH session or the pipe that started it is closed."""
    if hasattr(signal, "SIGHUP"):
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
    sys.stdout, sys.stderr = _Forgiving(sys.stdout), _Forgiving(sys.stderr)


class _Forgiving:
    """A stream that drops what it cannot write."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        with suppress(OSError):
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with suppress(OSError):
            self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
