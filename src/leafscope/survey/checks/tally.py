"""The shoots on a plot's photographed ground, from the squares that a person checked.

Squares are drawn one after another, each with a known chance among those left. The shoots seen so
far, plus the newest square's divided by its chance, estimate the total without bias whatever the
chances were (Des Raj, 1956). A good model only makes these estimates agree sooner.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import gammaincinv, ndtr, stdtrit

from leafscope.core.arrays import Floats

_SIGMAS = 2.25
"""More than 1.96, because the interval is looked at after every square."""
_USUAL_SCATTER = 0.9
_USUAL_WEIGHT = 4
"""How many squares' worth of say the usual scatter has, so that a lucky start settles nothing."""
_CLUMPING = 1.0
"""Shoots that the model does not see come in clumps, so they scatter more."""
_EXPLAINED = 1.6
"""A model that finds this many times too few still shows where the shoots are."""
_OF_FALSE_FINDS = 0.15
_SPARE_FREEDOM = 8
_MOST_SHARED_WEIGHT = 16
_LEAST_SHARED_WEIGHT = 5
_ALIKE = 1.4


@dataclass(frozen=True)
class Shared:
    """What the checks of a flight's other plots say of the model."""

    ratio: float
    """True shoots for each that it expects."""
    scatter: float
    weight: float


@dataclass(frozen=True, eq=False)
class Tally:
    squares: int
    """On the plot's photographed ground, checked or not."""
    expected: float
    """The shoots that the model expects on them all."""
    counts: Floats
    chances: Floats
    shares_left: Floats
    """Of each checked square, in the order drawn: its shoots, the chance that it had, and the
    share of the plot's weight that was still to be drawn from."""

    @property
    def is_complete(self) -> bool:
        return len(self.counts) == self.squares

    @property
    def is_guided(self) -> bool:
        """It has checks, and the model saw enough here for them to say something of it."""
        return bool(len(self.counts)) and self.expected >= self.squares / 2

    @cached_property
    def estimates(self) -> Floats:
        return np.cumsum(self.counts) - self.counts + self.counts / self.chances

    @cached_property
    def shoots(self) -> float:
        return float(self.counts.sum() if self.is_complete else self.estimates @ self._weights)

    def interval(self, shared: Shared | None = None) -> tuple[float, float]:
        """A count's own limits, stretched by the scatter: so they are wide also at zero."""
        if self.is_complete:
            return self.shoots, self.shoots
        tail = ndtr(-_SIGMAS)
        unit = self._unit(self.shoots, shared)
        low = gammaincinv(self.shoots / unit, tail) * unit if self.shoots else 0
        for _ in range(2):
            high = gammaincinv(self.shoots / unit + 1, 1 - tail) * unit
            # If there are so many, the model misses more than it seems to.
            unit = self._unit(high, shared)
        return float(min(max(low, self.counts.sum()), self.shoots)), float(high)

    def agrees_with(self, shared: Shared) -> bool:
        """Whether the model seems to work here as it does on the other plots."""
        if not self.is_guided:
            return False
        foretold = shared.ratio * self.expected
        noise = 1.5 * np.sqrt(shared.scatter * foretold * self._variance)
        return bool(foretold / _ALIKE - noise <= self.shoots <= foretold * _ALIKE + noise)

    @cached_property
    def freedom(self) -> int:
        """Squares that are all empty say nothing of how counts scatter."""
        return len(self.counts) - 1 if self.shoots else 0

    @cached_property
    def scatter(self) -> float:
        """The variance of a square's count about the model's, as a multiple of its mean."""
        if not self.freedom:
            return 0
        errors = (self.estimates - self.shoots) ** 2 / self.shoots
        evenly = (errors / self._variances).sum() / self.freedom
        # The last squares of a small plot weigh the most, and are those that the model likes least.
        weighed = errors @ self._weights**2 / self._variance * len(errors) / self.freedom
        return float(max(evenly, weighed))

    def _unit(self, total: float, shared: Shared | None) -> float:
        """The estimate's variance over its mean, were the truth `total`."""
        foretold = self.expected * (shared.ratio if shared else 1)
        unseen, false = total - _EXPLAINED * foretold, foretold - total
        usual = _USUAL_SCATTER + max(0, _CLUMPING * unseen, _OF_FALSE_FINDS * false) / self.squares
        weights = [_USUAL_WEIGHT, self.freedom, shared.weight if shared else 0]
        scatters = [usual, self.scatter, shared.scatter if shared else 0]
        student = stdtrit(sum(weights) + _SPARE_FREEDOM, ndtr(_SIGMAS)) / _SIGMAS
        # When much of a plot is checked, what is left is where the model expects least.
        late = 1 + (len(self.counts) / self.squares) ** 2
        return float(np.average(scatters, weights=weights) * self._variance * student**2 * late)

    @cached_property
    def _left(self) -> Floats:
        return self.squares - np.arange(len(self.counts), dtype=float)

    @cached_property
    def _weights(self) -> Floats:
        """Later estimates have less left to guess. The weights must not depend on the answers."""
        weights: Floats = 1 / self._left / (1 / self._left).sum()
        return weights

    @cached_property
    def _variances(self) -> Floats:
        return self.shares_left * self._left

    @cached_property
    def _variance(self) -> float:
        return float(self._variances @ self._weights**2)


def shared_with(own: Tally, flight: Sequence[Tally]) -> Shared | None:
    """Plots share how far the model's counts scatter, and never the counts themselves.

    So each estimate stays unbiased, and one plot where the model fails does not hide among the
    rest. None until the others have said enough, and for a plot that is unlike them.
    """
    others = [tally for tally in flight if tally is not own and tally.is_guided]
    freedoms = np.array([tally.freedom for tally in others])
    if freedoms.sum() < _LEAST_SHARED_WEIGHT:
        return None
    # A model errs differently where shoots are few, so plots that look alike have the most say.
    looks = np.log([1 + tally.expected / tally.squares for tally in (own, *others)])
    likeness = 1 / (1 + ((looks[1:] - looks[0]) / math.log(_ALIKE)) ** 4)
    checked = likeness * [len(tally.counts) / tally.squares for tally in others]
    shoots, expected = checked @ [(tally.shoots, tally.expected) for tally in others]
    says = likeness * freedoms
    scatter = float(np.average([tally.scatter for tally in others], weights=says))
    weight = min(says.sum() / likeness[freedoms > 0].max(), _MOST_SHARED_WEIGHT)
    shared = Shared(shoots / expected, scatter, weight)
    return shared if own.agrees_with(shared) else None
