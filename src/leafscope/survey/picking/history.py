"""Each plot's density over repeated flights, and the day when it should cross the threshold."""

import math
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import pairwise
from typing import Any

import numpy as np

from leafscope.core.errors import LeafscopeError
from leafscope.survey.plot_days import PlotDay as PastPlot
from leafscope.survey.plot_days import plot_days

FLIGHT_KEYS = ("flown", "density", "low", "high", "verdict", "photos", "simulated")
LEAST_FLIGHTS = 3
FURTHEST_DAYS = 30
_LEFT_AFTER_PICKING = 0.7
_DAY = timedelta(days=1)


@dataclass(frozen=True)
class Forecast:
    note: str
    day: date | None = None
    earliest: date | None = None
    latest: date | None = None
    """When the intervals' upper and lower ends cross; None beyond `FURTHEST_DAYS`."""
    growth: float | None = None
    """Shoots per square metre and day."""


@dataclass(frozen=True)
class PlotHistory:
    name: str
    flights: list[PastPlot]
    """The latest result for each day, oldest first."""
    threshold: float
    forecast: Forecast

    def as_json(self) -> dict[str, Any]:
        days = self.forecast.day, self.forecast.earliest, self.forecast.latest
        day, earliest, latest = (day.isoformat() if day else None for day in days)
        return {
            "name": self.name,
            "threshold": self.threshold,
            "flights": [
                {key: getattr(flight, key) for key in FLIGHT_KEYS}
                | {"flown": flight.flown.isoformat()}
                for flight in self.flights
            ],
            "ready_on": day,
            "earliest": earliest,
            "latest": latest,
            "growth_per_day": self.forecast.growth,
            "note": self.forecast.note,
        }


def flown(flight: PastPlot) -> datetime:
    return flight.flown


def read_history(
    store: sqlite3.Connection, threshold: float | None = None, only: str | None = None
) -> list[PlotHistory]:
    """By default each plot has the threshold of its latest flight. Undated flights are left out."""
    series = plot_days(store)
    names = sorted({each.name for each in series})
    if only is not None and only not in names:
        raise LeafscopeError(f"no plot is named {only!r}. Recorded: {', '.join(names) or 'none'}")
    histories = []
    for each in (each for each in series if only in (None, each.name)):
        label = (
            each.name + f" (site {each.site})" * bool(each.site) + " (simulated)" * each.simulated
        )
        wanted = threshold or each.days[-1].threshold
        histories.append(PlotHistory(label, each.days, wanted, forecast(each.days, wanted)))
    return histories


def forecast(flights: Sequence[PastPlot], threshold: float) -> Forecast:
    """A straight line through the flights since the plot was last picked."""
    last = flights[-1]
    if last.density > threshold:
        return Forecast(f"Above the threshold on {flown(last):%Y-%m-%d}.")
    # Another model, or a first calibration, makes a step that is not growth.
    alike = [
        flight
        for flight in flights
        if flight.model_digest == last.model_digest
        and (flight.calibration is None) == (last.calibration is None)
    ]
    picked = [
        place
        for place, (before, after) in enumerate(pairwise(alike), 1)
        if after.density < _LEFT_AFTER_PICKING * before.density
    ]
    flush = alike[max(picked, default=0) :]
    if len(flush) < LEAST_FLIGHTS:
        which = " since it was picked" if picked else ""
        how = ", counted in the same way" if len(alike) < len(flights) else ""
        return Forecast(
            f"A forecast needs {LEAST_FLIGHTS} flights{which}{how}; it has {len(flush)}."
        )

    days = np.array([(flown(flight) - flown(last)) / _DAY for flight in flush])
    (growth, level), covariance = np.polyfit(days, [f.density for f in flush], 1, cov=True)
    if growth <= max(2 * math.sqrt(covariance[0, 0]), 1e-9):
        return Forecast("Its density shows no clear rise.", growth=round(float(growth), 3))

    def crossing(share: float) -> date | None:
        ahead = max(0, (threshold / share - level) / growth) if share > 0 else math.inf
        return (flown(last) + ahead * _DAY).date() if ahead <= FURTHEST_DAYS else None

    rate = round(float(growth), 3)
    if (day := crossing(1)) is None:
        return Forecast(f"More than {FURTHEST_DAYS} days from the threshold.", growth=rate)
    if last.low is None or last.high is None or not last.density:
        return Forecast(f"Should cross the threshold about {day}.", day, growth=rate)
    earliest, latest = crossing(last.high / last.density), crossing(last.low / last.density)
    until = latest or f"more than {FURTHEST_DAYS} days on"
    note = f"Should cross the threshold about {day} (from {earliest} to {until})."
    return Forecast(note, day, earliest, latest, rate)
