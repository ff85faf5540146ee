"""A plot's density, its 95% interval, and the verdict, before any spot check.

The interval joins, as independent errors on a log scale, what more photos would shrink (the
spread between them) and what they would not (the model's error on this site, and the scale's).
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from statistics import median

import numpy as np
from scipy.special import stdtrit

from leafscope.core.arrays import Floats
from leafscope.core.messages import Message
from leafscope.inference.model_file import ModelCard
from leafscope.survey.ground.footprint import Footprint
from leafscope.survey.result import UsedGround, Verdict, verdict_of

_NORMAL_95 = 1.96
MOST_BEHIND_ZERO = 3.69
"""The largest mean at which a count of zero still happens 2.5% of the time."""
_STRETCHES = 4
_TOO_CLOSE = 0.1
_NARROW = math.log(1.25)
_ALIKE = 1.5
_NEXT_TO_NOTHING = 0.25
"""Of the sparsest photo on which the model's error was measured."""
_SPARSEST_MEASURED = 5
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
    margin_beyond: float | None = None
    """For a plot unlike those photos: a model misses more of the shoots where they are few."""
    explanation: Message = field(default_factory=lambda: Message("checks.error-never-measured"))
    note: Message | None = None
    """Why a calibration that was given is not applied."""
    own_count: Callable[[UsedGround], float | None] = lambda ground: None
    """The shoots on a photo's ground, if the user counted that photo."""

    def corrected(self, found_density: float) -> float:
        """The correction stops growing where no photo that was checked can vouch for it."""
        vouched = min(found_density, self.checked[1] * _ALIKE)
        return found_density + (self.factor - 1) * vouched

    def covers(self, found_density: float) -> bool:
        return self.checked[0] / _ALIKE <= found_density <= self.checked[1] * _ALIKE

    def margin_at(self, found_density: float) -> float | None:
        margin = self.margin if self.covers(found_density) else self.margin_beyond
        return margin if margin is not None and margin <= _MEANINGLESS_MARGIN else None


@dataclass(frozen=True)
class Estimate:
    density: float | None = None
    low: float | None = None
    high: float | None = None
    verdict: Verdict = "unknown"
    advice: Message | None = None
    """What would settle an unknown verdict."""


@dataclass(frozen=True)
class Doubt:
    """The three errors of a plot's density, each as a 95% margin."""

    below: float
    above: float
    """Of the count on the photographed ground, in logs."""
    spread: float
    """Of where the photos were taken, in logs: a few dense photos skew the spread."""
    scale: float
    """Of the photos' area, in logs."""

    @property
    def spread_above(self) -> float:
        """The same while it is small. Student's factor for two photos would give millions."""
        return math.asinh(self.spread)

    def around(self, density: float) -> tuple[float, float]:
        return (
            density * math.exp(-math.hypot(self.below, self.spread, self.scale)),
            density * math.exp(math.hypot(self.above, self.spread_above, self.scale)),
        )


def student_95(degrees_of_freedom: float) -> float:
    return float(stdtrit(max(degrees_of_freedom, 1), 0.975))


def scale_margin(footprints: Iterable[Footprint], height_error: float) -> float:
    """The 95% margin of the log of the photos' area, from the height and the focal length."""
    footprints = list(footprints)
    heights = [footprint.camera_height for footprint in footprints if footprint.camera_height]
    # Density goes with the square of the height.
    of_height = 2 * math.log1p(height_error / median(heights)) if heights else 0
    return math.hypot(of_height, max((f.area_margin for f in footprints), default=0))


def error_on_new_site(
    card: ModelCard, confidence: float | None = None, *, weighs: bool = False
) -> CountError:
    """A camera's error does not average out, so a whole flight may be as far off as one photo."""
    counts = [(p.labelled, p.weighed if weighs else p.counted) for p in card.held_out_counts]
    pairs = np.array(counts, float)
    # Val chose the confidence, and folds share their site with training, so both flatter.
    is_of_test = card.held_out.scored_by == "test" if card.held_out else {*card.scores} != {"val"}
    if not len(pairs) or np.isnan(pairs).any() or not is_of_test:
        return CountError(1, None, 0)
    if confidence is not None and not math.isclose(confidence, card.confidence, rel_tol=0.01):
        why = Message("checks.error-other-confidence", measured=card.confidence, used=confidence)
        return CountError(1, None, 0, explanation=why)
    # Half a shoot keeps the logarithm of an empty photo finite.
    errors = np.diff(np.log(pairs + 0.5))
    margin = student_95(len(pairs)) * math.sqrt(np.mean(errors**2))
    # A card does not say how much ground its photos show. About a square metre is usual.
    checked = max(float(pairs[:, 1].min()), _SPARSEST_MEASURED), math.inf
    why = Message("checks.error-new-site", times=math.exp(margin), photos=len(pairs))
    return CountError(1, margin, len(pairs), False, checked, margin, why)


