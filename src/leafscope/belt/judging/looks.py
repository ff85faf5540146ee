"""Knowing a bunch again by its look, after the picture was away."""

import math
from typing import Any

import cv2
import numpy as np
from pydantic import BaseModel, model_validator

from leafscope.core.arrays import Floats, Pixels

_SIDE = 40
_RIM, _SLACK = 2, 8
# The smaller a part is, the more often it resembles another bunch by chance.
_SAME_LOOK, _SAME_LOOK_OF_A_SLIVER = 0.6, 0.8


class BunchLook(BaseModel):
    """A bunch's box as a small grey square."""

    shades: str
    """In hexadecimal, row by row."""
    size: tuple[float, float] | None = None
    """The box's width and height, as shares of the frame's long side."""

    @model_validator(mode="before")
    @classmethod
    def _from_version_1(cls, stored: Any) -> Any:
        return {"shades": bytes(stored).hex()} if isinstance(stored, list) else stored

    @classmethod
    def of(cls, pixels: Pixels, box: Floats) -> "BunchLook":
        patch, size = _patch(pixels, box)
        return cls(shades=_resized(patch, _SIDE, _SIDE).tobytes().hex(), size=size)

    def is_in(self, pixels: Pixels, box: Floats, least_share: float) -> bool:
        """Whether the box shows this bunch, or a part that is at least `least_share` of it."""
        shades = np.frombuffer(bytes.fromhex(self.shades), np.uint8)
        side = math.isqrt(len(shades))
        patch, size = _patch(pixels, box)
        width, height = np.divide(size, self.size or size)
        columns, rows = round(side * width), round(side * height)
        if width * height < least_share or min(columns, rows) <= 3 * _RIM:
            return False
        if max(columns, rows) > side + 2 * _SLACK:
            return False
        known, seen = shades.reshape(side, side), _resized(patch, columns, rows)
        if np.array_equal(known, seen):
            return True
        inner = _detail(seen)[_RIM:-_RIM, _RIM:-_RIM]
        likeness = cv2.matchTemplate(np.pad(_detail(known), _SLACK), inner, cv2.TM_CCORR_NORMED)
        needed = np.interp(width * height, (0.2, 0.7), (_SAME_LOOK_OF_A_SLIVER, _SAME_LOOK))
        return bool(likeness.max() >= needed)


def _patch(pixels: Pixels, box: Floats) -> tuple[Pixels, tuple[float, float]]:
    left, top, right, bottom = box.clip(0, np.tile(pixels.shape[1::-1], 2) - 1).astype(int).tolist()
    patch = cv2.cvtColor(pixels[top : bottom + 1, left : right + 1], cv2.COLOR_RGB2GRAY)
    longest = max(pixels.shape[:2])
    return np.asarray(patch, np.uint8), (patch.shape[1] / longest, patch.shape[0] / longest)


def _resized(patch: Pixels, width: int, height: int) -> Pixels:
    return np.asarray(cv2.resize(patch, (width, height), interpolation=cv2.INTER_AREA), np.uint8)


def _detail(picture: Pixels) -> Floats:
    """Only the detail tells bunches apart, since each is a bright heap on a dark belt."""
    shades = picture.astype(np.float32)
    return np.asarray(cv2.GaussianBlur(shades, (0, 0), 0.6) - cv2.blur(shades, (5, 5)), np.float32)
