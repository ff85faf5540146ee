"""The crops that tea-shoots learns from."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
import torch

from leafscope.core.boxes import area, centres, clip, sides
from leafscope.core.images import read_image
from leafscope.inference.tiling import PADDING
from leafscope.training.data.colour import another_camera

SIDE = 256
_USUAL_SHOOT = 46


@dataclass
class Canopy:
    pixels: np.ndarray
    halved: np.ndarray
    boxes: np.ndarray
    certainty: np.ndarray
    """1 for a person's label, and less for one that the teacher added."""
    zoom: float
    """Brings a close camera's shoots part of the way to the usual size, so a crop holds more."""
    share: float
    """How often it is cropped, against the other photos."""
    focus: np.ndarray | None = None
    """Each box's chance of being the one that a crop is cut around. None is even."""

    @classmethod
    def of(cls, sample):
        pixels = read_image(sample.image)
        halved = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        zoom = min(1.05, (_USUAL_SHOOT / np.median(np.sqrt(area(sample.boxes)))) ** 0.7)
        count = len(sample.boxes)
        return cls(pixels, halved, sample.boxes, np.ones(count), zoom, zoom * math.sqrt(count))

    def focus_on_small(self):
        weights = self.certainty * _USUAL_SHOOT / np.sqrt(area(self.boxes)).clip(16) / self.zoom
        self.focus, self.share = weights / weights.sum(), self.zoom * math.sqrt(weights.sum())


def _crop(canopy, random):
    zoom = canopy.zoom * math.exp(random.uniform(math.log(0.68), math.log(1.5)))
    stretch = math.exp(random.uniform(-0.12, 0.12))
    # A box says too little of its shoot's shape to be turned far, except by right angles.
    angle = math.radians(random.uniform(-12, 12)) * (random.random() < 0.5)
    angle += random.integers(4) * math.pi / 2
    turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
    linear = turn * [zoom * stretch * random.choice([-1, 1]), zoom / stretch]

    extent, view = np.array(canopy.pixels.shape[1::-1]), SIDE / zoom
    middle = random.uniform(0, extent)
    if random.random() < 0.6:
        box = random.choice(canopy.boxes, p=canopy.focus)
        middle = centres(box) + random.uniform(-0.4, 0.4, 2) * view
    shift = SIDE / 2 - linear @ np.clip(middle, 0.45 * view, extent - 0.45 * view)

    source, seen = (canopy.halved, linear * 2) if zoom < 0.55 else (canopy.pixels, linear)
    # OpenCV counts from pixel centres, and boxes from pixel corners.
    matrix = np.column_stack([seen, shift + seen.sum(axis=1) / 2 - 0.5])
    method = random.choice([cv2.INTER_LINEAR, cv2.INTER_CUBIC])
    pixels = cv2.warpAffine(source, matrix, (SIDE, SIDE), flags=method, borderValue=(PADDING,) * 3)

    # Each box becomes that of the ellipse inside it.
    middles = centres(canopy.boxes) @ linear.T + shift
    reach = np.sqrt(np.square(sides(canopy.boxes) / 2) @ np.square(linear).T)
    moved = np.hstack([middles - reach, middles + reach])
    boxes = clip(moved, SIDE, SIDE)
    kept = (area(boxes) >= 0.4 * area(moved)) & (sides(boxes) >= 2).all(axis=1)
    return another_camera(pixels, random, 1.0), np.column_stack([boxes, canopy.certainty])[kept]


def batch(canopies, step, count):
    """Pixels, and a row per shoot: picture, class, x1, y1, x2, y2, certainty."""
    random = np.random.default_rng(step)
    shares = np.array([canopy.share for canopy in canopies])
    chosen = random.choice(len(canopies), count, p=shares / shares.sum())
    crops = [_crop(canopies[index], random) for index in chosen]
    labels = [
        np.column_stack([np.full(len(rows), picture), np.zeros(len(rows)), rows])
        for picture, (_, rows) in enumerate(crops)
    ]
    pixels = np.stack([pixels for pixels, _ in crops])
    return torch.from_numpy(pixels), torch.from_numpy(np.concatenate(labels)).float()
