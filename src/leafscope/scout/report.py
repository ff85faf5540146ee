"""A walk as one offline page, and as CSV."""

import sqlite3
from pathlib import Path

import numpy as np
from matplotlib.ticker import MaxNLocator
from pyproj import Proj

from leafscope.core.plots import figure, png_bytes
from leafscope.core.reports import jpeg_uri, png_uri, write_report
from leafscope.core.tables import write_csv
from leafscope.inference.model_file import SIMULATED_NOTE
from leafscope.records.camera_runs import CameraRun
from leafscope.records.events import read_events, read_gaps
from leafscope.scout.findings import Findings, Place

_LEAF_COLUMNS = ["image", "time", "clock", "class", "diseased", "score", "frames"]
_LEAF_COLUMNS += ["latitude", "longitude", "simulated"]


def write_scout_report(
    store: sqlite3.Connection, run: CameraRun, folder: Path, findings: Findings
) -> None:
    leaves = read_events(store, run.id, "leaf")
    rows = ([*map(leaf.get, _LEAF_COLUMNS), *leaf["box"]] for leaf in leaves)
    write_csv(folder / "leaves.csv", [*_LEAF_COLUMNS, "x1", "y1", "x2", "y2"], rows)
    summary = findings.as_record()
    rows = ([name, *row.values(), run.simulated] for name, row in summary["classes"].items())
    write_csv(folder / "classes.csv", ["class", "leaves", "share", "diseased", "simulated"], rows)
    write_report(
        folder / "report.html",
        "leafscope.scout",
        "scout.html",
        run=run,
        summary=summary,
        findings=findings,
        notice=SIMULATED_NOTE,
        gaps=read_gaps(store, run.id),
        crops={
            name: [(jpeg_uri(example.crop), example.score) for example in examples]
            for name, examples in findings.examples.items()
        },
        map=_map(findings.places) if findings.places else None,
    )


def _map(places: list[Place]) -> str:
    origin = places[0]
    to_metres = Proj(proj="aeqd", lat_0=origin.latitude, lon_0=origin.longitude, ellps="WGS84")
    east, north = np.array([to_metres(place.longitude, place.latitude) for place in places]).T
    diseased = np.array([place.diseased for place in places])
    with figure(8, 5) as drawn:
        axes = drawn.subplots()
        clear = diseased == 0
        axes.scatter(
            east[clear], north[clear], 22, "none", edgecolors="#53645a", label="none found"
        )
        if not clear.all():
            worst_last = np.argsort(diseased)[clear.sum() :]
            counts = diseased[worst_last]
            sizes = 40 + 160 * counts / counts.max()
            dots = axes.scatter(
                east[worst_last],
                north[worst_last],
                sizes,
                counts,
                cmap="YlOrRd",
                vmin=0,
                edgecolors="#1c2a22",
            )
            drawn.colorbar(
                dots, label="diseased leaves in the photo", ticks=MaxNLocator(integer=True)
            )
        axes.set_aspect("equal", "datalim")
        axes.set_xlabel(f"metres east of {origin.latitude:.6f}, {origin.longitude:.6f}")
        axes.set_ylabel("metres north")
        if clear.any():
            drawn.legend(loc="outside upper left")
        return png_uri(png_bytes(drawn))
