"""A belt run's totals by hour and by shift, from the store."""

import math
import sqlite3
import time
from bisect import bisect
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from datetime import time as time_of_day
from typing import TypeAlias

from leafscope.core.errors import LeafscopeError
from leafscope.records.camera_runs import CameraRun, read_run
from leafscope.records.events import Record, read_events, read_gaps

Shifts: TypeAlias = tuple[time_of_day, ...]
"""When each shift of the day begins, in local time."""
DEFAULT_SHIFTS: Shifts = (time_of_day(6), time_of_day(14), time_of_day(22))
_HOUR = 3600
_FAILURES_SHOWN = 12


@dataclass
class Period:
    verdicts: Counter[str] = field(default_factory=Counter)
    gaps: int = 0
    gap_seconds: float = 0

    @property
    def bunches(self) -> int:
        return self.verdicts.total()

    @property
    def share_qualified(self) -> float | None:
        """Of the bunches that have a verdict."""
        judged = self.bunches - self.verdicts["undetermined"]
        return self.verdicts["qualified"] / judged if judged else None

    def as_record(self) -> Record:
        verdicts = {v: self.verdicts[v] for v in ("qualified", "unqualified", "undetermined")}
        share = None if self.share_qualified is None else round(self.share_qualified, 4)
        gaps = {"gaps": self.gaps, "gap_seconds": round(self.gap_seconds, 1)}
        return {"bunches": self.bunches, **verdicts, "share_qualified": share, **gaps}


@dataclass(frozen=True)
class Summary:
    run: CameraRun
    total: Period
    hours: dict[str, Period]
    shifts: dict[str, Period]
    stems: Counter[tuple[int, str]]
    """Bunches by stem count and verdict."""
    limits: list[int]
    gaps: list[Record]
    failures: list[Record]
    """The latest unqualified bunches, newest first."""
    unreadable: list[str]

    def as_record(self) -> Record:
        return {
            "run": self.run.id,
            "source": self.run.source,
            "simulated": self.run.simulated,
            **self.total.as_record(),
            "hours": {name: period.as_record() for name, period in self.hours.items()},
            "shifts": {name: period.as_record() for name, period in self.shifts.items()},
        }


def parse_shifts(text: str) -> Shifts:
    try:
        starts = {datetime.strptime(part.strip(), "%H:%M").time() for part in text.split(",")}
    except ValueError as error:
        raise LeafscopeError(
            f"--shifts takes times like 06:00,14:00,22:00, not {text!r}"
        ) from error
    return tuple(sorted(starts))


def summarise(
    store: sqlite3.Connection,
    run_id: int,
    shifts: Shifts = DEFAULT_SHIFTS,
    since: float | None = None,
) -> Summary:
    total = Period()
    hours: defaultdict[tuple[float, str], Period] = defaultdict(Period)
    by_shift: defaultdict[tuple[float, str], Period] = defaultdict(Period)
    stems: Counter[tuple[int, str]] = Counter()
    limits: set[int] = set()
    failures: deque[Record] = deque(maxlen=_FAILURES_SHOWN)
    for bunch in read_events(store, run_id, "bunch", since=since):
        periods = [total]
        if bunch["clock"]:
            clock = datetime.fromisoformat(bunch["clock"]).timestamp()
            periods += hours[_hour_of(clock)], by_shift[_shift_of(clock, shifts)]
        elif "time" in bunch:
            hour = int(bunch["time"] // _HOUR) + 1
            periods.append(hours[hour, f"hour {hour} of the video"])
        else:
            periods.append(hours[math.inf, "time unknown"])
        for period in periods:
            period.verdicts[bunch["verdict"]] += 1
        stems[bunch["stems"], bunch["verdict"]] += 1
        limits.add(bunch["limit"])
        if bunch["verdict"] == "unqualified":
            failures.appendleft(bunch)
    run = read_run(store, run_id)
    gaps = read_gaps(store, run_id, since)
    for gap in gaps:
        start = max(datetime.fromisoformat(gap["start"]).timestamp(), since or 0)
        end = datetime.fromisoformat(gap["end"]).timestamp() if gap["end"] else time.time()
        total.gaps, total.gap_seconds = total.gaps + 1, total.gap_seconds + end - start
        for table, locate in (hours, _hour_of), (by_shift, lambda clock: _shift_of(clock, shifts)):
            reached = start
            while reached < end:
                ends, name = locate(reached)
                table[ends, name].gaps += 1
                table[ends, name].gap_seconds += min(ends, end) - reached
                reached = ends
    unreadable = [record["message"] for record in read_events(store, run_id, "unreadable")]
    in_order = [{key[1]: table[key] for key in sorted(table)} for table in (hours, by_shift)]
    return Summary(
        run,
        total,
        in_order[0],
        in_order[1],
        stems,
        sorted(limits),
        gaps,
        list(failures),
        unreadable,
    )


def _hour_of(clock: float) -> tuple[float, str]:
    """When it ends, and its name, whose offset tells apart the hour that autumn repeats."""
    start = datetime.fromtimestamp(clock).astimezone().replace(minute=0, second=0, microsecond=0)
    return start.timestamp() + _HOUR, start.isoformat(" ", "minutes")


def shift_around(clock: float, shifts: Shifts) -> tuple[float, float]:
    """When the shift that holds this moment begins, and ends."""
    today = datetime.fromtimestamp(clock).date()
    days = [today + timedelta(days) for days in (-1, 0, 1)]
    starts = [datetime.combine(day, shift) for day in days for shift in shifts]
    following = bisect(starts, clock, key=datetime.timestamp)
    return starts[following - 1].timestamp(), starts[following].timestamp()


def _shift_of(clock: float, shifts: Shifts) -> tuple[float, str]:
    start, end = map(datetime.fromtimestamp, shift_around(clock, shifts))
    return end.timestamp(), f"{start:%Y-%m-%d %H:%M} to {end:%H:%M}"
