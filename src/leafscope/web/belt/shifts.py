"""A belt's shifts, past and running, as the page and the API give them."""

import itertools
import math
import sqlite3
import time
from dataclasses import dataclass

from leafscope.belt.shifts.bunches import QUARTER, StoredBunches
from leafscope.belt.shifts.report import FAILURES_A_PAGE, snapshot_of
from leafscope.belt.shifts.summary import Period, Summary, summarise
from leafscope.belt.shifts.timetable import Shift, Shifts, shift_around
from leafscope.records.camera_runs import CameraRun
from leafscope.records.events import Record

_BUNCHES_CHARTED = 40


@dataclass(frozen=True)
class ShiftDetail:
    shift: Shift | None
    """None for a recording, which is shown whole."""
    earlier: Shift | None
    later: Shift | None
    summary: Summary
    bunches: StoredBunches
    latest: list[Record]
    failures: list[Record]
    page: int
    pages: int


def watched_span(store: sqlite3.Connection, run: CameraRun) -> tuple[float, float] | None:
    """From the first moment that the run knows of to the last. None if it has no clock."""
    first, last = store.execute(
        "SELECT (SELECT min(quarter) FROM belt_quarters WHERE run_id = :run), "
        "(SELECT max(clock) FROM camera_events WHERE run_id = :run AND kind = 'bunch')",
        {"run": run.id},
    ).fetchone()
    if run.source_kind != "live":
        return None if first is None else (first * QUARTER, last)
    end = time.time() if run.status == "running" else run.watched_until or last or run.started
    return min(run.started, end, math.inf if first is None else first * QUARTER), end


def read_shift(
    store: sqlite3.Connection, run: CameraRun, shifts: Shifts, at: float | None, page: int
) -> ShiftDetail:
    """With no time, the shift under way or, for a line that has stopped, its last."""
    span = watched_span(store, run)
    shift = earlier = later = None
    if span and (at is not None or run.source_kind == "live"):
        shift = shift_around(span[1] if at is None else at, shifts)
        earlier = shift_around(shift.start - 1, shifts) if shift.start > span[0] else None
        later = shift_around(shift.end, shifts) if shift.end <= span[1] else None
    times = (shift.start, shift.end) if shift else (None, None)
    summary, bunches = (
        summarise(store, run.id, shifts, *times),
        StoredBunches(store, run.id, *times),
    )
    latest = list(itertools.islice(bunches.each(newest_first=True), _BUNCHES_CHARTED))[::-1]
    pages = max(1, math.ceil(summary.total.verdicts["unqualified"] / FAILURES_A_PAGE))
    failures = [
        bunch if snapshot_of(run, bunch) else bunch | {"snapshot": None}
        for bunch in bunches.failures((page - 1) * FAILURES_A_PAGE, FAILURES_A_PAGE)
    ]
    return ShiftDetail(shift, earlier, later, summary, bunches, latest, failures, page, pages)


def list_shifts(
    store: sqlite3.Connection, run: CameraRun, shifts: Shifts, before: float | None, most: int
) -> list[tuple[Shift, Period]]:
    """Those that began before a time, newest first."""
    first, last = watched_span(store, run) or (math.inf, 0)
    listed: list[Shift] = []
    reached = last if before is None else min(last, before - 1)
    while len(listed) < most and first < math.inf:
        if (shift := shift_around(reached, shifts)).end <= first:
            break
        listed.append(shift)
        reached = shift.start - 1
    if not listed:
        return []
    totals = summarise(store, run.id, shifts, listed[-1].start, listed[0].end).shifts
    return [(shift, totals.get(shift.name, Period(shift.start, shift.end))) for shift in listed]
