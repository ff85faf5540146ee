"""Dealing a few photos into folds, so that each can be both learned from and scored."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from leafscope.datasets.dataset import Sample

Folds: TypeAlias = tuple[int | None, ...]
"""Each photo's fold. None is for one that is always trained on, and never scored."""


def deal_folds(samples: Sequence[Sample], groups: Sequence[Sequence[int]], count: int) -> Folds:
    """Whole groups, with the boxes of each class spread as evenly as they go.

    There are fewer than `count` folds if fewer groups have a box, and none if only one has.
    """
    classes = 1 + max(int(sample.classes.max(initial=0)) for sample in samples)
    checked = [[row for row in group if not samples[row].model_labelled] for group in groups]
    tallies = np.zeros((len(groups), classes + 1))
    for tally, rows in zip(tallies, checked, strict=True):
        for row in rows:
            tally += (*np.bincount(samples[row].classes, minlength=classes), 1)
    has_boxes = tallies[:, :-1].any(axis=1)
    if has_boxes.sum() < 2:
        return ()
    shares = tallies / np.maximum(tallies.sum(axis=0), 1)
    held = np.zeros((min(count, int(has_boxes.sum())), classes + 1))
    folds: list[int | None] = [None] * len(samples)
    for group in np.lexsort((-shares.sum(axis=1), ~has_boxes)):
        if checked[group]:
            fold = int((held @ shares[group]).argmin())
            held[fold] += shares[group]
            for row in groups[group]:
                folds[row] = fold
    return tuple(folds)


def without_scoring(folds: Folds, samples: Sequence[Sample], is_seen: Sequence[bool]) -> Folds:
    """Take the seen photos out of their folds. Folds that still have a box are numbered from 0."""
    left = [None if seen else fold for fold, seen in zip(folds, is_seen, strict=False)]
    rows = zip(left, samples, strict=False)
    kept = sorted({f for f, s in rows if f is not None and len(s.boxes) and not s.model_labelled})
    return tuple(kept.index(fold) if fold is not None and fold in kept else None for fold in left)
