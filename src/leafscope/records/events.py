"""A run's events. The store is the record; the JSON Lines file and listeners follow it."""

import json
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeAlias

from leafscope.core.outputs import atomic_path
from leafscope.inference.video.frames import Outage, Unreadable
from leafscope.records.camera_runs import EVENTS_FILE, CameraRun
from leafscope.records.store import transaction

Record: TypeAlias = dict[str, Any]
"""An event as it is stored and sent: its body, with `event`, `run` and `id`."""
Listener: TypeAlias = Callable[[Record], object]

_SAVE_EVERY_SECONDS = 1


@dataclass(frozen=True)
class Event:
    kind: str
    body: dict[str, Any]
    clock: float | None = None
    key: str | None = None


def iso_time(clock: float | None) -> str | None:
    """Local time with its offset from UTC."""
    if clock is None:
        return None
    return datetime.fromtimestamp(clock).astimezone().isoformat(timespec="milliseconds")


def trouble_event(trouble: Outage | Unreadable) -> Event:
    if isinstance(trouble, Unreadable):
        return Event("unreadable", {"message": trouble.message}, key=str(trouble.index))
    body = {"start": iso_time(trouble.start), "reason": trouble.reason}
    if trouble.end is None:
        return Event("outage", body, trouble.start)
    ending = {"end": iso_time(trouble.end), "seconds": round(trouble.end - trouble.start, 3)}
    return Event("gap", body | ending, trouble.end)


def read_events(
    store: sqlite3.Connection,
    run_id: int,
    kind: str | None = None,
    *,
    since: float | None = None,
    after: int = 0,
    newest_first: bool = False,
) -> Iterator[Record]:
    query = "SELECT * FROM camera_events WHERE run_id = :run AND id > :after"
    query += " AND kind = :kind" * (kind is not None) + " AND clock >= :since" * (since is not None)
    query += " ORDER BY id" + " DESC" * newest_first
    for row in store.execute(query, {"run": run_id, "kind": kind, "since": since, "after": after}):
        yield {"event": row["kind"], "run": run_id, "id": row["id"], **json.loads(row["body"])}


def read_gaps(store: sqlite3.Connection, run_id: int, since: float | None = None) -> list[Record]:
    """Oldest first. An outage that has not ended comes last, with None for `end` and `seconds`."""
    gaps = list(read_events(store, run_id, "gap", since=since))
    outage = next(read_events(store, run_id, "outage", newest_first=True), None)
    last_gap = next(read_events(store, run_id, "gap", newest_first=True), None)
    if outage and (last_gap is None or last_gap["id"] < outage["id"]):
        gaps.append(outage | {"end": None, "seconds": None})
    return gaps


class Journal:
    """Saves a run's events together with its progress, so that a crash cannot part them."""

    def __init__(
        self,
        store: sqlite3.Connection,
        run: CameraRun,
        listeners: Sequence[Listener],
    ) -> None:
        assert run.folder
        self.frames = run.frames
        self.watched_until = run.watched_until
        self.state: Callable[[], str | None] = lambda: run.state
        """Gives what the job needs to go on from here."""
        self._store, self._run, self._listeners = store, run, listeners
        self._file = run.folder / EVENTS_FILE
        self._saved_at = 0.0
        # A crash may have left the file short of the store, or in the middle of a line.
        with atomic_path(self._file) as draft, draft.open("w", encoding="utf-8") as file:
            file.writelines(json.dumps(record) + "\n" for record in read_events(store, run.id))

    def add(self, events: Sequence[Event]) -> None:
        """Call after every frame. With no events, progress is still saved once a second."""
        if events or time.monotonic() - self._saved_at >= _SAVE_EVERY_SECONDS:
            self.save(events)

    def save(self, events: Sequence[Event] = (), *, finished: bool = False) -> None:
        with transaction(self._store):
            records = [record for event in events if (record := self._insert(event))]
            progress = [self.frames, self.watched_until, self.state()]
            self._store.execute(
                "UPDATE camera_runs SET frames = ?, watched_until = ?, state = ?, finished = ? "
                "WHERE id = ?",
                [*progress, time.time() if finished else None, self._run.id],
            )
        self._saved_at = time.monotonic()
        if records:
            with self._file.open("a", encoding="utf-8") as file:
                file.writelines(json.dumps(record) + "\n" for record in records)
        for record in records:
            for listener in self._listeners:
                listener(record)

    def _insert(self, event: Event) -> Record | None:
        cursor = self._store.execute(
            "INSERT INTO camera_events (run_id, kind, key, clock, body) VALUES (?, ?, ?, ?, ?) "
            "ON CONFLICT DO NOTHING",
            [self._run.id, event.kind, event.key, event.clock, json.dumps(event.body)],
        )
        if not cursor.rowcount:
            return None
        return {"event": event.kind, "run": self._run.id, "id": cursor.lastrowid, **event.body}
