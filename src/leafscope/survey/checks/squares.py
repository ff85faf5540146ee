"""Cutting a plot's photographed ground into squares, and drawing them at random for checking."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from leafscope.core.arrays import Floats, Mask
from leafscope.core.boxes import centres
from leafscope.core.detections import Detections
from leafscope.inference.model_file import ModelCard
from leafscope.survey.estimate import spread
from leafscope.survey.result import PhotoResult, PlotResult, UsedGround

DRAWN = 200
"""A plot's squares that are drawn ahead, unless more are asked for."""
_SHOOTS_A_SIDE = 10
"""A square this many shoots wide holds about a dozen, and a finger can tell them apart."""
_SHARE_OF_MEAN = 0.15
_LEAST_WEIGHT = 0.75
"""Every whole square weighs this many shoots more, since the model may be blind to some."""


@dataclass(frozen=True)
class SpotSquare:
    ground: int
    """A place in the plot's `used`."""
    box: tuple[int, int, int, int]
    chance: float
    share_left: float
    """`Tally` explains these two."""

    def holds(self, points: Floats, ground: UsedGround) -> Mask:
        """A shoot belongs where its middle is, so that it is in one square only."""
        inside = ((points >= self.box[:2]) & (points < self.box[2:])).all(axis=1)
        return np.asarray(inside & _on(ground, points))


@dataclass(frozen=True)
class Population:
    """All the squares of a plot."""

    squares: int
    expected: float
    """The shoots that the model expects on them."""
    spread: float | None
    """The margin from where the photos were taken, by the model. None for a single photo."""


@dataclass(frozen=True, eq=False)
class Cut:
    """A plot's ground in squares."""

    population: Population
    grounds: list[int]
    boxes: list[tuple[int, int, int, int]]
    weights: Floats

    def draw(self, plot: str, seed: int, most: int = DRAWN) -> list[SpotSquare]:
        """One after another, each in proportion to its weight among those left."""
        rng = np.random.default_rng([seed, zlib.crc32(plot.encode(errors="replace"))])
        order = np.argsort(rng.exponential(size=len(self.weights)) / self.weights)
        weights = self.weights[order]
        left = np.cumsum(weights[::-1])[::-1]
        rows = zip(order[:most], (weights / left).tolist(), (left / left[0]).tolist(), strict=False)
        return [SpotSquare(self.grounds[at], self.boxes[at], *shares) for at, *shares in rows]


def cut(
    plot: PlotResult,
    photos: Sequence[PhotoResult],
    expected_in: Callable[[PhotoResult], Detections],
    object_size: float | None,
) -> Cut:
    """`photos` are those of `plot.used`. The scores of `expected_in` are chances of a shoot."""
    grounds, boxes, expected, sizes = [], [], [], []
    for place, (ground, photo) in enumerate(zip(plot.used, photos, strict=True)):
        side = _side_of(photo, object_size)
        region = region_of(ground, photo)
        left, top, right, bottom = region.bounds
        across, down = _edges(left, right, side), _edges(top, bottom, side)
        found = expected_in(photo)
        middles = centres(found.boxes)
        chances = found.scores * _on(ground, middles)
        shoots = np.histogramdd(middles, [across, down], weights=chances)[0]
        for (column, row), amount in np.ndenumerate(shoots):
            box = across[column], down[row], across[column + 1], down[row + 1]
            if size := (shapely.box(*box) & region).area / side**2:
                grounds.append(place)
                boxes.append(box)
                expected.append(amount)
                sizes.append(size)
    total, whole = float(sum(expected)), np.array(sizes)
    floor = _LEAST_WEIGHT * whole
    areas = np.array([ground.area for ground in plot.used])
    by_photo = np.bincount(grounds, expected + floor / 2, len(areas)).astype(float)
    population = Population(len(boxes), total, spread(by_photo, areas) if len(areas) > 1 else None)
    weights = expected + floor + _SHARE_OF_MEAN * total * whole / whole.sum()
    return Cut(population, grounds, boxes, weights)


def chances_of(found: Detections, card: ModelCard, resampling: float) -> Floats:
    """The shoots that each box stands for. Faint boxes matter: small buds score low."""
    if card.chance_curve:
        return card.chances(found, resampling) * card.chance_curve.gain
    # A box at the model's own confidence is about as often right as wrong.
    return (0.55 * found.scores / card.confidence).clip(max=1)


def region_of(ground: UsedGround, photo: PhotoResult) -> shapely.Geometry:
    frame = shapely.box(0, 0, photo.width, photo.height)
    return frame if ground.polygon is None else frame & shapely.make_valid(ground.polygon)


def _side_of(photo: PhotoResult, object_size: float | None) -> float:
    """In the photo's pixels."""
    if object_size is None:
        return max(photo.width, photo.height) / 4
    return _SHOOTS_A_SIDE * object_size / photo.resampling


def _edges(start: float, end: float, side: float) -> list[int]:
    start, end = np.floor(start), np.ceil(end)
    edges = np.linspace(start, end, max(1, round((end - start) / side)) + 1)
    return [round(edge) for edge in edges.tolist()]


def _on(ground: UsedGround, points: Floats) -> Mask:
    if ground.polygon is None:
        return np.ones(len(points), bool)
    return np.asarray(shapely.intersects_xy(ground.polygon, *points.T), bool)
