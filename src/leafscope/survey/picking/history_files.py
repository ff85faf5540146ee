"""The files of `survey history`: a table, and a chart with a panel for each plot."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from leafscope.core.plots import figure, save_figure
from leafscope.core.tables import write_csv
from leafscope.survey.folders import folder_without
from leafscope.survey.picking.history import FLIGHT_KEYS, PlotHistory, flown

_PANELS_A_PAGE = 24
_COLUMNS = 3


def write_history(wanted: Path, histories: Sequence[PlotHistory]) -> Path:
    """Returns the folder used."""
    folder = folder_without(wanted, ["history.csv", "history*.png"])
    rows = (
        (history.name, *(getattr(flight, key) for key in FLIGHT_KEYS))
        for history in histories
        for flight in history.flights
    )
    write_csv(folder / "history.csv", ("plot", *FLIGHT_KEYS), rows)
    for page, start in enumerate(range(0, len(histories), _PANELS_A_PAGE), 1):
        name = "history.png" if page == 1 else f"history-{page}.png"
        _write_chart(folder / name, histories[start : start + _PANELS_A_PAGE])
    return folder


def _write_chart(path: Path, shown: Sequence[PlotHistory]) -> None:
    columns = min(len(shown), _COLUMNS)
    rows = -(-len(shown) // columns)
    with figure(1 + 4 * columns, 0.4 + 3 * rows, [history.name for history in shown]) as drawn:
        for place, history in enumerate(shown, 1):
            _draw(drawn.add_subplot(rows, columns, place), history)
        drawn.supylabel("shoots per m², with 95% interval", size=10)
        save_figure(drawn, path)


def _draw(axes: Axes, history: PlotHistory) -> None:
    flights, day = history.flights, history.forecast.day
    days = [flown(flight).toordinal() for flight in flights]
    axes.plot(days, [flight.density for flight in flights], "o-", color="#1b7837")
    lows, highs = np.array([(flight.low, flight.high) for flight in flights], float).T
    axes.vlines(days, lows, highs, color="#1b7837", alpha=0.45, linewidth=2.5)
    axes.axhline(history.threshold, color="#d7191c", linestyle="--")
    end = day.toordinal() if day else days[-1]
    if day:
        ahead = [days[-1], end], [flights[-1].density, history.threshold]
        axes.plot(*ahead, ":", color="#1b7837", marker="*", markersize=13, markevery=[1])
    axes.set_xlim(days[0] - 1, end + 1)
    axes.set_ylim(0, 1.1 * np.nanmax([history.threshold, *highs, *(f.density for f in flights)]))
    axes.set_title(history.name[:40] + (f"\nready about {day}" if day else ""), size=10)
    ticks = range(days[0], end + 1, 1 + (end - days[0]) // 5)
    axes.set_xticks(ticks, [f"{date.fromordinal(tick):%d %b\n%Y}" for tick in ticks])
