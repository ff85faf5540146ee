"""A plot's density, its 95% interval, and the verdict.

The interval joins, as independent errors on a log scale, what more photos would shrink (the
spread between them) and what they would not (the model's error on this site, and the height's).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from scipy.special import stdtrit

from leafscope.core.arrays import Floats
from leafscope.inference.model_file import ModelCard
from leafscope.survey.ground.coverage import Sample

Verdict: TypeAlias = Literal["ready", "not_ready", "unknown"]

_NORMAL_95 = 1.96
_MOST_BEHIND_ZERO = 3.69
"""The largest mean at which a count of zero still happens 2.5% of the time."""
_STRETCHES = 4
_TOO_CLOSE = 0.05
_ALIKE = 1.5
_MEANINGLESS_MARGIN = math.log(100)


@dataclass(frozen=True)
class CountError:
    """True counts are `factor` times the model's, within e^±`margin` 95 times in 100."""

    factor: float
    margin: float | None
    """None where it was never measured."""
    photos: int
    calibrated: bool = False
    checked: tuple[float, float] = (0, math.inf)
    """The least and most shoots per square metre that the model found in the photos checked."""
    margin_beyond: float = 0
    """For a plot unlike those photos: a model misses more of the shoots where they are few."""

    def corrected(self, found_density: float) -> float:
        """The correction stops growing where no photo that was checked can vouch for it."""
        return found_density + (self.factor - 1) * min(found_density, self.checked[1] * _ALIKE)

    def covers(self, found_density: float) -> bool:
        return self.checked[0] / _ALIKE <= found_density <= self.checked[1] * _ALIKE

    def margin_at(self, found_density: float) -> float | None:
        return self.margin if self.covers(found_density) else self.margin_beyond


@dataclass(frozen=True)
class Estimate:
    density: float | None = None
    low: float | None = None
    high: float | None = None
    verdict: Verdict = "unknown"
    advice: str | None = None
    """What would settle an unknown verdict."""


def student_95(degrees_of_freedom: float) -> float:
    return float(stdtrit(max(degrees_of_freedom, 1), 0.975))


def error_on_new_site(card: ModelCard) -> CountError:
    """A camera's error does not average out, so a whole flight may be as far off as one photo."""
    pairs = np.array([(photo.labelled, photo.counted) for photo in card.held_out_counts])
    if not len(pairs):
        return CountError(1, None, 0)
    # Half a shoot keeps the logarithm of an empty photo finite.
    errors = np.diff(np.log(pairs + 0.5))
    return CountError(1, student_95(len(pairs)) * math.sqrt(np.mean(errors**2)), len(pairs))


def _ratio_margin(counts: Floats, sizes: Floats) -> float:
    """The 95% margin of Σcounts / Σsizes, from the spread of the pairs."""
    total = sizes.sum()
    # Slivers of photos say less than whole ones.
    effective = max(total**2 / (sizes**2).sum(), 1.1)
    residuals = counts - counts.sum() / total * sizes
    variance = (residuals**2).sum() / total**2 * effective / (effective - 1)
    return student_95(effective - 1) * math.sqrt(variance)


def estimate(
    samples: Sequence[Sample], error: CountError, height_margin: float, threshold: float
) -> Estimate:
    """`samples` are in the order flown, and each has some area."""
    counts, areas = np.array([(sample.count, sample.area) for sample in samples], float).T
    found_density = float(counts.sum() / areas.sum())
    density, margin = error.corrected(found_density), error.margin_at(found_density)
    if len(samples) < 2:
        return Estimate(density, advice="One photo shows no spread. Take ten or more.")
    if margin is None or margin > _MEANINGLESS_MARGIN:
        advice = f"The model's count error is unmeasured, or measured too loosely. {_CALIBRATE}"
        return Estimate(density, advice=advice)

    fixed = math.hypot(margin, height_margin)
    if density == 0:
        spread, low = math.inf, 0.0
        high = float(error.factor * _MOST_BEHIND_ZERO / areas.sum() * math.exp(fixed))
    else:
        spread = _sampling_margin(counts, areas) / found_density
        low = 0 if spread >= 1 else density / math.exp(math.hypot(math.log1p(-spread), fixed))
        high = density * math.exp(math.hypot(math.log1p(spread), fixed))
    if low > threshold:
        return Estimate(density, low, high, "ready")
    if high <= threshold:
        return Estimate(density, low, high, "not_ready")
    if not error.covers(found_density):
        advice = "The calibration has no photo like this plot's. Count some of them for it."
        return Estimate(density, low, high, "unknown", advice)
    gap = abs(math.log(density / threshold)) if density else math.inf
    advice = _advice(gap, spread, error, height_margin, len(samples))
    return Estimate(density, low, high, "unknown", advice)


def _sampling_margin(counts: Floats, areas: Floats) -> float:
    margins = [_ratio_margin(counts, areas), _NORMAL_95 * math.sqrt(counts.sum()) / areas.sum()]
    if len(counts) >= 3 * _STRETCHES:
        # Neighbouring photos are alike, so long stretches of the route are compared as well.
        starts = np.arange(_STRETCHES) * len(counts) // _STRETCHES
        margins.append(_ratio_margin(*np.add.reduceat([counts, areas], starts, axis=1)))
    return float(max(margins))


_CALIBRATE = "Count five or more of these photos yourself and run `leafscope survey calibrate`."


def _advice(gap: float, spread: float, error: CountError, height_margin: float, photos: int) -> str:
    if gap < _TOO_CLOSE:
        return "The density is within 5% of the threshold. Fly again in a day or two."
    model_margin = error.margin or 0
    room = gap**2 - model_margin**2 - height_margin**2
    if math.isinf(gap):
        return "No shoot was found, but on very little ground. Take more photos."
    if room > gap**2 / 4:
        needed = max(photos + 2, math.ceil(photos * spread**2 / room))
        return f"The photos differ too much for so few. About {needed} should settle it."
    if height_margin > model_margin:
        return "The height is too uncertain. Measure it, or fly higher."
    if error.calibrated:
        return f"The calibration's {error.photos} photos disagree. Count more, of this flight."
    return f"The model's count error on a new site is too large. {_CALIBRATE}"
