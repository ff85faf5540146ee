"""A run's bunches between two times, read from the store at a cost that its age does not raise."""

import math
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

from leafscope.records.events import Record, as_record, read_events

Counts: TypeAlias = tuple[int, int, int]
"""Qualified, unqualified and undetermined."""
QUARTER = 900
HOUR = 3600
_VERDICT = "json_extract(body, '$.verdict')"
_COUNTS = ", ".join(
    f"sum({_VERDICT} IS '{verdict}')" for verdict in ("qualified", "unqualified", "undetermined")
)


@dataclass(frozen=True)
class StoredBunches:
    """With neither `since` nor `until`, also those whose time is not known."""

    store: sqlite3.Connection
    run_id: int
    since: float | None = None
    until: float | None = None

    @property
    def is_whole_run(self) -> bool:
        return self.since is None and self.until is None

    def each(self, *, newest_first: bool = False) -> Iterator[Record]:
        source = self.store, self.run_id, "bunch"
        return read_events(*source, since=self.since, until=self.until, newest_first=newest_first)

    def failures(self, skip: int, most: int) -> list[Record]:
        """The unqualified ones, newest first."""
        order = "id DESC" if self.is_whole_run else "clock DESC, id DESC"
        rest = f"AND {_VERDICT} = 'unqualified' ORDER BY {order} LIMIT {most:d} OFFSET {skip:d}"
        return list(map(as_record, self._select("*", rest)))

    def by_stems(self) -> tuple[Counter[tuple[int, str]], list[int]]:
        """How many there are of each stem count and verdict, and the limits that judged them."""
        columns = f"json_extract(body, '$.stems'), {_VERDICT}, json_extract(body, '$.limit')"
        counts: Counter[tuple[int, str]] = Counter()
        limits = set()
        for stems, verdict, limit in self._select(columns):
            counts[stems, verdict] += 1
            limits.add(limit)
        return counts, sorted(limits)

    def counts_by_clock(self, ends: Callable[[float], float]) -> Iterator[tuple[float, Counts]]:
        """With a time for each lot. No lot goes past what `ends` gives for its time."""
        since = -math.inf if self.since is None else self.since
        until = math.inf if self.until is None else self.until
        rows = self.store.execute(
            "SELECT quarter * ?, qualified, unqualified, undetermined FROM belt_quarters "
            "WHERE run_id = ? AND quarter > ? AND quarter < ? ORDER BY quarter",
            [QUARTER, self.run_id, since / QUARTER - 1, until / QUARTER],
        )
        began, end, lot = 0.0, -math.inf, (0, 0, 0)
        for start, qualified, unqualified, undetermined in rows:
            if start + QUARTER > end:
                if any(lot):
                    yield began, lot
                began, end, lot = start, min(until, ends(start)), (0, 0, 0)
            if since <= start and start + QUARTER <= end:
                lot = lot[0] + qualified, lot[1] + unqualified, lot[2] + undetermined
                continue
            # A quarter that is cut in two is read from its events.
            span = max(since, start), min(until, start + QUARTER)
            part = StoredBunches(self.store, self.run_id, *span)
            for row in part._select(f"clock, {_COUNTS}", "GROUP BY clock"):
                yield row[0], row[1:]
        if any(lot):
            yield began, lot

    def counts_without_clock(self) -> Iterator[tuple[int | None, Counts]]:
        """By the hour of their video, from 0. Photos have none."""
        if self.is_whole_run:
            hour = f"CAST(json_extract(body, '$.time') / {HOUR} AS INTEGER)"
            for row in self._select(f"{hour}, {_COUNTS}", "AND clock IS NULL GROUP BY 1"):
                yield row[0], row[1:]

    def _select(self, columns: str, rest: str = "") -> sqlite3.Cursor:
        query = f"SELECT {columns} FROM camera_events WHERE run_id = :run AND kind = 'bunch' "
        query += "AND clock >= :since " * (self.since is not None)
        query += "AND clock < :until " * (self.until is not None)
        values = {"run": self.run_id, "since": self.since, "until": self.until}
        return self.store.execute(query + rest, values)
