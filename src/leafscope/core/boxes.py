"""Arithmetic on boxes, given as x1, y1, x2, y2 along the last axis.

Functions of two arrays broadcast: `iou(a, b)` compares row with row, and
`iou(a[:, None], b)` every row of `a` with every row of `b`.
"""

import numpy as np

from leafscope.core.arrays import Floats

_TINY = 1e-9


def sides(boxes: Floats) -> Floats:
    """Width and height; an inverted box has none."""
    return np.maximum(boxes[..., 2:] - boxes[..., :2], 0)


def centres(boxes: Floats) -> Floats:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def area(boxes: Floats) -> Floats:
    lengths = sides(boxes)
    return lengths[..., 0] * lengths[..., 1]


def intersect(a: Floats, b: Floats) -> Floats:
    """The part that both cover, which has no area where they are apart."""
    corners = np.maximum(a[..., :2], b[..., :2]), np.minimum(a[..., 2:], b[..., 2:])
    return np.concatenate(corners, axis=-1)


def iou(a: Floats, b: Floats) -> Floats:
    shared = area(intersect(a, b))
    ratio: Floats = shared / np.maximum(area(a) + area(b) - shared, _TINY)
    return ratio


def share_inside(a: Floats, b: Floats) -> Floats:
    """How much of `a` lies inside `b`, from 0 to 1."""
    share: Floats = area(intersect(a, b)) / np.maximum(area(a), _TINY)
    return share


def clip(boxes: Floats, width: float, height: float) -> Floats:
    return np.clip(boxes, 0, np.array([width, height, width, height], boxes.dtype))
