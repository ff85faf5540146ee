"""Dealing whole groups of photos into train, val and test, with each class in proportion."""

import math
import random
import re
from collections.abc import Mapping, Sequence

import numpy as np

from leafscope.core.arrays import Floats
from leafscope.core.errors import LeafscopeError
from leafscope.core.messages import Message
from leafscope.datasets.conditions import given_groups
from leafscope.datasets.dataset import SPLITS, Progress, Sample, no_progress
from leafscope.datasets.leaks.grouping import group_photos
from leafscope.datasets.leaks.likeness import Likeness

DEFAULT_SHARES = {"train": 0.7, "val": 0.2, "test": 0.1}
_PASSES = 5


def parse_ratio(ratio: str) -> dict[str, float]:
    """`7:2:1`, `70/20/10` or `0.8:0.2` as shares of train, val and perhaps test."""
    try:
        parts = [float(part) for part in re.split(r"\s*[:：/,]\s*|\s+", ratio.strip())]
    except ValueError:
        parts = []
    if (
        len(parts) not in (2, 3)
        or min(parts[:2]) <= 0
        or not 0 <= parts[-1] <= sum(parts) < math.inf
    ):
        raise LeafscopeError(Message("datasets.not-a-ratio", ratio=ratio))
    return {split: part / sum(parts) for split, part in zip(SPLITS, parts, strict=False) if part}


def split_photos(
    photos: Sequence[Likeness],
    shares: Mapping[str, float] = DEFAULT_SHARES,
    *,
    seed: int = 0,
    groups: str | None = None,
    progress: Progress = no_progress,
) -> dict[str, list[Sample]]:
    """`groups` is a CSV's path, or the word `folders`. With two groups, there is no test split."""
    samples = [photo.sample for photo in photos]
    together = group_photos(photos, given_groups(samples, groups) if groups else [], progress)
    tallies = _tallies(samples, together)
    checked = np.flatnonzero(tallies[:, 0])
    if len(checked) < 2:
        raise LeafscopeError(Message("datasets.cannot-split"))
    splits = list(shares)[: len(checked)]
    wanted = np.array([shares[split] for split in splits])
    sides = np.zeros(len(together), int)
    sides[checked] = _deal(tallies[checked], wanted / wanted.sum(), seed)
    side_of = {row: side for members, side in zip(together, sides, strict=True) for row in members}
    return {
        split: [sample for row, sample in enumerate(samples) if side_of[row] == side]
        for side, split in enumerate(splits)
    }


def _tallies(samples: Sequence[Sample], together: Sequence[Sequence[int]]) -> Floats:
    """Each group's photos, then its boxes of each class. Only what can be scored counts."""
    classes = max(int(sample.classes.max(initial=0)) for sample in samples) + 1
    tallies = np.zeros((len(together), 1 + classes))
    for tally, members in zip(tallies, together, strict=True):
        for sample in (samples[row] for row in members if not samples[row].model_labelled):
            tally += (1, *np.bincount(sample.classes, minlength=classes))
    return tallies


def _deal(tallies: Floats, wanted: Floats, seed: int) -> list[int]:
    """Each group's side, as a position in `wanted`."""
    parts = tallies / np.maximum(tallies.sum(axis=0), 1)
    # The number of photos matters as much as all the classes together.
    weights = np.array([max(tallies.shape[1] - 1, 1), *[1] * (tallies.shape[1] - 1)])
    held = np.zeros((len(wanted), tallies.shape[1]))
    # Python promises the same `random()` numbers in every version; NumPy's generators do not.
    chance = random.Random(seed)
    order = sorted(range(len(parts)), key=lambda _: chance.random())
    sides = [0] * len(parts)
    members = np.zeros(len(wanted), int)
    for group in order:
        sides[group] = int(np.searchsorted(np.cumsum(wanted[:-1]), chance.random()))
    # No side starts empty, and the one group too large to move starts in train.
    order.sort(key=lambda group: parts[group, 0] <= wanted[1])
    for side, group in enumerate(order[:1] + order[:0:-1][: len(wanted) - 1]):
        sides[group] = side
    np.add.at(held, sides, parts)
    np.add.at(members, sides, 1)

    def cost(state: Floats) -> float:
        off = ((state - wanted[:, None]) ** 2 / wanted[:, None]) @ weights
        # A class that train lacks cannot be learnt, and one that val lacks cannot be scored.
        absent = (state < 1e-9).sum(axis=1) @ np.array([10, 1, 0.5])[: len(wanted)]
        return float(off.sum() + absent)

    # From a random deal, move any group whose move improves the balance.
    best = cost(held)
    for group in order * _PASSES:
        for side in range(len(wanted)):
            if side == sides[group] or members[sides[group]] == 1:
                continue
            moved = held.copy()
            moved[sides[group]] -= parts[group]
            moved[side] += parts[group]
            if (moved_cost := cost(moved)) < best - 1e-9:
                members[[sides[group], side]] += (-1, 1)
                held, best, sides[group] = moved, moved_cost, side
    return sides
