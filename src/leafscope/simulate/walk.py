"""A drawn walk along a row of bushes, with every leaf's class known."""

from collections.abc import Iterator

import cv2
import numpy as np

from leafscope.core import boxes
from leafscope.core.arrays import Floats, Pixels
from leafscope.core.detections import Detections

NAMES = ("healthy", "leaf_rust", "white_spot")
WIDTH, HEIGHT = 512, 384
_SHARES = (0.55, 0.27, 0.18)
_SPOT_COLOURS = {"leaf_rust": (176, 92, 30), "white_spot": (226, 224, 205)}
_SWAY = 14
_PIXELS_PER_SECOND = 140
_LEAST_VISIBLE = 0.3


class SimulatedWalk:
    """The camera sways, and halfway along it stops and steps back over leaves it has seen."""

    def __init__(self, leaves: int, seed: int, *, fps: float = 10) -> None:
        random = np.random.default_rng(seed)
        self.fps = fps
        self._seed = seed
        places = _scatter(random, leaves)
        length = max(WIDTH + 60, int(places[:, 0].max()) + 130)
        self._row = _undergrowth(random, length)
        classes = random.choice(len(NAMES), leaves, p=_SHARES)
        drawn = [
            _draw_leaf(self._row, random, place, NAMES[index])
            for place, index in zip(places, classes, strict=True)
        ]
        self.leaves = Detections.of(drawn, np.ones(leaves), classes, NAMES)
        """In pixels of the whole row."""
        forward = np.arange(0, length - WIDTH, _PIXELS_PER_SECOND / fps)
        half, second = len(forward) // 2, round(fps)
        back = max(0, half - second)
        parts = (
            forward[:half],
            np.full(second, forward[half]),
            forward[half:back:-1],
            forward[back:],
        )
        along = np.concatenate(parts)
        sway = _SWAY * (1 + np.sin(np.arange(len(along)) / fps * 4))
        self.positions: list[list[int]] = np.stack([along, sway], 1).astype(int).tolist()
        """The view's top left corner at each frame."""

    def frames(self) -> Iterator[Pixels]:
        return (self.frame(index) for index in range(len(self.positions)))

    def frame(self, index: int) -> Pixels:
        left, top = self.positions[index]
        view = self._row[top : top + HEIGHT, left : left + WIDTH]
        noise = np.random.default_rng([self._seed, index]).integers(0, 7, view.shape, np.uint8)
        exposure = 1 + 0.12 * np.sin(self._seed + index / self.fps)
        return np.asarray(cv2.addWeighted(view, exposure, noise, 1, -3), np.uint8)

    def labels(self, index: int) -> Detections:
        whole = self.leaves.boxes - self.positions[index] * 2
        visible = boxes.clip(whole, WIDTH, HEIGHT)
        found = Detections.of(visible, self.leaves.scores, self.leaves.classes, NAMES)
        return found[boxes.area(visible) >= _LEAST_VISIBLE * boxes.area(whole)]


def training_pictures(count: int, seed: int) -> Iterator[tuple[Pixels, Detections]]:
    """Labelled frames, each from a row of its own."""
    random = np.random.default_rng(seed)
    for _ in range(count):
        walk = SimulatedWalk(16, int(random.integers(10**6, 2**31)))
        index = int(random.integers(len(walk.positions)))
        yield walk.frame(index), walk.labels(index)


def _scatter(random: np.random.Generator, count: int) -> Floats:
    """Centres far enough apart that a leaf may overlap another but never hides it."""
    places: list[tuple[float, float]] = []
    x = 110.0
    while len(places) < count:
        x += random.uniform(0, 24)
        y = random.uniform(70, HEIGHT + 2 * _SWAY - 70)
        if all(np.hypot(x - other[0], y - other[1]) > 88 for other in places[-12:]):
            places.append((x, y))
    return np.array(places)


def _undergrowth(random: np.random.Generator, length: int) -> Pixels:
    height = HEIGHT + 2 * _SWAY + 1
    row = np.full((height, length, 3), (16, 28, 14), np.uint8)
    for _ in range(length // 3):
        centre = int(random.integers(length)), int(random.integers(height))
        axes = int(random.integers(14, 36)), int(random.integers(6, 15))
        colour = (np.array([30, 62, 28]) * random.uniform(0.4, 1.25)).tolist()
        cv2.ellipse(row, centre, axes, random.uniform(0, 180), 0, 360, colour, -1)
    return np.asarray(cv2.GaussianBlur(row, (0, 0), 1.6), np.uint8)


def _draw_leaf(row: Pixels, random: np.random.Generator, centre: Floats, name: str) -> list[int]:
    angle = random.uniform(0, 2 * np.pi)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    half_length = random.uniform(42, 60)
    size = np.array([half_length, half_length * random.uniform(0.42, 0.55)])

    def placed(points: object) -> np.ndarray:
        return np.asarray(np.rint(centre + (np.asarray(points) * size) @ turn), np.int32)

    along = np.linspace(-1, 1, 25)
    edge = np.cos(along * np.pi / 2).clip(0) ** 0.8 * (1 + 0.05 * (-1) ** np.arange(25))
    outline = placed(np.concatenate([np.stack([along, edge], 1), np.stack([-along, -edge], 1)]))
    green = np.array([random.uniform(55, 105), random.uniform(125, 170), random.uniform(40, 70)])
    cv2.fillPoly(row, [outline], green.tolist(), cv2.LINE_AA)
    cv2.fillPoly(row, [outline[:25]], (green * 0.86).tolist(), cv2.LINE_AA)
    cv2.polylines(row, [outline], True, (green * 0.45).tolist(), 1, cv2.LINE_AA)
    veins = [placed([(x, 0), (x + 0.25, y)]) for x in (-0.6, -0.3, 0, 0.25) for y in (-0.6, 0.6)]
    cv2.polylines(
        row, [*veins, placed([(-1, 0), (0.9, 0)])], False, (green + 32).tolist(), 1, cv2.LINE_AA
    )
    if name in _SPOT_COLOURS:
        for spot in placed(random.uniform(-0.55, 0.55, (random.integers(4, 10), 2))).tolist():
            radius = int(random.integers(3, 7))
            colour = np.array(_SPOT_COLOURS[name]) * random.uniform(0.8, 1.1)
            cv2.circle(row, spot, radius + 1, (78, 60, 30), -1, cv2.LINE_AA)
            cv2.circle(row, spot, radius, colour.tolist(), -1, cv2.LINE_AA)
    return [*outline.min(0), *outline.max(0)]
