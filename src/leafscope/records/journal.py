"""Saving a run's events with its progress, so that neither a crash nor the store can part them."""

import json
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import astuple, replace
from typing import Any

from leafscope.core.errors import LeafscopeError
from leafscope.core.messages import Message
from leafscope.records.camera_runs import EVENTS_FILE
from leafscope.records.event_file import EventFile, read_back
from leafscope.records.events import Event, Listener
from leafscope.records.held_run import HeldRun
from leafscope.records.store import storable, transaction

_SAVE_EVERY_SECONDS = 1
_UNSAVED_FILE = ".unsaved.jsonl"
_IDS_RESERVED = 10_000
_LIVE_PATIENCE_SECONDS, _PATIENCE_SECONDS, _LAST_PATIENCE_SECONDS = 0.1, 30, 60
_QUIET_SECONDS = 3
# An id is another run's only in a store that was put in the place of the run's own.
_INSERT = """INSERT INTO camera_events (id, run_id, kind, key, clock, body) VALUES (
    (SELECT :id WHERE NOT EXISTS (SELECT 1 FROM camera_events WHERE id = :id AND run_id != :run)),
    :run, :kind, :key, :clock, :body
) ON CONFLICT DO NOTHING"""


class Journal:
    """A camera does not wait for the store.

    Its events have ids that were reserved earlier. While the store takes nothing, the listeners
    still hear them, and they wait in memory and in a file that the next start would take up.
    """

    def __init__(self, held: HeldRun, listeners: Sequence[Listener] = ()) -> None:
        run = held.run
        self.frames, self.watched_until = run.frames, run.watched_until
        self.saved_state = run.state
        """What the job needed to go on, when the last start ended."""
        self.state: Callable[[], str | None] = lambda: self.saved_state
        """Gives what the job needs to go on from here."""
        self.trouble: Message | None = None
        """Set while events cannot be stored."""
        self._held, self._listeners, self._is_live = held, listeners, run.source_kind == "live"
        self._file, self._is_file_failing = EventFile(), False
        self._unsaved: list[Event] = []
        self._lost_events: Iterator[list[Event]] = iter(())
        self._saved_at = 0.0
        self._failing_since: float | None = None
        self._next_id = self._last_id = 0
        if self._is_live:
            self._take_up_unsaved()
            self._write(_LAST_PATIENCE_SECONDS, finished=False)
        self._follow(wholly=not self._is_live)

    def add(self, events: Sequence[Event]) -> None:
        """Call after every frame. With no events, progress is still saved once a second."""
        if events or time.monotonic() - self._saved_at >= _SAVE_EVERY_SECONDS:
            self.save(events)

    def save(self, events: Sequence[Event] = (), *, finished: bool = False) -> None:
        if self._is_live:
            events = [replace(each, id=self._next_id + n) for n, each in enumerate(events)]
            self._next_id += len(events)
        heard = {event.id for event in self._unsaved}
        self._unsaved += events
        patience = _LIVE_PATIENCE_SECONDS if self._is_live else _PATIENCE_SECONDS
        try:
            stored = self._write(_LAST_PATIENCE_SECONDS if finished else patience, finished)
        except (sqlite3.Error, OSError, LeafscopeError) as error:
            if finished and not self._is_live:
                raise
            self._put_aside(events, error)
            news = [event for event in events if event.id]
        else:
            self._follow(wholly=finished and not self._is_live)
            news = [event for event in stored if event.id not in heard]
        self._saved_at = time.monotonic()
        for event in news:
            record = {"event": event.kind, "run": self._held.run.id, "id": event.id, **event.body}
            for listener in self._listeners:
                listener(record)

    def _write(self, patience: float, finished: bool) -> list[Event]:
        held = self._held
        if held.renew_if_lost():
            self._lost_events = read_back(held.folder / EVENTS_FILE)
        store, progress = held.store, self._progress()
        store.execute(f"PRAGMA busy_timeout = {1000 * patience:.0f}")
        try:
            with transaction(store):
                for step in self._lost_events if finished else [next(self._lost_events, [])]:
                    for event in step:
                        self._insert(event)
                stored = [kept for event in self._unsaved if (kept := self._insert(event))]
                store.execute(
                    "UPDATE camera_runs SET frames = ?, watched_until = ?, state = ?, finished = ? "
                    "WHERE id = ?",
                    [*progress, time.time() if finished else None, held.run.id],
                )
                if held.folder != held.run.folder:
                    query = "UPDATE runs SET folder = ? WHERE id = ?"
                    store.execute(query, [storable(held.folder), held.run.id])
                ids = self._reserve_ids() if self._is_live else (0, 0)
        finally:
            store.execute(f"PRAGMA busy_timeout = {1000 * _PATIENCE_SECONDS}")
        self._next_id, self._last_id = ids
        self._unsaved, self._failing_since = [], None
        with suppress(OSError):
            (held.folder / _UNSAVED_FILE).unlink(missing_ok=True)
        if self.trouble:
            self.trouble = None
            held.notify(Message("video.store-is-back"))
        return stored

    def _progress(self) -> list[Any]:
        return [self.frames, self.watched_until, self.state()]

    def _insert(self, event: Event) -> Event | None:
        values = vars(event) | {"run": self._held.run.id, "body": json.dumps(event.body)}
        cursor = self._held.store.execute(_INSERT, values)
        return replace(event, id=cursor.lastrowid) if cursor.rowcount else None

    def _reserve_ids(self) -> tuple[int, int]:
        """The next id and the last of a range that no other run will be given."""
        store, first, last = self._held.store, self._next_id, self._last_id
        given, own = store.execute(
            "SELECT (SELECT seq FROM sqlite_sequence WHERE name = 'camera_events'), "
            "(SELECT max(id) FROM camera_events WHERE run_id = ?)",
            [self._held.run.id],
        ).fetchone()
        if last - first < _IDS_RESERVED // 2 or (own or 0) >= first:
            first = max(given or 0, last) + 1
            last = first + _IDS_RESERVED - 1
        if (given or 0) < last:
            store.execute("DELETE FROM sqlite_sequence WHERE name = 'camera_events'")
            store.execute("INSERT INTO sqlite_sequence VALUES ('camera_events', ?)", [last])
        return first, last

    def _put_aside(self, events: Sequence[Event], error: Exception) -> None:
        self._failing_since = self._failing_since or time.monotonic()
        if not self.trouble and time.monotonic() - self._failing_since >= _QUIET_SECONDS:
            is_locked = "locked" in str(error)
            code = "video.store-is-locked" if is_locked else "video.store-takes-nothing"
            self.trouble = Message(code, detail=error)
            self._held.notify(self.trouble)
        if self._is_live and events:
            line = json.dumps([self._progress(), [astuple(event) for event in events]])
            with suppress(OSError), (self._held.folder / _UNSAVED_FILE).open("a") as file:
                file.write(line + "\n")

    def _take_up_unsaved(self) -> None:
        # A crash may have cut the last line short.
        with suppress(OSError, ValueError), (self._held.folder / _UNSAVED_FILE).open() as file:
            for progress, events in map(json.loads, file):
                self._unsaved += [Event(*fields) for fields in events]
                if progress[0] >= self.frames:
                    self.frames, self.watched_until, self.saved_state = progress

    def _follow(self, *, wholly: bool) -> None:
        held = self._held
        file = held.folder / EVENTS_FILE
        try:
            while not self._file.follow(file, held.store, held.run.id) and wholly:
                pass
        except (OSError, sqlite3.Error) as error:
            if not self._is_file_failing:
                detail = getattr(error, "strerror", None) or error
                held.notify(Message("video.cannot-write-events", file=file, detail=detail))
            self._is_file_failing = True
        else:
            self._is_file_failing = False
