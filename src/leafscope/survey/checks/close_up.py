"""A square as a person sees it: with some canopy around it, and the thorough model's dots."""

from collections.abc import Sequence

import numpy as np

from leafscope.core.arrays import Floats, Pixels
from leafscope.core.boxes import centres
from leafscope.inference.detector import Detector
from leafscope.survey.checks.squares import SpotSquare
from leafscope.survey.result import PhotoResult

_LEAST_SIDE = 300
"""In the model's pixels."""
_AROUND = 0.1
"""Of a square's side: a shoot that lies across its edge is seen whole."""


def view_around(square: SpotSquare, photo: PhotoResult) -> Floats:
    """x1, y1, x2, y2 of the picture to show. It is square, and may reach beyond the photo."""
    low, high = np.reshape(square.box, (2, 2))
    # A sliver at a plot's edge is shown hardly larger than a whole square.
    half = max(*(high - low), _LEAST_SIDE / photo.resampling) * (0.5 + _AROUND)
    return np.round([*((low + high) / 2 - half), *((low + high) / 2 + half)])


def within(view: Floats, photo: PhotoResult) -> list[int]:
    corners: list[int] = view.clip(0, [photo.width, photo.height] * 2).astype(int).tolist()
    return corners


def look_closely(
    detector: Detector, pixels: Pixels, photo: PhotoResult, view: Floats, classes: Sequence[str]
) -> Floats:
    """The boxes of the shoots in and around `view`, in the photo's pixels."""
    # A model that does not tile takes its scale from the whole photo.
    x1, y1, x2, y2 = within(view, photo) if detector.tiling else (0, 0, photo.width, photo.height)
    piece = np.ascontiguousarray(pixels[y1:y2, x1:x2])
    found = detector(piece, scale=photo.resampling, thorough=True)
    counted = np.isin(np.array(found.names)[found.classes], classes)
    boxes: Floats = found.boxes[counted] + np.array([x1, y1, x1, y1])
    return boxes


def dots_in(view: Floats, boxes: Floats) -> Floats:
    dots = centres(boxes).astype(float).round(1)
    shown: Floats = dots[((dots >= view[:2]) & (dots < view[2:])).all(axis=1)]
    return shown
