"""Changed copies of a photo, with its boxes carried along."""

from collections.abc import Collection
from dataclasses import replace

import cv2
import numpy as np
import shapely

from leafscope.core import boxes as geometry
from leafscope.core.arrays import Floats, Pixels
from leafscope.datasets.dataset import Sample

METHODS = ("brightness", "noise", "rotate", "crop", "shift", "flip", "cutout")
FILL = (114, 114, 114)
LEAST_VISIBLE = 0.25
_MOST_HIDDEN = 0.3
_TRIES = 10


def augment(
    sample: Sample, pixels: Pixels, methods: Collection[str], chance: np.random.Generator
) -> tuple[Sample, Pixels]:
    """Apply each of `methods` once, at a random strength."""
    if "brightness" in methods:
        gain = chance.uniform(1.15, 1.5) ** chance.choice((-1, 1))
        pixels = np.asarray(cv2.convertScaleAbs(pixels, alpha=gain), np.uint8)
    if "noise" in methods:
        noise = chance.standard_normal(pixels.shape, np.float32)
        noise *= chance.uniform(4, 16)
        noise += pixels
        pixels = noise.round(out=noise).clip(0, 255, out=noise).astype(np.uint8)
    for _ in range(_TRIES):
        move, size = _random_move(sample.width, sample.height, methods, chance)
        moved = move_boxes(sample, move, size)
        if len(moved.boxes) or not len(sample.boxes):
            # Boxes count from a pixel's edge, and OpenCV from its centre.
            centred = (_shift(-0.5, -0.5) @ move @ _shift(0.5, 0.5))[:2]
            warped = cv2.warpAffine(pixels, centred, size, borderValue=FILL)
            sample, pixels = moved, np.asarray(warped, np.uint8)
            break
    return sample, _cut_out(sample, pixels, chance) if "cutout" in methods else pixels


def _shift(x: float, y: float) -> Floats:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], float)


def _random_move(
    width: int, height: int, methods: Collection[str], chance: np.random.Generator
) -> tuple[Floats, tuple[int, int]]:
    """One affine map for all the geometry, so that pixels are resampled once, and the new size."""
    move = _shift(-width / 2, -height / 2)
    if "flip" in methods:
        move = np.diag([(-1, 1, 1), (1, -1, 1), (-1, -1, 1)][chance.integers(3)]) @ move
    if "rotate" in methods:
        angle = chance.uniform(0, 2 * np.pi)
        cos, sin = np.cos(angle), np.sin(angle)
        move = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]) @ move
    move = _shift(width / 2, height / 2) @ move
    size = np.array([width, height])
    if "shift" in methods:
        move = _shift(*np.rint(chance.uniform(-0.2, 0.2, 2) * size)) @ move
    if "crop" in methods:
        kept = np.ceil(size * chance.uniform(0.6, 0.9)).astype(int)
        move, size = _shift(*-chance.integers(size - kept + 1)) @ move, kept
    return move, (int(size[0]), int(size[1]))


def move_boxes(sample: Sample, move: Floats, size: tuple[int, int]) -> Sample:
    """Each box around what stays in view of the old one. Mere slivers are dropped."""
    corners = sample.boxes[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2)
    outlines = shapely.polygons(corners @ move[:2, :2].T + move[:2, 2])
    visible = shapely.intersection(outlines, shapely.box(0, 0, *size))
    # An object larger than the view still fills it.
    least = LEAST_VISIBLE * np.minimum(shapely.area(outlines), size[0] * size[1])
    keep = shapely.area(visible) >= least
    boxes = shapely.bounds(visible[keep]).astype(np.float32)
    return replace(sample, width=size[0], height=size[1], boxes=boxes, classes=sample.classes[keep])


def _cut_out(sample: Sample, pixels: Pixels, chance: np.random.Generator) -> Pixels:
    """Up to four grey patches. None may hide an object that is still labelled."""
    pixels = pixels.copy()
    size = np.array([sample.width, sample.height])
    hidden = np.zeros(len(sample.boxes))
    patches = 0
    for attempt in range(6 * _TRIES):
        # Among crowded small objects, only small patches fit.
        sides = np.ceil(size * chance.uniform(0.05, 0.15, 2) * 0.96**attempt).astype(int)
        corner = chance.integers(size - sides + 1)
        x1, y1, x2, y2 = patch = np.concatenate([corner, corner + sides])
        with_patch = hidden + geometry.share_inside(sample.boxes, patch.astype(float))
        if patches < 4 and with_patch.max(initial=0) <= _MOST_HIDDEN:
            pixels[y1:y2, x1:x2] = FILL
            hidden, patches = with_patch, patches + 1
    return pixels


def tiles(sample: Sample, side: int, overlap: float) -> list[tuple[int, int, Sample]]:
    """The left, top and labels of squares that cover a photo, overlapping by at least a share."""
    size = min(side, sample.width), min(side, sample.height)

    def starts(length: int) -> list[int]:
        steps = int(np.ceil(max(length - side, 0) / (side * (1 - overlap))))
        return [round(start) for start in np.linspace(0, max(length - side, 0), steps + 1)]

    return [
        (left, top, move_boxes(sample, _shift(-left, -top), size))
        for top in starts(sample.height)
        for left in starts(sample.width)
    ]
