"""Deciding from the labels how a network should see the photos."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from leafscope.core.arrays import Floats
from leafscope.core.boxes import area
from leafscope.core.errors import LeafscopeError
from leafscope.core.messages import Message
from leafscope.datasets.dataset import Sample
from leafscope.inference.model_file import Tiling

_SIZES = (320, 416, 512, 640)
_CROP = 256
_SMALLEST_EASY = 24
"""Pixels, as the root of a box's area: three of the finest cells."""
_LARGEST_USEFUL = 64
"""A median box above this gains nothing from its pixels, so tiles are cut from a smaller copy."""


@dataclass(frozen=True)
class Framing:
    size: int
    tiling: Tiling | None
    crop: int | None = None
    """The side of the pieces that it learns from, where it detects in larger pictures."""
    zooms: tuple[float, float] = (0.6, 1.9)
    """Of those pieces. A few photos show few sizes of object, so they are zoomed far."""

    @property
    def side(self) -> int:
        """Of a training picture."""
        return self.crop or self.size

    def scale_for(self, sample: Sample) -> float:
        """What a photo is resized by before the network sees it."""
        return self.tiling.scale if self.tiling else self.size / max(sample.width, sample.height)


def median_object(samples: Sequence[Sample]) -> float:
    """The root of the median box's area."""
    return float(np.median(np.concatenate([np.sqrt(area(sample.boxes)) for sample in samples])))


def object_shares(samples: Sequence[Sample]) -> Floats:
    """The root of each box's area, as a share of its photo's long side."""
    return np.concatenate([np.sqrt(area(s.boxes)) / max(s.width, s.height) for s in samples])


def choose_framing(
    samples: Sequence[Sample],
    size: int | None,
    tiles: bool | None,
    scale: float | None = None,
    *,
    large_tiles: bool = False,
) -> Framing:
    """Crops and tiles where shrinking a photo would lose its objects; else a size that fits."""
    longest = np.concatenate([np.full(len(s.boxes), max(s.width, s.height)) for s in samples])
    shares = object_shares(samples)
    if tiles is None:
        would_shrink = np.median(longest) > 1.5 * _SIZES[-1]
        tiles = bool(would_shrink and np.median(shares) * _SIZES[-1] < _SMALLEST_EASY)
    if tiles:
        scale = scale or min(1.0, round(_LARGEST_USEFUL / median_object(samples), 2))
        side, overlap = (1024, 0.0625) if large_tiles else (640, 0.1)
        return Framing(size or _CROP, Tiling(size=side, overlap=overlap, scale=scale))
    if scale:
        raise LeafscopeError(Message("training.scale-needs-tiles"))
    small = np.percentile(shares, 10)
    fitting = next((side for side in _SIZES if small * side >= _SMALLEST_EASY), _SIZES[-1])
    return Framing(size or fitting, None)
