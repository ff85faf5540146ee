"""Following a folder while photos land in it.

The folder is listed again and again, because a network share sends no word of files that
another machine writes.
"""

import math
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from leafscope.core.errors import UnreadableImageError
from leafscope.core.images import is_image_name, walk_files
from leafscope.survey.readings import Reading
from leafscope.survey.results import SurveyResult
from leafscope.survey.run import Survey
from leafscope.survey.whole_files import Stamp, stamp_of

POLL_SECONDS = 0.5
_LONGEST_RETRY_SECONDS = 30
_RESULT_SECONDS = 5
_MOST_TIME_ON_RESULTS = 0.1
_MOST_TIME_ON_LISTING = 0.5


@dataclass(frozen=True)
class FolderState:
    """The folder can no longer be listed, or (with no error) it is back."""

    error: OSError | None


@dataclass
class _Seen:
    stamp: Stamp
    since: float
    due: float
    """When to read it next; infinite once it is counted."""


class Watcher:
    """A photo stays in the result if it is later moved away."""

    def __init__(self, survey: Survey, stop: threading.Event, idle: float | None = None) -> None:
        self._survey, self._stop, self._idle = survey, stop, math.inf if idle is None else idle
        self._seen: dict[Path, _Seen] = {}
        self._last_change = time.monotonic()
        self._next_result = 0.0
        self._has_news = self._is_lost = False

    def __iter__(self) -> Iterator[Reading | SurveyResult | FolderState]:
        """Each photo as it is counted and, now and then, the running result, already recorded.

        It ends when `stop` is set or nothing has changed for `idle` seconds. Whatever is not
        counted by then is in the survey's `unreadable`.
        """
        while not self._stop.is_set():
            started = time.monotonic()
            is_last_look = started - self._last_change >= self._idle
            yield from self._look()
            pause = max(POLL_SECONDS, (time.monotonic() - started) / _MOST_TIME_ON_LISTING)
            if not self._is_lost:
                yield from self._count(everything=is_last_look)
                self._forget_vanished()
            if self._has_news and time.monotonic() >= self._next_result:
                yield from self._publish()
            elif is_last_look and self._last_change < started:
                return
            else:
                self._stop.wait(pause)
        yield from self._look()
        for path in self._seen.keys() - self._survey.readings.keys():
            left = UnreadableImageError(path, "not yet counted when the watcher was stopped")
            self._survey.unreadable.setdefault(path, left)

    def _look(self) -> Iterator[FolderState]:
        try:
            stamps, error = _stamps(self._survey.source.folder), None
        except OSError as failure:
            stamps, error = {}, failure
        if self._is_lost != bool(error):
            self._is_lost = bool(error)
            yield FolderState(error)
        if error:
            return
        self._seen = {path: s for path, s in self._seen.items() if s.stamp == stamps.get(path)}
        for path in sorted(stamps.keys() - self._seen.keys()):
            self._last_change = now = time.monotonic()
            self._seen[path] = _Seen(stamps[path], now, now)

    def _count(self, *, everything: bool) -> Iterator[Reading]:
        limit = math.inf if everything else time.monotonic()
        counted = self._survey.newly_counted
        for outcome in self._survey.add([p for p, seen in self._seen.items() if seen.due < limit]):
            seen, now = self._seen[outcome.path], time.monotonic()
            if isinstance(outcome, UnreadableImageError):
                # A preallocated file fills up with no change of size or date.
                seen.due = now + min((now - seen.since) / 10, _LONGEST_RETRY_SECONDS)
                continue
            seen.due, self._last_change, self._has_news = math.inf, now, True
            # Photos known from before a restart are quick, and no result may go without them.
            if self._survey.newly_counted > counted:
                counted += 1
                yield outcome
                if self._stop.is_set() or now >= self._next_result:
                    return

    def _forget_vanished(self) -> None:
        """Drop abandoned copies, and the old names of renamed photos."""
        readings, unreadable = self._survey.readings, self._survey.unreadable
        for path in unreadable.keys() - self._seen.keys():
            del unreadable[path]
        present = {reading.digest for path, reading in readings.items() if path in self._seen}
        for path in readings.keys() - self._seen.keys():
            if readings[path].digest in present:
                del readings[path]

    def _publish(self) -> Iterator[SurveyResult]:
        started = time.monotonic()
        result = self._survey.result()
        self._survey.record(result)
        yield result
        # This includes what the caller did with it, such as writing the report.
        spent = time.monotonic() - started
        self._next_result = started + max(_RESULT_SECONDS, spent / _MOST_TIME_ON_RESULTS)
        self._has_news = False


def _stamps(folder: Path) -> dict[Path, Stamp]:
    stamps = {}
    for path in filter(is_image_name, walk_files(folder)):
        try:
            stamps[path] = stamp_of(path)
        except UnreadableImageError:
            continue  # Renamed since it was listed.
    return stamps