def error_from_counts(
    true: Floats, found: Floats, areas: Floats, before: CountError, factor: float | None = None
) -> CountError:
    """From pieces of ground whose true counts are known, by default with the factor that fits.

    The error varies with the shoots' stage, so a plot may be as far off as one such piece.
    """
    pieces = len(true)
    freedom, of_factor = (pieces, 0) if factor else (pieces - 1, 1 / pieces)
    factor = factor or float(true.sum() / found.sum())
    errors = np.log((true + 0.5) / (factor * found + 0.5))
    margin = student_95(freedom) * math.sqrt((errors**2).sum() / freedom * (1 + of_factor))
    if factor == 1 and before.margin is not None:
        # Student's factor for a few pieces must not make things worse than having counted none.
        margin = min(margin, max(before.margin, float(np.abs(errors).max())))
    # Beyond the ground checked, the factor may not apply at all.
    beyond = abs(math.log(factor)) + max(margin, before.margin or 0)
    densities = (found / areas).tolist()
    return CountError(factor, margin, pieces, True, (min(densities), max(densities)), beyond)


def estimate(
    used: Sequence[UsedGround], error: CountError, scale_margin: float, threshold: float
) -> Estimate:
    """`used` is in the order flown, and each has some area."""
    found, areas = np.array([(ground.count, ground.area) for ground in used], float).T
    own = np.array([error.own_count(ground) for ground in used], float)
    trusted = np.isnan(own)
    found_density = float(found[trusted].sum() / areas[trusted].sum()) if trusted.any() else 0
    factor = error.corrected(found_density) / found_density if found_density else 1
    counts = np.where(trusted, factor * found, own)
    density = float(counts.sum() / areas.sum())
    if len(used) < 2:
        return Estimate(density, advice=Message("checks.one-photo"))
    margin = error.margin_at(found_density) if trusted.any() else 0
    if margin is None:
        return Estimate(density, advice=Message("checks.unmeasured"))
    if trusted.any() and found_density < _NEXT_TO_NOTHING * error.checked[0]:
        return Estimate(density, advice=Message("checks.found-little"))
    if not density:
        high = MOST_BEHIND_ZERO / areas.sum() * math.exp(math.hypot(margin, scale_margin))
        return judged(0, 0, float(high), threshold, Message("checks.little-ground"))

    # A model that finds little may be missing much, so it gets no lower ceiling for that.
    ceiling = error.corrected(max(found_density, error.checked[0])) * areas[trusted].sum()
    least = np.nansum(own) + counts[trusted].sum() / math.exp(margin)
    most = np.nansum(own) + ceiling * math.exp(margin)
    below, above = math.log(counts.sum() / least), math.log(most / counts.sum())
    # Counting noise goes with the shoots that were seen, whatever they are multiplied by.
    seen = np.where(trusted, found, own).sum()
    doubt = Doubt(below, above, max(spread(counts, areas), counting_noise(seen)), scale_margin)
    is_unlike = trusted.any() and error.calibrated and not error.covers(found_density)
    of_model = Message("checks.unlike-calibration" if is_unlike else "checks.model-doubt")
    return judged(
        density,
        *doubt.around(density),
        threshold,
        advice(density, doubt, threshold, len(used), of_model),
    )


def judged(density: float, low: float, high: float, threshold: float, why: Message) -> Estimate:
    verdict = verdict_of(low, high, threshold)
    return Estimate(density, low, high, verdict, why if verdict == "unknown" else None)


def counting_noise(shoots: float) -> float:
    return _NORMAL_95 / math.sqrt(shoots)


def spread(counts: Floats, areas: Floats) -> float:
    """The 95% margin, as a share of the density, that comes from where the photos were taken."""
    margins = [_ratio_margin(counts, areas)]
    if len(counts) >= 3 * _STRETCHES:
        # Neighbouring photos are alike, so long stretches of the route are compared as well.
        starts = np.arange(_STRETCHES) * len(counts) // _STRETCHES
        margins.append(_ratio_margin(*np.add.reduceat([counts, areas], starts, axis=1)))
    return float(max(margins) * areas.sum() / counts.sum())


def effective_photos(areas: Floats) -> float:
    """Slivers of photos say less than whole ones."""
    return max(float(areas.sum() ** 2 / (areas**2).sum()), 1.1)


def _ratio_margin(counts: Floats, areas: Floats) -> float:
    """The 95% margin of Σcounts / Σareas, from the spread of the pairs."""
    total, effective = areas.sum(), effective_photos(areas)
    residuals = counts - counts.sum() / total * areas
    variance = (residuals**2).sum() / total**2 * effective / (effective - 1)
    return student_95(effective - 1) * math.sqrt(variance)


def advice(
    density: float, doubt: Doubt, threshold: float, photos: int, of_count: Message
) -> Message:
    """What would do most to settle a plot. `of_count` is for when that is a better count."""
    gap = abs(math.log(density / threshold))
    counting = doubt.below if density > threshold else doubt.above
    between_photos = doubt.spread_above
    if gap < _TOO_CLOSE and math.hypot(counting, between_photos, doubt.scale) < _NARROW:
        return Message("checks.too-close", share=_TOO_CLOSE)
    if counting >= max(between_photos, doubt.scale):
        return of_count
    if doubt.scale > between_photos:
        return Message("checks.scale-doubt")
    # More photos also lower Student's factor, which is large for a few.
    one_photo = doubt.spread / student_95(photos - 1) * math.sqrt(photos)
    wanted = 0.7 * max(gap, _TOO_CLOSE)
    needed = max(photos + 2, math.ceil((2.1 * one_photo / wanted) ** 2))
    return Message("checks.more-photos", needed=needed)
