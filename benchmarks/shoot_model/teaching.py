"""What a thorough teacher adds to people's labels."""

import numpy as np

from leafscope.core.boxes import iou
from leafscope.evaluation.matching import pair_up

_LEAST_SCORE, _SAME_SHOOT_IOU, _SAME_BOX_IOU = 0.15, 0.3, np.array([0.45])
_TEACHERS_SAY = 0.2
"""Labellers differ on where a shoot ends, so each box moves this far towards the teacher's."""


def with_soft_labels(pixels, truth, teacher, zoom):
    """Boxes, and their certainty: 1 for a person's, and its score for one that the teacher adds."""
    found = teacher.at(_LEAST_SCORE)(pixels, scale=zoom, thorough=True)
    added = found[iou(found.boxes[:, None], truth.boxes).max(axis=1) < _SAME_SHOOT_IOU]
    boxes, twins = truth.boxes.copy(), pair_up(found, truth, _SAME_BOX_IOU)[0]
    rows = twins[twins >= 0]
    boxes[rows] += _TEACHERS_SAY * (found.boxes[twins >= 0] - boxes[rows])
    return np.vstack([boxes, added.boxes]), np.append(np.ones(len(boxes)), added.scores)
