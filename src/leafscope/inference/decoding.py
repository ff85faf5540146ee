"""From a network's outputs to boxes, for just the cells that pass the confidence."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from leafscope.core.arrays import Floats
from leafscope.core.detections import Detections
from leafscope.inference.model_file import ModelCard


@lru_cache(maxsize=32)
def cell_layout(shape: tuple[int, int], strides: tuple[int, ...]) -> tuple[Floats, Floats]:
    """Each cell's centre (x, y) and stride, in the order of a network's outputs."""
    centres = [
        (np.mgrid[: shape[0] // stride, : shape[1] // stride][::-1].reshape(2, -1).T + 0.5) * stride
        for stride in strides
    ]
    sizes = np.repeat(strides, [len(level) for level in centres])
    return np.concatenate(centres).astype(np.float32), sizes.astype(np.float32)


@dataclass(frozen=True)
class CellDecoder:
    card: ModelCard

    def __call__(
        self, outputs: Sequence[Floats], shape: tuple[int, int], confidence: float
    ) -> Detections:
        """One picture's boxes. A cell gives its best class only."""
        logits, distances = outputs
        lowest = math.log(confidence / (1 - confidence)) if confidence < 1 else math.inf
        # A little under, so that rounding cannot drop a score that equals the confidence.
        cells = np.unique(np.flatnonzero(logits >= lowest - 1e-3) // logits.shape[1])
        passed = logits[cells]
        bins = distances[cells].reshape(len(cells), 4, distances.shape[1] // 4)
        odds = np.exp(bins - bins.max(axis=2, keepdims=True))
        steps = np.arange(bins.shape[2], dtype=np.float32)
        centres, strides = (array[cells] for array in cell_layout(shape, self.card.strides))
        reach = (odds * steps).sum(axis=2) / odds.sum(axis=2) * strides[:, None]
        boxes = np.concatenate([centres - reach[:, :2], centres + reach[:, 2:]], axis=1)
        scores = 1 / (1 + np.exp(-passed.max(axis=1)))
        found = Detections(boxes, scores, passed.argmax(axis=1), self.card.names)
        return found[scores >= confidence]
