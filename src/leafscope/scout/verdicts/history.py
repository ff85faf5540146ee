"""Each named plot's shares, walk after walk."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date

from leafscope.scout.results import DiseaseShare, ScoutedPlot, WalkResult


@dataclass(frozen=True)
class Visit:
    run: int
    date: date
    plot: ScoutedPlot


@dataclass(frozen=True)
class DiseaseHistory:
    name: str
    simulated: bool
    visits: list[Visit]
    """Oldest first, and one a day."""

    def by_disease(self) -> dict[str, list[tuple[Visit, DiseaseShare]]]:
        series = defaultdict(list)
        for visit in self.visits:
            for row in visit.plot.diseases:
                if row.share is not None:
                    series[row.disease].append((visit, row))
        return series


def finished_walks(store: sqlite3.Connection) -> Iterator[tuple[int, float, WalkResult]]:
    """Each one's number, its start in Unix time, and its result."""
    rows = store.execute(
        "SELECT runs.id, started, body FROM runs JOIN camera_events ON camera_events.id = "
        "(SELECT max(id) FROM camera_events WHERE run_id = runs.id AND kind = 'summary') "
        "WHERE job = 'scout' AND status = 'done' AND json_array_length(body, '$.plots') "
        "ORDER BY runs.id"
    )
    for run_id, started, body in rows:
        yield run_id, started, WalkResult.model_validate(json.loads(body))


def histories(walks: Iterable[tuple[int, float, WalkResult]]) -> list[DiseaseHistory]:
    """Of two walks of a plot on one day, the one that saw more leaves stands, or else the later."""
    days: defaultdict[tuple[bool, str], dict[date, Visit]] = defaultdict(dict)
    for run_id, started, result in walks:
        for plot in result.plots:
            if plot.name is not None and plot.leaves and result.complete:
                own, day = (
                    days[result.simulated, plot.name],
                    plot.date or date.fromtimestamp(started),
                )
                if day not in own or plot.leaves >= own[day].plot.leaves:
                    own[day] = Visit(run_id, day, plot)
    return [
        DiseaseHistory(name, simulated, [own[day] for day in sorted(own)])
        for (simulated, name), own in sorted(days.items())
    ]
