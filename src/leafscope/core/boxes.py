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
    return _span(boxes[..., 0], boxes[..., 2]) * _span(boxes[..., 1], boxes[..., 3])


def _span(start: Floats, end: Floats) -> Floats:
    return np.maximum(end - start, 0)


def _shared_area(a: Floats, b: Floats) -> Floats:
    # Side by side, since NumPy is several times slower over an axis of two.
    width, height = (
        _span(np.maximum(a[..., n], b[..., n]), np.minimum(a[..., n + 2], b[..., n + 2]))
        for n in (0, 1)
    )
    return width * height


def intersect(a: Floats, b: Floats) -> Floats:
    """The part that both cover, which has no area where they are apart."""
    corners = np.maximum(a[..., :2], b[..., :2]), np.minimum(a[..., 2:], b[..., 2:])
    return np.concatenate(corners, axis=-1)


def iou(a: Floats, b: Floats) -> Floats:
    shared = _shared_area(a, b)
    ratio: Floats = shared / np.maximum(area(a) + area(b) - shared, _TINY)
    return ratio


def share_inside(a: Floats, b: Floats) -> Floats:
    """How much of `a` lies inside `b`, from 0 to 1."""
    share: Floats = _shared_area(a, b) / np.maximum(area(a), _TINY)
    return share


def clip(boxes: Floats, width: float, height: float) -> Floats:
    return np.clip(boxes, 0, np.array([width, height, width, height], boxes.dtype))
