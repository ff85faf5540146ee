"""The survey's two pictures: where the shoots are, and how each plot stands to the threshold."""

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import Normalize
from matplotlib.lines import Line2D

from leafscope.core.plots import figure, png_bytes
from leafscope.survey.ground.coverage import outline_of
from leafscope.survey.ground.geography import to_metres
from leafscope.survey.results import PlotResult, SurveyResult

VERDICT_WORDS = {"ready": "ready", "not_ready": "not ready", "unknown": "unknown"}
_MARKS = {"ready": ("#1b7837", "^"), "not_ready": ("#7a5195", "v"), "unknown": ("#a86b00", "o")}
_LONGEST_LABEL = 28
_MOST_BARS = 40
_LEAST_VISIBLE_SHARE = 1 / 80


def density_map(result: SurveyResult, threshold: float) -> bytes | None:
    """A PNG, or None where nothing has a position."""
    photos = [(p, shape) for p in result.photos if (shape := outline_of(p.reading))]
    plots = [plot for plot in result.plots if plot.outline]
    # Neither a stray photo nor an unflown plot far away should shrink the flight to a dot.
    framed = [plot.outline for plot in plots if plot.photos] or [
        *(plot.outline for plot in plots),
        *(shape for _, shape in photos),
    ]
    if not framed:
        return None
    west, south, east, north = shapely.total_bounds(framed)
    origin = south, west
    across, up = to_metres(np.array([east, north]), origin)
    border = 0.08 * max(across, up, 10)
    is_wide = max(across, up) * _LEAST_VISIBLE_SHARE > 2

    height = np.clip(9 * (up + 2 * border) / (across + 2 * border) + 0.6, 3.2, 8)
    with figure(10, height, [plot.name for plot in plots]) as drawn:
        axes = drawn.subplots()
        used = [
            (p, to_metres(shapely.get_coordinates(s), origin)) for p, s in photos if p.used_area
        ]
        if used:
            densities = np.array([photo.density for photo, _ in used], float)
            scale = Normalize(0, max(float(densities.max()), 1.2 * threshold))
            patches = PolyCollection([ring for _, ring in used], array=densities, norm=scale)
            axes.add_collection(patches)
            if is_wide:
                x, y = np.array([ring[:-1].mean(axis=0) for _, ring in used]).T
                axes.scatter(x, y, s=22, c=densities, norm=scale, marker="s")
            bar = drawn.colorbar(patches, label=f"shoots per m² (line: {threshold:g})", aspect=16)
            bar.ax.axhline(threshold, color="#d7191c", linewidth=2.5)
        if unused := [shape.centroid for photo, shape in photos if not photo.used_area]:
            places = to_metres(shapely.get_coordinates(unused), origin)
            axes.plot(*places.T, "x", color="#666", label="photo not used")
            drawn.legend(loc="outside lower left")
        for plot in plots:
            _draw_plot(axes, plot, origin)
        axes.set(xlim=(-border, across + border), ylim=(-border, up + border), aspect="equal")
        axes.set(xlabel="metres east", ylabel="metres north")
        return png_bytes(drawn)


def _draw_plot(axes: Axes, plot: PlotResult, origin: tuple[float, float]) -> None:
    assert plot.outline is not None
    for ring in shapely.get_rings(shapely.get_parts(plot.outline)):
        axes.plot(*to_metres(shapely.get_coordinates(ring), origin).T, color="#222", linewidth=1.2)
    west, _, east, north = plot.outline.bounds
    x, y = to_metres(np.array([(west + east) / 2, north]), origin)
    label = f"{_label(plot)}\n{VERDICT_WORDS[plot.estimate.verdict]}"
    ground = {"facecolor": "white", "edgecolor": "#222", "boxstyle": "round", "alpha": 0.9}
    text = axes.text(x, y, label, ha="center", va="center", size=9, bbox=ground, clip_on=True)
    text.set_in_layout(False)


def interval_chart(result: SurveyResult, threshold: float) -> bytes | None:
    """A PNG, or None where no plot has a density."""
    plots = [plot for plot in result.plots if plot.order][:_MOST_BARS]
    if not plots:
        return None
    with figure(10, 1.1 + 0.36 * len(plots), [plot.name for plot in plots]) as drawn:
        axes = drawn.subplots()
        for row, plot in enumerate(plots):
            estimate = plot.estimate
            colour, marker = _MARKS[estimate.verdict]
            axes.plot([estimate.density or 0], [row], marker, color=colour, markersize=9)
            if estimate.low is not None and estimate.high is not None:
                axes.hlines(row, estimate.low, estimate.high, color=colour, linewidth=2.5)
        axes.axvline(threshold, color="#d7191c", linestyle="--")
        axes.set_yticks(range(len(plots)), [_label(plot) for plot in plots])
        axes.set(xlim=(0, None), ylim=(len(plots) - 0.5, -0.5), xlabel="shoots per m²")
        keys = [
            Line2D([], [], color=colour, marker=marker, label=VERDICT_WORDS[verdict])
            for verdict, (colour, marker) in _MARKS.items()
        ]
        keys.append(Line2D([], [], color="#d7191c", linestyle="--", label="threshold"))
        drawn.legend(handles=keys, loc="outside upper right", ncols=4)
        return png_bytes(drawn)


def _label(plot: PlotResult) -> str:
    name = plot.name.encode(errors="replace").decode()
    short = name if len(name) <= _LONGEST_LABEL else name[: _LONGEST_LABEL - 1] + "…"
    return f"{plot.order}. {short}" if plot.order else short
