"""A dataset in memory, whatever format it was saved in."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from leafscope.core.arrays import Floats, Ints
from leafscope.core.detections import Detections


@dataclass(frozen=True, eq=False)
class Sample:
    """One labelled photo. With no boxes it shows background."""

    image: Path
    width: int
    height: int
    boxes: Floats
    """N × 4: x1, y1, x2, y2 in pixels of the upright photo."""
    classes: Ints
    """Positions in the dataset's `names`."""

    def as_detections(self, names: tuple[str, ...]) -> Detections:
        return Detections.of(self.boxes, np.ones(len(self.boxes)), self.classes, names)


@dataclass(frozen=True)
class Problem:
    file: str
    line: int | None
    kind: str
    message: str


@dataclass(frozen=True)
class Dataset:
    root: Path
    names: tuple[str, ...]
    splits: dict[str, list[Sample]]
    """By `train`, `val` and `test`; a dataset with no split has the single key `all`."""
    problems: list[Problem] = field(default_factory=list)
