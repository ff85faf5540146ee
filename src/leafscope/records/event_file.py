"""`events.jsonl`, which follows the store and can give its events back to a new one."""

import itertools
import json
import mmap
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from leafscope.records.events import Event, unix_time

_LINES_A_STEP = 10_000


class EventFile:
    def __init__(self) -> None:
        self._size: int | None = None
        self._last_id = 0

    def follow(self, file: Path, store: sqlite3.Connection, run_id: int) -> bool:
        """Add what it lacks, a step at a time so that no frame waits. True once it is whole."""
        with file.open("a+b") as opened:
            # A crash may have left half a line, and a user may have moved the file away.
            if opened.tell() != self._size:
                size, self._last_id = _last_whole_line(file, store, run_id)
                opened.truncate(size)
            rows = store.execute(
                "SELECT kind, id, body FROM camera_events WHERE run_id = ? AND id > ? "
                "ORDER BY id LIMIT ?",
                [run_id, self._last_id, _LINES_A_STEP],
            ).fetchall()
            self._size = None
            opened.write("".join(_line(run_id, *row) for row in rows).encode())
            opened.flush()
            self._size = file.stat().st_size
        self._last_id = rows[-1]["id"] if rows else self._last_id
        return len(rows) < _LINES_A_STEP


def read_back(file: Path) -> Iterator[list[Event]]:
    """The file's events, a step at a time."""
    with suppress(OSError), file.open("rb") as opened:
        while lines := list(itertools.islice(opened, _LINES_A_STEP // 10)):
            yield [event for line in lines if (event := _event(line))]


def _line(run_id: int, kind: str, event_id: int, body: str) -> str:
    rest = f", {body[1:]}" if body != "{}" else "}"
    return f'{{"event": "{kind}", "run": {run_id}, "id": {event_id}{rest}\n'


def _event(line: bytes) -> Event | None:
    with suppress(ValueError, KeyError, TypeError, AttributeError):
        body = json.loads(line)
        kind, event_id, _ = body.pop("event"), int(body.pop("id")), body.pop("run")
        moment = body.get("clock") or body.get("end") or body.get("start")
        return Event(kind, body, unix_time(moment) if moment else None, id=event_id)
    return None


def _last_whole_line(file: Path, store: sqlite3.Connection, run_id: int) -> tuple[int, int]:
    """Where it ends, and its event's id. A file that the store does not know begins anew."""
    if not file.stat().st_size:
        return 0, 0
    with file.open("rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as text:
        end = text.rfind(b"\n") + 1
        last = _event(text[text.rfind(b"\n", 0, max(0, end - 1)) + 1 : end])
    query = "SELECT id FROM camera_events WHERE id = ? AND run_id = ?"
    known = last and store.execute(query, [last.id, run_id]).fetchone()
    return (end, known["id"]) if known else (0, 0)
