"""How many of the small, middling and large objects are found."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from leafscope.core.boxes import area
from leafscope.core.detections import Detections
from leafscope.evaluation.matching import COUNTING_IOU, pair_up

_EDGES = (20, 32, 64)


@dataclass(frozen=True)
class SizeBand:
    """Sizes are the root of a ground-truth box's area, in pixels."""

    least: int
    under: int | None
    labelled: int
    found: int

    @property
    def recall(self) -> float | None:
        return self.found / self.labelled if self.labelled else None

    def as_json(self) -> dict[str, Any]:
        return {**asdict(self), "recall": self.recall}


def recall_by_size(counted: Sequence[Detections], truths: Sequence[Detections]) -> list[SizeBand]:
    """At COUNTING_IOU, since a pixel or two would take a small box below IoU 0.5."""
    bands = np.digitize(np.concatenate([np.sqrt(area(truth.boxes)) for truth in truths]), _EDGES)
    is_found = np.concatenate(
        [
            np.isin(np.arange(len(truth)), pair_up(found, truth, COUNTING_IOU)[0])
            for found, truth in zip(counted, truths, strict=True)
        ]
    )
    return [
        SizeBand(least, under, int(np.sum(bands == band)), int(is_found[bands == band].sum()))
        for band, (least, under) in enumerate(zip((0, *_EDGES), (*_EDGES, None), strict=True))
    ]
