"""When shifts begin and end, in local time."""

import re
import unicodedata
from bisect import bisect
from dataclasses import dataclass
from datetime import datetime, timedelta
from datetime import time as time_of_day
from typing import TypeAlias

from leafscope.core.errors import LeafscopeError
from leafscope.core.messages import Message

Shifts: TypeAlias = tuple[time_of_day, ...]
"""When each shift of the day begins."""
DEFAULT_SHIFTS: Shifts = (time_of_day(6), time_of_day(14), time_of_day(22))


@dataclass(frozen=True)
class Shift:
    """In Unix time."""

    start: float
    end: float

    @property
    def name(self) -> str:
        start, end = map(datetime.fromtimestamp, (self.start, self.end))
        return f"{start:%Y-%m-%d %H:%M} to {end:%H:%M}"

    @property
    def key(self) -> str:
        """How an address names it: by its start, as 2026-05-04T06:00."""
        return datetime.fromtimestamp(self.start).isoformat(timespec="minutes")


def parse_shifts(text: str) -> Shifts:
    # A Chinese keyboard types its own commas and colons.
    parts = re.findall(r"[^,;、\s]+", unicodedata.normalize("NFKC", text)) or [""]
    try:
        return tuple(sorted({datetime.strptime(part, "%H:%M").time() for part in parts}))
    except ValueError as error:
        raise LeafscopeError(Message("belt.not-shifts", text=text)) from error


def shifts_as_text(shifts: Shifts) -> str:
    return ",".join(f"{start:%H:%M}" for start in shifts)


def shift_around(clock: float, shifts: Shifts) -> Shift:
    today = datetime.fromtimestamp(clock).date()
    days = [today + timedelta(days) for days in (-1, 0, 1)]
    starts = sorted(datetime.combine(day, shift).timestamp() for day in days for shift in shifts)
    following = bisect(starts, clock)
    return Shift(starts[following - 1], starts[following])
