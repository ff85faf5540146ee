"""A survey's plots and photos, laid out for an SVG map with north up."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from leafscope.core.charts import round_step
from leafscope.records.events import Record
from leafscope.survey.ground.geography import to_metres

WIDTH = 640
_MOST_HEIGHT = 420
_MARGIN = 44
_SHADE_EDGES = (0.5, 0.75, 1, 1.25)
"""As shares of the threshold."""


@dataclass(frozen=True)
class Shape:
    path: str
    top: tuple[float, float]
    """The middle of its northern edge."""
    width: float
    facts: Record
    shade: int | None


@dataclass(frozen=True)
class PlotMap:
    width: int
    height: float
    plots: list[Shape]
    photos: list[Shape]
    edges: list[float]
    """The densities at which the shade changes."""
    bar_metres: float
    bar_length: float


def lay_out(plots: Sequence[Record], photos: Sequence[Record], threshold: float) -> PlotMap | None:
    """From GeoJSON features. None where nothing has a position."""
    # Neither a stray photo nor an unflown plot far away should shrink the flight to a dot.
    framed = [plot for plot in plots if plot["properties"]["photos"]] or [*plots, *photos]
    if not framed:
        return None
    west, south, east, north = shapely.total_bounds([_geometry(each) for each in framed])
    origin = (south + north) / 2, (west + east) / 2
    across, up = np.maximum(2 * to_metres(np.array([east, north]), origin), 3).tolist()
    zoom = min((WIDTH - _MARGIN) / across, _MOST_HEIGHT / up)
    height = up * zoom + 2 * _MARGIN
    edges = [share * threshold for share in _SHADE_EDGES]

    def place(feature: Record) -> Shape:
        geometry, facts = _geometry(feature), feature["properties"]
        parts = shapely.get_parts(geometry)
        rings = shapely.get_rings(parts) if geometry.area else parts
        lines = [
            to_metres(shapely.get_coordinates(ring), origin) * (zoom, -zoom)
            + (WIDTH / 2, height / 2)
            for ring in rings
        ]
        path = "".join("M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in line) + "Z" for line in lines)
        (left, top), (right, _) = np.vstack(lines).min(axis=0), np.vstack(lines).max(axis=0)
        shade = sum(facts["density"] > edge for edge in edges) if facts.get("used_m2") else None
        middle = round((left + right) / 2, 1)
        return Shape(path, (middle, round(top, 1)), right - left, facts, shade)

    bar = round_step(WIDTH / zoom / 10)
    shapes = [place(plot) for plot in plots], [place(photo) for photo in photos]
    return PlotMap(WIDTH, round(height), *shapes, edges, bar, round(bar * zoom, 1))


def _geometry(feature: Record) -> shapely.Geometry:
    return shapely.geometry.shape(feature["geometry"])
