"""Making a fresh training picture out of the photos."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.random import Generator

from leafscope.core.arrays import Floats, Ints, Pixels
from leafscope.core.boxes import area, centres, clip, sides
from leafscope.core.images.resizing import resize
from leafscope.inference.tiling import PADDING
from leafscope.training.data.colour import another_camera, another_farm, shift_hsv
from leafscope.training.recipes import Variation


@dataclass(frozen=True)
class TrainingSample:
    pixels: Pixels
    boxes: Floats
    classes: Ints
    in_true_light: Pixels | None = None
    """The same view before its colours were changed, where they were changed far."""

    @property
    def extent(self) -> Floats:
        """Width and height."""
        return np.array(self.pixels.shape[1::-1], float)


def window(
    sample: TrainingSample,
    middle: Floats,
    zoom: Floats,
    size: tuple[int, int],
    visible: float = 0.4,
    degrees: float = 0,
) -> TrainingSample:
    """The view around `middle`, with the boxes that keep a `visible` share of their area."""
    linear = cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2] * zoom
    shift = np.divide(size, 2) - linear @ middle
    # OpenCV counts from pixel centres, and boxes from pixel corners.
    matrix = np.column_stack([linear, shift + (linear.sum(axis=1) - 1) / 2])
    pixels = cv2.warpAffine(sample.pixels, matrix, size, borderValue=(PADDING,) * 3)
    # A turned box is that of the ellipse inside it, since its corners hold no object.
    middles = centres(sample.boxes) @ linear.T + shift
    reach = np.sqrt(np.square(sides(sample.boxes) / 2) @ np.square(linear).T)
    moved = np.hstack([middles - reach, middles + reach])
    boxes = clip(moved, *size)
    kept = (area(boxes) >= visible * area(moved)) & (sides(boxes) >= 2).all(axis=1)
    return TrainingSample(np.asarray(pixels, np.uint8), boxes[kept], sample.classes[kept])


def turn(
    sample: TrainingSample, *, mirror: bool, flip: bool = False, transpose: bool = False
) -> TrainingSample:
    pixels: MatLike = sample.pixels
    boxes = sample.boxes.copy()
    if mirror:
        pixels, boxes[:, [2, 0]] = cv2.flip(pixels, 1), sample.extent[0] - boxes[:, [0, 2]]
    if flip:
        pixels, boxes[:, [3, 1]] = cv2.flip(pixels, 0), sample.extent[1] - boxes[:, [1, 3]]
    if transpose:
        pixels, boxes = cv2.transpose(pixels), boxes[:, [1, 0, 3, 2]]
    return TrainingSample(np.asarray(pixels, np.uint8), boxes, sample.classes)


def _any_turn(sample: TrainingSample, random: Generator) -> TrainingSample:
    mirror, flip, transpose = (random.random(3) < 0.5).tolist()
    return turn(sample, mirror=mirror, flip=flip, transpose=transpose)


def _zoom(random: Generator, least: float, most: float) -> Floats:
    stretch = math.exp(random.uniform(-0.1, 0.1))
    zoom = math.exp(random.uniform(math.log(least), math.log(most)))
    return np.array([zoom * stretch, zoom / stretch])


def _somewhere(sample: TrainingSample, random: Generator, view: Floats) -> Floats:
    """A middle for a view of this size, which now and then reaches a little past an edge."""
    margin = np.minimum(0.4 * view, sample.extent / 2)
    return np.asarray(random.uniform(margin, sample.extent - margin))


def crop(sample: TrainingSample, random: Generator, size: int) -> TrainingSample:
    """A piece of a large photo."""
    zoom = _zoom(random, 0.7, 1.5)
    middle = _somewhere(sample, random, size / zoom)
    if len(sample.boxes) and random.random() < 0.5:
        # Or photos with few objects would teach little but background.
        middle = centres(random.choice(sample.boxes)) + random.uniform(-0.4, 0.4, 2) * size / zoom
    view = _any_turn(window(sample, middle, zoom, (size, size)), random)
    return TrainingSample(another_camera(view.pixels, random, 1.0), view.boxes, view.classes)


def wide(sample: TrainingSample, random: Generator, size: int, zoom: float) -> TrainingSample:
    """A view as from another farm: from under half to twice `zoom`, and often from the side."""
    zooms = np.full(2, zoom * 2 ** random.triangular(-1.35, 0, 1.15))
    slant = random.triangular(-0.3, 0, 0.3)
    zooms *= np.exp([slant, -slant])
    middle = random.uniform(0, sample.extent)
    if len(sample.boxes) and random.random() < 0.6:
        smallness = 1 / np.sqrt(area(sample.boxes)).clip(16).astype(float)
        near = random.choice(centres(sample.boxes), p=smallness / smallness.sum())
        middle = near + random.uniform(-0.4, 0.4, 2) * size / zooms
    margin = np.minimum(0.45 * size / zooms, sample.extent / 2)
    middle = middle.clip(margin, sample.extent - margin)
    # A box says too little of its object's shape to be turned far, except by right angles.
    degrees = random.uniform(-12, 12) * (random.random() < 0.5)
    # Warping skips pixels where it shrinks far, so such a view is drawn larger and averaged down.
    fine = 2 if zooms.min() < 0.7 else 1
    view = window(sample, middle, zooms * fine, (size * fine,) * 2, degrees=degrees)
    view = replace(view, pixels=resize(view.pixels, 1 / fine), boxes=view.boxes / fine)
    view = _any_turn(view, random)
    return replace(view, pixels=another_farm(view.pixels, random), in_true_light=view.pixels)


def whole(sample: TrainingSample, random: Generator, size: int, zoom: float) -> TrainingSample:
    """Most or all of a photo, which fills the picture at `zoom`."""
    middle = sample.extent * random.uniform(0.38, 0.62, 2)
    view = _any_turn(
        window(sample, middle, zoom * _zoom(random, 0.6, 1.4), (size, size), 0.3), random
    )
    # Colour tells one disease from another, so it moves less here.
    return TrainingSample(another_camera(view.pixels, random, 0.6), view.boxes, view.classes)


def piece(
    sample: TrainingSample, random: Generator, side: int, least: float, most: float
) -> TrainingSample:
    """A small crop, at a zoom from `least` to `most`."""
    zooms = _zoom(random, least, most)
    middle = _somewhere(sample, random, side / zooms)
    if len(sample.boxes) and random.random() < 0.6:
        margin = np.minimum(0.4 * side / zooms, sample.extent / 2)
        near = centres(random.choice(sample.boxes)) + random.uniform(-1, 1, 2) * margin
        middle = near.clip(margin, sample.extent - margin)
    view = _any_turn(window(sample, middle, zooms, (side, side), 0.3), random)
    return TrainingSample(another_camera(view.pixels, random, 0.6), view.boxes, view.classes)


def lightly_changed(sample: TrainingSample, random: Generator, side: int) -> TrainingSample:
    """A view that is as easy to label as the photo itself."""
    zoom = _zoom(random, 0.85, 1.25)
    view = _any_turn(
        window(sample, _somewhere(sample, random, side / zoom), zoom, (side, side)), random
    )
    return TrainingSample(another_camera(view.pixels, random, 0.2), view.boxes, view.classes)


def mosaic(samples: list[TrainingSample], size: int) -> TrainingSample:
    """Four pictures, none larger than `size`, meeting at the middle of one twice as large."""
    pixels = np.full((2 * size, 2 * size, 3), PADDING, np.uint8)
    boxes = []
    for sample, before in zip(samples, [(1, 1), (0, 1), (1, 0), (0, 0)], strict=True):
        left, top = (size - sample.extent * before).astype(int)
        height, width = sample.pixels.shape[:2]
        pixels[top : top + height, left : left + width] = sample.pixels
        boxes.append(sample.boxes + np.array([left, top, left, top]))
    return TrainingSample(
        pixels, np.concatenate(boxes), np.concatenate([s.classes for s in samples])
    )


def plain(
    sample: TrainingSample, random: Generator, size: int, zoom: float | None
) -> TrainingSample:
    """A photo as detection would see it: whole at `zoom`, or with None, one tile of it."""
    if zoom is None:
        middle = _somewhere(sample, random, np.full(2, size))
        return window(sample, middle, np.ones(2), (size, size))
    width, height = np.clip(np.rint(sample.extent * zoom), 1, size).astype(int).tolist()
    return window(sample, sample.extent / 2, np.full(2, zoom), (width, height))


def classic(
    samples: list[TrainingSample], random: Generator, size: int, by: Variation
) -> TrainingSample:
    """YOLO's augmentation, of one plain picture or a mosaic of four."""
    sample = mosaic(samples, size) if len(samples) == 4 else samples[0]
    zoom = np.full(2, 1 + random.uniform(-by.zoom, by.zoom))
    middle = sample.extent / 2 + random.uniform(-by.shift, by.shift, 2) * size / zoom
    if len(samples) == 4:
        middle += random.uniform(-0.5, 0.5, 2) * size
    view = window(sample, middle, zoom, (size, size), 0.1, random.uniform(-by.degrees, by.degrees))
    view = turn(view, mirror=random.random() < by.mirror, flip=random.random() < by.flip)
    pixels = shift_hsv(view.pixels, random, (by.hue, by.saturation, by.brightness))
    return TrainingSample(pixels, view.boxes, view.classes)
