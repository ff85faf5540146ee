"""Boundaries that miss the photos: by how much, and what most likely moved them."""

from collections.abc import Callable, Sequence

import numpy as np
import shapely

from leafscope.core.arrays import Floats
from leafscope.core.messages import Message
from leafscope.geo.boundaries import Plot
from leafscope.geo.chinese_maps import from_bd09, from_gcj02
from leafscope.geo.geography import metres_between

_NEAR_DEGREES = 2e-4
"""About 20 m: a hand-drawn line and a drone's position may each be off by some of that."""
_CAUSES: dict[str, Callable[[Floats], Floats]] = {
    "ground.cause-gcj02": from_gcj02,
    "ground.cause-bd09": from_bd09,
    "ground.cause-swapped": lambda points: points[:, ::-1],
    "ground.cause-longitude-sign": lambda points: points * (-1, 1),
    "ground.cause-latitude-sign": lambda points: points * (1, -1),
}


def far_from(plots: Sequence[Plot], positions: Sequence[tuple[float, float]]) -> Message | None:
    """None where the plots fit the `positions`, which are latitudes and longitudes."""
    if not plots or not positions:
        return None
    outlines = shapely.GeometryCollection([plot.outline for plot in plots])
    places = shapely.points(np.array(positions)[:, ::-1])
    line = shapely.get_coordinates(shapely.shortest_line(outlines, shapely.multipoints(places)))
    metres = metres_between(line[0], line[1])

    def near(shape: shapely.Geometry) -> int:
        shapely.prepare(shape)
        return int(shapely.dwithin(shape, places, _NEAR_DEGREES).sum())

    fits = {code: near(shapely.transform(outlines, undo)) for code, undo in _CAUSES.items()}
    best = max(fits, key=fits.__getitem__)
    # A large estate that is shifted still lies under some photos, and gives them the wrong plots.
    is_explained = fits[best] > 2 * near(outlines)
    if metres < 1:
        return Message("ground.plots-shifted", cause=Message(best)) if is_explained else None
    distance = (
        Message("ground.metres", value=round(metres))
        if metres < 2000
        else Message("ground.kilometres", value=round(metres / 1000))
    )
    cause = Message(best if is_explained else "ground.cause-unknown")
    return Message("ground.plots-far-off", distance=distance, cause=cause)
