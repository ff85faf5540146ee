"""What the belt's page says of a run, whether this server or a terminal is making it."""

import itertools
import sqlite3
import time
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, TypeAlias

from leafscope.belt.summary import Shifts, Summary, shift_around, summarise
from leafscope.records.camera_runs import CameraRun, list_runs
from leafscope.records.events import Record, read_events, read_gaps
from leafscope.web.belt.line import BeltLine
from leafscope.web.errors import NotFoundError
from leafscope.web.files.result_files import own_file

State: TypeAlias = Literal["starting", "watching", "camera_lost", "stopped", "failed", "finished"]
_SILENT_SECONDS = 15
_VERDICT_SECONDS = 120
_BUNCHES_CHARTED = 40


@dataclass(frozen=True)
class Board:
    state: State
    bunch: Record | None = None
    """The latest, while it is recent enough to act on."""
    trouble: str | None = None
    lost_since: float | str | None = None


@dataclass(frozen=True)
class Shift:
    span: tuple[float, float] | None
    """None for a recording, which is shown whole."""
    summary: Summary
    latest: list[Record]
    failures: list[Record]


def shown_run(
    store: sqlite3.Connection, line: BeltLine | None, asked: int | None
) -> tuple[CameraRun | None, BeltLine | None]:
    """The run asked for, or this server's, or the newest; and the line if the run is its own."""
    runs = {run.id: run for run in list_runs(store, "belt")}
    if line and asked in (None, line.job.run_id):
        return runs.get(line.job.run_id or 0), line
    if asked is not None and asked not in runs:
        raise NotFoundError(f"the records have no run {asked}")
    return runs.get(asked or max(runs, default=0)), None


def line_state(line: BeltLine) -> State:
    if line.task is None or line.task.state == "cancelled":
        return "stopped"
    if not line.task.is_running:
        return "failed" if line.task.state == "failed" else "finished"
    if line.job.monitor.outage:
        return "camera_lost"
    return "watching" if line.job.monitor.frames else "starting"


def read_board(store: sqlite3.Connection, run: CameraRun | None, line: BeltLine | None) -> Board:
    if line:
        if (outage := line.job.monitor.outage) and line_state(line) == "camera_lost":
            return Board("camera_lost", None, outage.reason, outage.start)
        if (state := line_state(line)) != "watching":
            return Board(state, trouble=line.task.trouble if line.task else None)
    if run is None:
        return Board("starting")
    is_live, now = run.source_kind == "live", time.time()
    if not line:
        if run.finished or not is_live:
            return Board("finished" if run.finished and not is_live else "stopped")
        if (gaps := read_gaps(store, run.id, since=now)) and gaps[-1]["end"] is None:
            return Board("camera_lost", None, gaps[-1]["reason"], gaps[-1]["start"])
        if now - (run.watched_until or 0) > _SILENT_SECONDS:
            return Board("stopped")
    bunch = next(read_events(store, run.id, "bunch", newest_first=True), None)
    if bunch and is_live and bunch["clock"]:
        age = now - datetime.fromisoformat(bunch["clock"]).timestamp()
        bunch = bunch if age < _VERDICT_SECONDS else None
    return Board("watching", bunch)


def read_shift(store: sqlite3.Connection, run: CameraRun, shifts: Shifts) -> Shift:
    """The shift under way or, for a line that has stopped, its last."""
    span = None
    if run.source_kind == "live":
        span = shift_around(run.finished or time.time(), shifts)
    summary = summarise(store, run.id, shifts, span[0] if span else None)
    newest = read_events(store, run.id, "bunch", newest_first=True)
    latest = list(itertools.islice(newest, min(_BUNCHES_CHARTED, summary.total.bunches)))
    # The quota may have taken a snapshot.
    failures = [
        bunch if own_file(run.folder, bunch["snapshot"] or "") else bunch | {"snapshot": None}
        for bunch in summary.failures
    ]
    return Shift(span, summary, latest[::-1], failures)
