"""Non-maximum suppression with no cap on boxes."""

import numpy as np

from leafscope.core.arrays import Floats, Ints
from leafscope.core.boxes import iou
from leafscope.inference.spatial_hash import nearby_pairs

_FIRST_ROUND = 1024


def suppress(boxes: Floats, scores: Floats, groups: Ints, limit: float) -> Ints:
    """The rows that greedy NMS keeps within each group, best first. Ties go to the earlier row."""
    waiting = np.argsort(-scores, kind="stable")
    kept = waiting[:0]
    # The best boxes go first, so that a heap on one object is gone before all its pairs are made.
    size = _FIRST_ROUND
    while len(waiting):
        rows = np.concatenate([kept, waiting[:size]])
        kept, waiting = rows[_survivors(boxes[rows], groups[rows], limit)], waiting[size:]
        size = max(_FIRST_ROUND, 2 * len(kept))
    return kept


def _survivors(boxes: Floats, groups: Ints, limit: float) -> Ints:
    """For boxes in falling order of score."""
    better, worse = nearby_pairs(boxes, groups)
    overlapping = iou(boxes.take(better, 0), boxes.take(worse, 0)) > limit
    better, worse = better[overlapping], worse[overlapping]
    alive = np.ones(len(boxes), bool)
    while len(better):
        # A box that no living box threatens is safe, and those that it threatens go.
        threatened = np.zeros_like(alive)
        threatened[worse] = True
        alive[worse[~threatened[better]]] = False
        undecided = alive[better] & alive[worse]
        better, worse = better[undecided], worse[undecided]
    return np.flatnonzero(alive)
