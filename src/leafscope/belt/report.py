"""A belt run as one offline page, and as CSV."""

import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from matplotlib.ticker import MaxNLocator

from leafscope.belt.summary import DEFAULT_SHIFTS, Period, Shifts, Summary, summarise
from leafscope.core.errors import UnreadableImageError
from leafscope.core.images import read_image
from leafscope.core.plots import figure, png_bytes
from leafscope.core.reports import jpeg_uri, png_uri, write_report
from leafscope.core.resizing import shrink
from leafscope.core.tables import write_csv
from leafscope.inference.model_file import SIMULATED_NOTE
from leafscope.records.events import Record, read_events

_COLUMNS = ["image", "time", "clock", "stems", "limit", "rate", "verdict", "whole", "frames"]
_COLUMNS += ["snapshot", "simulated"]
_STYLES = {
    "qualified": ("#2e7d4f", ""),
    "unqualified": ("#c62828", "//"),
    "undetermined": ("#8a948d", ".."),
}


def write_belt_report(
    store: sqlite3.Connection,
    run_id: int,
    folder: Path,
    shifts: Shifts = DEFAULT_SHIFTS,
    since: float | None = None,
) -> Summary:
    summary = summarise(store, run_id, shifts, since)
    bunches = read_events(store, run_id, "bunch", since=since)
    rows = ([*map(bunch.get, _COLUMNS), *bunch["box"]] for bunch in bunches)
    write_csv(folder / "bunches.csv", [*_COLUMNS, "x1", "y1", "x2", "y2"], rows)
    for name, periods in ("hour", summary.hours), ("shift", summary.shifts):
        header = [name, *Period().as_record(), "simulated"]
        rows = ([k, *p.as_record().values(), summary.run.simulated] for k, p in periods.items())
        write_csv(folder / f"{name}s.csv", header, rows)
    write_report(
        folder / "report.html",
        "leafscope.belt",
        "belt.html",
        summary=summary,
        notice=SIMULATED_NOTE,
        chart=_chart(summary) if summary.stems else None,
        failures=list(_snapshots(summary)),
    )
    return summary


def _chart(summary: Summary) -> str:
    with figure(8, 2.8) as drawn:
        axes = drawn.subplots()
        counts = sorted({stems for stems, _ in summary.stems})
        below = [0] * len(counts)
        for verdict, (colour, hatch) in _STYLES.items():
            heights = [summary.stems[stems, verdict] for stems in counts]
            if any(heights):
                axes.bar(
                    counts,
                    heights,
                    bottom=below,
                    color=colour,
                    hatch=hatch,
                    edgecolor="white",
                    label=verdict,
                )
            below = [a + b for a, b in zip(below, heights, strict=True)]
        axes.set(xlabel="stems in the bunch", ylabel="bunches")
        for axis in axes.xaxis, axes.yaxis:
            axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        drawn.legend(loc="outside right upper")
        return png_uri(png_bytes(drawn))


def _snapshots(summary: Summary) -> Iterator[tuple[Record, str]]:
    for bunch in summary.failures:
        if bunch["snapshot"] and summary.run.folder:
            # The quota may have taken it.
            with suppress(UnreadableImageError):
                yield (
                    bunch,
                    jpeg_uri(shrink(read_image(summary.run.folder / bunch["snapshot"]), 640)),
                )
