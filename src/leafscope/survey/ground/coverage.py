"""Which ground each photo adds to a plot, so that no shoot is counted twice.

Shapes stay in degrees. Over a few metres degrees are linear in metres, so the share of a
footprint that a piece takes is the same in both.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from leafscope.core.boxes import centres
from leafscope.geo.geography import to_degrees
from leafscope.survey.ground.footprint import Footprint
from leafscope.survey.readings import Reading

_SLIVER = 0.01


@dataclass(frozen=True)
class Sample:
    """Ground that no earlier photo showed, and the shoots on it."""

    count: int
    area: float


def outline_of(reading: Reading) -> shapely.Geometry | None:
    """The photo's footprint on the map, or failing that its position."""
    footprint, position = reading.view.footprint, reading.metadata.position
    if position is None:
        return None
    if footprint is None:
        return shapely.Point(position[::-1])
    return shapely.Polygon(to_degrees(footprint.corners, position))


def samples_of(readings: Sequence[Reading], boundary: shapely.Geometry | None) -> list[Sample]:
    """A sample for each reading, all of which must have footprints.

    An error in position moves the line between two photos, but favours neither dense nor sparse
    ground, so the density stays unbiased.
    """
    outlines = np.array([outline_of(reading) for reading in readings], object)
    index = shapely.STRtree(outlines)
    samples = []
    for place, (reading, outline) in enumerate(zip(readings, outlines, strict=True)):
        footprint = reading.view.footprint
        assert footprint is not None
        if outline is None:
            samples.append(Sample(len(reading.found), footprint.area))
            continue
        piece = outline if boundary is None else outline & boundary
        for earlier in sorted(index.query(outline)):
            if earlier >= place or piece.is_empty:
                break
            piece -= outlines[earlier]
        samples.append(_sample(reading, footprint, piece, piece.area / outline.area))
    return samples


def _sample(
    reading: Reading, footprint: Footprint, piece: shapely.Geometry, share: float
) -> Sample:
    if share > 1 - 1e-6:
        return Sample(len(reading.found), footprint.area)
    if share < _SLIVER:
        return Sample(0, 0)
    assert reading.metadata.position is not None
    shoots = footprint.on_ground(centres(reading.found.boxes))
    inside = shapely.intersects_xy(piece, *to_degrees(shoots, reading.metadata.position).T)
    return Sample(int(inside.sum()), share * footprint.area)
