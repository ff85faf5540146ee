"""Locks beside the store. They die with their process, which is how a crash is told from work."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

from filelock import FileLock, Timeout

from leafscope.core.errors import LeafscopeError
from leafscope.core.messages import Message
from leafscope.records.store import file_of


@contextmanager
def holding(store: sqlite3.Connection, name: str, refusal: Message) -> Iterator[None]:
    """Keep every other thread and process off `name`."""
    lock = _lock(store, name)
    with _lock(store, ""):
        try:
            lock.acquire(blocking=False)
        except Timeout as error:
            raise LeafscopeError(refusal) from error
    try:
        yield
    finally:
        lock.release()


def is_held(store: sqlite3.Connection, name: str) -> bool:
    # Asking takes the lock for an instant, which nobody else may mistake for a run.
    with _lock(store, ""):
        try:
            with _lock(store, name).acquire(blocking=False):
                return False
        except Timeout:
            return True


def _lock(store: sqlite3.Connection, name: str) -> FileLock:
    folder = Path(f"{file_of(store)}-locks")
    return FileLock(folder / f"{sha256(name.encode(errors='replace')).hexdigest()[:16]}.lock")
