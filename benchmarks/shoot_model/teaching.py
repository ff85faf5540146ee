"""Soft labels for the shoots that the labellers left out, from a thorough teacher."""

import numpy as np

from leafscope.core.boxes import iou

_LEAST_SCORE, _SAME_SHOOT_IOU = 0.15, 0.3


def add_soft_labels(canopy, teacher):
    """Each is taught a score as high as the teacher's, where it was taught as background."""
    found = teacher.at(_LEAST_SCORE)(canopy.pixels, thorough=True)
    added = found[iou(found.boxes[:, None], canopy.boxes).max(axis=1) < _SAME_SHOOT_IOU]
    canopy.boxes = np.vstack([canopy.boxes, added.boxes])
    canopy.certainty = np.append(canopy.certainty, added.scores)
