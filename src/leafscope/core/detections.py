"""The boxes found in one picture."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from leafscope.core.arrays import Floats, Ints, Mask


@dataclass(frozen=True, eq=False)
class Detections:
    boxes: Floats
    """N × 4: x1, y1, x2, y2 in pixels of the upright picture."""
    scores: Floats
    classes: Ints
    """Positions in `names`."""
    names: tuple[str, ...]

    @classmethod
    def of(
        cls, boxes: ArrayLike, scores: ArrayLike, classes: ArrayLike, names: Sequence[str]
    ) -> "Detections":
        """Build from lists or arrays of any number type, empty ones included."""
        return cls(
            np.asarray(boxes, np.float32).reshape(-1, 4),
            np.asarray(scores, np.float32),
            np.asarray(classes, np.int64),
            tuple(names),
        )

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: Mask | Ints | slice) -> "Detections":
        return Detections(self.boxes[rows], self.scores[rows], self.classes[rows], self.names)

    def counts(self) -> dict[str, int]:
        """Boxes per class name, zeros included."""
        totals = np.bincount(self.classes, minlength=len(self.names))
        return dict(zip(self.names, totals.tolist(), strict=True))

    def as_records(self) -> list[dict[str, Any]]:
        """The form that JSON output uses."""
        rows = zip(self.boxes.tolist(), self.scores.tolist(), self.classes.tolist(), strict=True)
        return [
            {
                "class": self.names[index],
                "score": round(score, 4),
                "box": [round(side, 1) for side in box],
            }
            for box, score, index in rows
        ]
