"""The records database: one SQLite file that every job, and every process, shares.

`schema/N/*.sql` takes a store from version N - 1 to N. A released version is never edited.
"""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import platformdirs

from leafscope.core.errors import LeafscopeError
from leafscope.core.versions import refuse_newer

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"LEAF", "big")
_SCHEMA = Path(__file__).with_name("schema")
_PATIENCE_SECONDS = 30


def default_store_path() -> Path:
    chosen = os.environ.get("LEAFSCOPE_STORE")
    return Path(chosen) if chosen else platformdirs.user_data_path("leafscope") / "records.sqlite"


@contextmanager
def open_store(path: Path | None = None) -> Iterator[sqlite3.Connection]:
    """Open the store, creating or upgrading it. Group writes with `transaction`."""
    path = path or default_store_path()
    path.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        try:
            store = sqlite3.connect(path, timeout=_PATIENCE_SECONDS, isolation_level=None)
            stack.callback(store.close)
            store.row_factory = sqlite3.Row
            _upgrade(store, path)
            _use_write_ahead_log(store)
        except sqlite3.DatabaseError as error:
            hint = "" if os.access(path.parent, os.W_OK) else " (its folder is read-only)"
            raise LeafscopeError(
                f"{path}: cannot open the records database: {error}{hint}"
            ) from error
        store.execute("PRAGMA foreign_keys = ON")
        yield store


@contextmanager
def transaction(store: sqlite3.Connection) -> Iterator[None]:
    """All of the block's writes or none, with other writers kept waiting."""
    store.execute("BEGIN IMMEDIATE")
    with store:
        yield


def storable(name: str | Path) -> str:
    """A file's name may hold bytes that are not UTF-8, and SQLite's text may not."""
    return str(name).encode(errors="backslashreplace").decode()


def _upgrade(store: sqlite3.Connection, path: Path) -> None:
    with transaction(store):
        is_empty = store.execute("SELECT 1 FROM sqlite_master").fetchone() is None
        owner = store.execute("PRAGMA application_id").fetchone()[0]
        version = store.execute("PRAGMA user_version").fetchone()[0]
        if not is_empty and owner != _APPLICATION_ID:
            raise LeafscopeError(f"{path} is another program's database")
        refuse_newer(path, version, FORMAT_VERSION)
        for step in range(version + 1, FORMAT_VERSION + 1):
            for script in sorted((_SCHEMA / str(step)).glob("*.sql")):
                # One at a time, because `executescript` would commit halfway.
                for statement in script.read_text(encoding="utf-8").split(";\n"):
                    store.execute(statement)
            store.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            store.execute(f"PRAGMA user_version = {step}")


def _use_write_ahead_log(store: sqlite3.Connection) -> None:
    # SQLite does not wait for this one statement when another process is busy with a new store.
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            store.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if "locked" not in str(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.05)
