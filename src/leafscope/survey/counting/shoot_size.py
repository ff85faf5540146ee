"""Finding the size of each plot's shoots, and so the resampling at which the model sees them best.

Only a plot's own photos decide, so its figure is the same whatever else was flown that day.
"""

import statistics
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

import numpy as np

from leafscope.core.arrays import Pixels
from leafscope.core.detections import Detections
from leafscope.core.errors import UnreadableImageError
from leafscope.core.images.photo_metadata import read_metadata
from leafscope.core.images.reading import read_image
from leafscope.inference.detector import Detector
from leafscope.inference.engines.base import cpu_streams
from leafscope.inference.loading import LoadedModel
from leafscope.inference.scale import Probe, find_scale
from leafscope.survey.counting.photo_source import is_thermal
from leafscope.survey.counting.readings import geometry_of, pixels_per_metre
from leafscope.survey.counting.whole_files import read_whole
from leafscope.survey.settings import SHOOT_SIZE, Scale

LARGEST_BELIEVED = 0.06
"""Metres."""
PHOTOS_CONSIDERED = 24
"""Only a plot's first photos decide, so that a watch decides as a run does."""
_PHOTOS_TRIED = 3


@dataclass(frozen=True)
class ShootSize:
    """In metres."""

    resampled_for: float = SHOOT_SIZE
    measured: float | None = None
    is_unfamiliar: bool = False
    """At no scale did the model find much that it knows."""

    @classmethod
    def usual(cls, sizes: Iterable["ShootSize"]) -> "ShootSize":
        """The median of those that were measured or, failing those, of all."""
        sizes = list(sizes) or [cls()]
        measured = [size for size in sizes if size.measured] or sizes
        middle = statistics.median_low(size.measured or 0 for size in measured)
        return next(size for size in measured if (size.measured or 0) == middle)


class SizeFinder:
    def __init__(
        self,
        model: LoadedModel,
        classes: Sequence[str],
        scale: Scale,
        may_read: Callable[[Path], bool],
    ) -> None:
        self._network, self._classes = Detector(model).unadapted(), classes
        self._scale, self._may_read = scale, may_read
        self._object_size = model.card.object_size or 0

    def find(self, paths: Sequence[Path]) -> ShootSize:
        """`paths` are one plot's."""
        paths = paths[:PHOTOS_CONSIDERED]
        places = np.linspace(0, len(paths) - 1, min(len(paths), _PHOTOS_TRIED))
        spread = [paths[round(place)] for place in places]
        spare = map(self._probe, (path for path in paths if path not in spread))
        with ThreadPoolExecutor(cpu_streams()) as pool:
            probes = chain(pool.map(self._probe, spread), spare)
            tried = list(islice(filter(None, probes), _PHOTOS_TRIED))
        if not tried:
            return ShootSize()
        per_metre = tried[0][1]
        found = find_scale(
            self._network.card,
            [probe for probe, _ in tried],
            [per_metre / own for _, own in tried],
            likely=self._object_size / (SHOOT_SIZE * per_metre),
        )
        if found is None:
            return ShootSize(is_unfamiliar=True)
        return ShootSize(
            self._object_size / (found.scale * per_metre), found.object_size / per_metre
        )

    def _probe(self, path: Path) -> tuple[Probe, float] | None:
        """With its pixels per metre. None for a photo that can give no density."""
        if is_thermal(path.name) or not self._may_read(path):
            return None
        largest = replace(self._scale, shoot_size=LARGEST_BELIEVED)
        try:
            content = read_whole(path).content
            geometry = geometry_of(read_metadata(path, content), largest, self._object_size)
            if geometry.problem or not geometry.footprint:
                return None
            pixels = read_image(path, data=content)
        except (UnreadableImageError, MemoryError):
            return None  # The survey itself names it.
        per_metre = pixels_per_metre(geometry.footprint)
        # Shrunk far enough, a blurred photo looks sharp, and would argue for that scale.
        assumed = min(1, self._object_size / (SHOOT_SIZE * per_metre))
        if self._network.flaw(pixels, scale=assumed):
            return None
        return Probe(pixels, self._shoots), per_metre

    def _shoots(self, pixels: Pixels, scale: float) -> Detections:
        found = self._network(pixels, scale=scale)
        return found[np.isin(found.names, self._classes)[found.classes]]
