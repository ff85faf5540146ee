"""A belt run's totals by hour and by shift."""

import math
import sqlite3
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from leafscope.belt.shifts.bunches import HOUR, Counts, StoredBunches
from leafscope.belt.shifts.timetable import DEFAULT_SHIFTS, Shifts, parse_shifts, shift_around
from leafscope.core.messages import Message
from leafscope.records.camera_runs import CameraRun, read_run
from leafscope.records.events import (
    CLOCK_WAS_SET_AFTER,
    Record,
    iso_time,
    message_in,
    open_outage,
    read_events,
    unix_time,
    worded_as,
)
from leafscope.records.runs import Run

VERDICTS = ("qualified", "unqualified", "undetermined")
_GAPS_SHOWN = 50
# Of a longer gap, which only a wrong clock makes, the earlier hours are not listed.
_LONGEST_LISTED = 366 * 24 * HOUR


@dataclass
class Period:
    start: float = math.inf
    end: float = math.inf
    label: Message | None = None
    """For one that has no clock time."""
    verdicts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(VERDICTS, 0))
    gaps: int = 0
    gap_seconds: float = 0

    @property
    def bunches(self) -> int:
        return sum(self.verdicts.values())

    @property
    def share_qualified(self) -> float | None:
        """Of the bunches that have a verdict."""
        judged = self.bunches - self.verdicts["undetermined"]
        return self.verdicts["qualified"] / judged if judged else None

    def add(self, counts: Counts) -> None:
        for verdict, count in zip(VERDICTS, counts, strict=True):
            self.verdicts[verdict] += count

    def add_gap(self, seconds: float) -> None:
        self.gaps, self.gap_seconds = self.gaps + 1, self.gap_seconds + seconds

    def as_record(self) -> Record:
        share = self.share_qualified and round(self.share_qualified, 4)
        gaps = {"gaps": self.gaps, "gap_seconds": round(self.gap_seconds, 1)}
        return {"bunches": self.bunches, **self.verdicts, "share_qualified": share, **gaps}


@dataclass(frozen=True)
class Summary:
    run: CameraRun
    since: float | None
    until: float | None
    total: Period
    hours: dict[str, Period]
    shifts: dict[str, Period]
    gaps: list[Record]
    """The latest, oldest first. Each `reason` is a message."""
    unreadable: list[Message]

    def as_record(self) -> Record:
        return {
            "run": self.run.id,
            "source": self.run.source,
            "name": self.run.name,
            "simulated": self.run.simulated,
            "since": iso_time(self.since),
            "until": iso_time(self.until),
            **self.total.as_record(),
            "hours": {name: period.as_record() for name, period in self.hours.items()},
            "shifts": {name: period.as_record() for name, period in self.shifts.items()},
        }


def shifts_of(run: Run, otherwise: Shifts = DEFAULT_SHIFTS) -> Shifts:
    """Those that it last ran with. Version 1 stored none."""
    return parse_shifts(run.settings["shifts"]) if "shifts" in run.settings else otherwise


def summarise(
    store: sqlite3.Connection,
    run_id: int,
    shifts: Shifts = DEFAULT_SHIFTS,
    since: float | None = None,
    until: float | None = None,
) -> Summary:
    run, bunches = read_run(store, run_id), StoredBunches(store, run_id, since, until)
    total, hours, by_shift = Period(), _Table(_hour_at), _Table(lambda at: _shift_at(at, shifts))
    for clock, counts in bunches.counts_by_clock(
        lambda at: min(hours.end_at(at), by_shift.end_at(at))
    ):
        for period in total, hours.at(clock), by_shift.at(clock):
            period.add(counts)
    for hour, counts in bunches.counts_without_clock():
        for period in total, hours.without_clock(hour):
            period.add(counts)
    gaps: deque[Record] = deque(maxlen=_GAPS_SHOWN)
    for gap, start, end in gaps_within(store, run, since, until):
        gaps.append(gap)
        total.add_gap(end - start)
        if gap["start"] is None:
            hours.without_clock(int(start // HOUR) if "time" in gap else None).add_gap(end - start)
        else:
            hours.add_gap(start, end)
            by_shift.add_gap(start, end)
    unreadable = [message_in(each, "message") for each in read_events(store, run_id, "unreadable")]
    shown = [gap | {"reason": message_in(gap, "reason")} for gap in gaps]
    return Summary(
        run, since, until, total, hours.in_order(), by_shift.in_order(), shown, unreadable
    )


def gaps_within(
    store: sqlite3.Connection, run: CameraRun, since: float | None, until: float | None
) -> Iterator[tuple[Record, float, float]]:
    """Each gap, with the start and end of its part between the two times."""
    earliest, latest = -math.inf if since is None else since, until or math.inf
    for gap in read_events(store, run.id, "gap", since=since):
        start = unix_time(gap["start"]) if gap["start"] else gap.get("time", 0)
        if start >= latest:
            break
        yield gap, max(start, earliest), min(start + gap["seconds"], latest)
    now = time.time()
    if run.source_kind == "live" and (last := _gap_until_now(store, run, is_shift=bool(until))):
        start = max(unix_time(last["start"]), earliest)
        if start < min(now, latest) and not start < CLOCK_WAS_SET_AFTER <= now:
            yield last, start, min(now, latest)


def _gap_until_now(store: sqlite3.Connection, run: CameraRun, *, is_shift: bool) -> Record | None:
    """A line that is off has not stored that yet, but a shift that it is missing must say so."""
    outage = open_outage(store, run.id)
    if outage or not is_shift or run.status == "running" or run.watched_until is None:
        return outage
    reason = worded_as("reason", run.cause or Message("belt.not-running"))
    return {"start": iso_time(run.watched_until), "end": None, "seconds": None, **reason}


class _Table:
    """Periods by name, each made when it is first needed."""

    def __init__(self, locate: Callable[[float], tuple[str, Period]]) -> None:
        self._locate = locate
        self._periods: dict[str, Period] = {}
        self._name, self._last = "", Period()

    def end_at(self, clock: float) -> float:
        if not self._last.start <= clock < self._last.end:
            self._name, self._last = self._locate(clock)
        return self._last.end

    def at(self, clock: float) -> Period:
        self.end_at(clock)
        return self._periods.setdefault(self._name, self._last)

    def without_clock(self, hour: int | None) -> Period:
        label = (
            Message("belt.time-unknown")
            if hour is None
            else Message("belt.hour-of-video", hour=hour + 1)
        )
        period = Period(end=math.inf if hour is None else hour, label=label)
        return self._periods.setdefault(str(label), period)

    def add_gap(self, start: float, end: float) -> None:
        start = max(start, end - _LONGEST_LISTED)
        while True:
            period = self.at(start)
            period.add_gap(min(period.end, end) - start)
            if (start := period.end) >= end:
                return

    def in_order(self) -> dict[str, Period]:
        return dict(sorted(self._periods.items(), key=lambda each: (each[1].start, each[1].end)))


def _hour_at(clock: float) -> tuple[str, Period]:
    """The offset in its name tells apart the hour that autumn repeats."""
    local = time.localtime(clock)
    start = math.floor(clock) - 60 * local.tm_min - local.tm_sec
    name = time.strftime("%Y-%m-%d %H:00%z", local)
    return f"{name[:-2]}:{name[-2:]}", Period(start, start + HOUR)


def _shift_at(clock: float, shifts: Shifts) -> tuple[str, Period]:
    shift = shift_around(clock, shifts)
    return shift.name, Period(shift.start, shift.end)
