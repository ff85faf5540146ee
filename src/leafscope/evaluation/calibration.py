"""Choosing the confidence that a model is delivered with."""

import numpy as np

from leafscope.evaluation.matching import Matches

_LOWEST, _HIGHEST = 0.02, 0.9


def break_even_confidence(matches: Matches) -> float:
    """The confidence at which as many boxes are found as were labelled.

    There precision equals recall, so misses and false boxes cancel in a count. It lies near the
    best F1, and on a few photos moves far less than that flat peak does.
    """
    labelled = int(matches.labelled.sum())
    around = np.append(1, np.append(matches.scores, np.zeros(labelled + 1)))[labelled:][:2]
    return round(float(np.clip(around.mean(), _LOWEST, _HIGHEST)), 4)
