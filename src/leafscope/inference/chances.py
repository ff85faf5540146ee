"""From a box's score and size to its chance of being a true object."""

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from leafscope.core.arrays import Floats
from leafscope.core.boxes import area
from leafscope.core.detections import Detections

LOWEST_WEIGHED = 0.05
"""Detect down to this confidence before weighing boxes. Those below it weigh nothing."""


class ChanceCurve(BaseModel):
    """A logistic curve, fitted on photos that training never saw."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    coefficients: tuple[float, float, float]
    """For the columns of `evidence`."""
    gain: float = Field(gt=0)
    """Labelled objects for each unit of chance: above 1, since some get no box at all."""
    counts_better: bool
    """Summing the chances gave a lower count error than counting boxes did."""

    def __call__(self, evidence: Floats) -> Floats:
        return np.asarray(0.5 + 0.5 * np.tanh(evidence @ np.array(self.coefficients) / 2))


def evidence(found: Detections, usual_size: float | None) -> Floats:
    """A row per box: 1, its score's logit, and the log of its size over the usual, if known."""
    scores = found.scores.astype(float).clip(1e-4, 1 - 1e-4)
    sizes = np.sqrt(area(found.boxes)) / usual_size if usual_size else np.ones(len(found))
    logits = np.log(scores / (1 - scores))
    return np.column_stack([np.ones(len(found)), logits, np.log(sizes.clip(1 / 4, 4))])
