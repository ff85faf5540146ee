"""Changing a picture's light and colour as another day or camera would."""

import cv2
import numpy as np
from numpy.random import Generator

from leafscope.core.arrays import Pixels

_LEVELS = np.linspace(0, 1, 256)[:, None]
_LUMA = np.array([[0.299, 0.587, 0.114]] * 3)


def _look_up(pixels: Pixels, table: np.ndarray) -> Pixels:
    return np.asarray(cv2.LUT(pixels, table.clip(0, 255).astype(np.uint8)[None]), np.uint8)


def another_camera(pixels: Pixels, random: Generator, strength: float) -> Pixels:
    def factor(spread: float, count: int = 1) -> np.ndarray:
        return np.exp(random.uniform(-spread, spread, count) * strength)

    saturation = factor(0.6)
    mixed = cv2.transform(pixels, _LUMA + saturation * (np.eye(3) - _LUMA))
    curve = _LEVELS ** (factor(0.5) * factor(0.1, 3)) * factor(0.25) * factor(0.1, 3)
    pixels = _look_up(np.asarray(mixed), ((curve - 0.5) * factor(0.35) + 0.5) * 255 + 0.5)
    if random.random() < 0.4 * strength:
        # Above 0 this blurs, and below it sharpens.
        softness = random.uniform(-1, 1)
        blurred = cv2.GaussianBlur(pixels, (5, 5), 1.1)
        pixels = np.asarray(cv2.addWeighted(blurred, softness, pixels, 1 - softness, 0), np.uint8)
    return pixels


def shift_hsv(pixels: Pixels, random: Generator) -> Pixels:
    table = _LEVELS * 255 * (1 + random.uniform(-1, 1, 3) * (0.015, 0.7, 0.4))
    table[:, 0] %= 180
    shifted = _look_up(np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2HSV)), table)
    return np.asarray(cv2.cvtColor(shifted, cv2.COLOR_HSV2RGB), np.uint8)
