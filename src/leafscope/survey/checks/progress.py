"""From checked squares to each plot's interval and verdict, and when to stop checking."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from leafscope.core.messages import Message
from leafscope.survey.checks.squares import Population, SpotSquare
from leafscope.survey.checks.tally import Shared, Tally, shared_with
from leafscope.survey.estimate import (
    MOST_BEHIND_ZERO,
    CountError,
    Doubt,
    Estimate,
    advice,
    counting_noise,
    effective_photos,
    error_from_counts,
    estimate,
    judged,
    student_95,
)
from leafscope.survey.result import Checked, PlotResult

MOST_SQUARES = 30
"""A plot that is open after so many is too near the threshold for more to be worth the time."""
_LEAST_ALONE = 5
_FEWEST = 2
_PATIENCE = 15
_TOO_NEAR = 0.9
"""After so many squares, a plot so near the threshold is left open."""
_FAR = 1.5
_CLEARANCE = 1.05
"""Checking stops early only this far clear of the threshold, so that luck seldom stops it."""
_WITHIN_PHOTOS = 0.6
"""The usual share of the squares' variance that lies within photos."""
_LEAST_PLOTS = 4
_LEAST_SHARED_MARGIN = math.log(1.3)


@dataclass(frozen=True, eq=False)
class Answers:
    """A plot's checked squares, in the order drawn, and the shoots in each."""

    population: Population
    squares: Sequence[SpotSquare] = ()
    counts: Sequence[int] = ()

    def tally(self) -> Tally:
        drawn = np.array([(each.chance, each.share_left) for each in self.squares]).reshape(-1, 2)
        counts = np.array(self.counts, float)
        return Tally(self.population.squares, self.population.expected, counts, *drawn.T)


@dataclass(frozen=True)
class Progress:
    plot: PlotResult
    """With what the checks say."""
    is_done: bool
    need: tuple[float, float]
    """The plot with the most gets the next square."""


def progress_of(
    plots: Sequence[PlotResult], answers: Mapping[str, Answers], threshold: float
) -> list[Progress]:
    """For each plot that has a density. `answers` is by a plot's name."""
    tallies = {name: each.tally() for name, each in answers.items() if len(each.counts)}
    measured = [plot for plot in plots if plot.used]
    checked = {
        plot.name: _checked(
            plot,
            answers[plot.name],
            tallies[plot.name],
            shared_with(tallies[plot.name], list(tallies.values())),
            threshold,
        )
        for plot in measured
        if plot.name in tallies
    }
    # One square alone says too little to judge the model by.
    pairs = [
        (plot, checked[plot.name].plot)
        for plot in measured
        if plot.name in checked and len(tallies[plot.name].counts) >= _FEWEST
    ]
    return [checked.get(plot.name) or _unchecked(plot, pairs, threshold) for plot in measured]


def next_plot(progress: Sequence[Progress]) -> str | None:
    """None when checking is done."""
    still_open = [each for each in progress if not each.is_done]
    return max(still_open, key=lambda each: each.need).plot.name if still_open else None


def _checked(
    plot: PlotResult, answers: Answers, tally: Tally, shared: Shared | None, threshold: float
) -> Progress:
    squares, shoots = len(tally.counts), tally.shoots
    least, most = tally.interval(shared)
    plot = replace(plot, checked=Checked(squares, shoots, least, most))
    density, limit = shoots / plot.area_m2, threshold * plot.area_m2
    # A single square can only confirm what the model and the other plots already say.
    is_far = bool(shared) and _clears(least, most, limit, _FAR)
    is_enough = tally.is_complete or is_far or squares >= (_FEWEST if shared else _LEAST_ALONE)
    is_last = tally.is_complete or squares >= MOST_SQUARES
    is_last |= squares >= _PATIENCE and _nearness(density, threshold) > _TOO_NEAR
    is_counted = is_enough and (_clears(least, most, limit) or squares >= _PATIENCE)

    if (by_model := answers.population.spread) is None:
        found, is_last = (
            Estimate(density, advice=Message("checks.one-photo")),
            is_last or is_counted,
        )
    elif not shoots:
        high = max(most, MOST_BEHIND_ZERO) / plot.area_m2 * math.exp(plot.scale_margin)
        why = Message("checks.little-ground" if is_last else "checks.check-more")
        found = judged(0, 0, high, threshold, why)
    else:
        where = math.hypot(by_model, _unseen_spread(plot, answers, tally))
        errors = math.log(shoots / least), math.log(most / shoots)
        doubt = Doubt(*errors, max(where, counting_noise(shoots)), plot.scale_margin)
        is_futile = is_counted and _is_futile(doubt, squares, density, threshold)
        is_last |= is_futile
        more = Message("checks.near" if is_last else "checks.check-more")
        blamed = replace(doubt, below=0, above=0) if is_futile else doubt
        why = advice(density, blamed, threshold, plot.photos, more)
        found = judged(density, *doubt.around(density), threshold, why)

    if squares < _FEWEST and not is_enough:
        found = replace(found, verdict="unknown", advice=Message("checks.check-more"))
    by = _CLEARANCE if squares < _PATIENCE else 1
    is_settled = is_enough and _clears(found.low or 0, found.high or math.inf, threshold, by)
    need = math.log((most + 1) / (least + 1)), _nearness(density, threshold)
    return Progress(_with(plot, found), is_last or is_settled, need)


def _is_futile(doubt: Doubt, squares: int, density: float, threshold: float) -> bool:
    """Whether the photos or their scale would keep the plot open, also after `MOST_SQUARES`."""
    shrunk = math.sqrt(min(1, squares / MOST_SQUARES))
    at_best = replace(doubt, below=doubt.below * shrunk, above=doubt.above * shrunk)
    is_theirs = math.hypot(doubt.spread_above, doubt.scale) > at_best.below + at_best.above
    return is_theirs and not _clears(*at_best.around(density), threshold, 1)


def _unseen_spread(plot: PlotResult, answers: Answers, tally: Tally) -> float:
    """The margin from differences between photos that the model does not see."""
    if not tally.freedom:
        return 0
    ratios = tally.estimates / tally.shoots
    photos = np.unique([square.ground for square in answers.squares], return_inverse=True)[1]
    means = np.bincount(photos, ratios) / np.bincount(photos)
    in_all = ratios.var(ddof=1)
    squared = ((ratios - means[photos]) ** 2).sum() + 2 * _WITHIN_PHOTOS * in_all
    between = max(0, in_all - squared / (len(ratios) - len(means) + 2))
    effective = effective_photos(np.array([ground.area for ground in plot.used]))
    return student_95(effective - 1) * math.sqrt(between / effective)


def _unchecked(
    plot: PlotResult, pairs: Sequence[tuple[PlotResult, PlotResult]], threshold: float
) -> Progress:
    """`pairs` are the flight's other plots, before and after their checks."""
    is_doubted = any(_contradicts(*pair) for pair in pairs)
    error = _shared_error([after for _, after in pairs])
    if error and error.covers(plot.count / plot.area_m2):
        found = estimate(plot.used, error, plot.scale_margin, threshold)
        if is_doubted or _width(found) < _width(plot):
            plot = _with(plot, found)
    elif is_doubted:
        plot = _with(plot, Estimate(plot.density, advice=Message("checks.miscounts-others")))
    # Plots that the model has not settled come first.
    urgency = 100 + (plot.verdict == "unknown")
    return Progress(plot, False, (urgency, _nearness(plot.density or 0, threshold)))


def _shared_error(checked: Sequence[PlotResult]) -> CountError | None:
    """The checked plots calibrate the model for the others, as whole photos would."""
    if sum(plot.count > 0 and bool(plot.density) for plot in checked) < _LEAST_PLOTS:
        return None
    rows = [((plot.density or 0) * plot.area_m2, plot.count, plot.area_m2) for plot in checked]
    true, found, areas = np.array(rows, float).T
    error = error_from_counts(true, found, areas, CountError(1, None, 0))
    return replace(error, margin=max(error.margin or 0, _LEAST_SHARED_MARGIN))


def _contradicts(before: PlotResult, after: PlotResult) -> bool:
    if after.checked is None or after.checked.low is None or after.checked.high is None:
        return False
    low, high = after.checked.low / after.area_m2, after.checked.high / after.area_m2
    if before.low is None or before.high is None:
        return low > (before.density or 0)
    return low > before.high or high < before.low


def _with(plot: PlotResult, found: Estimate) -> PlotResult:
    return replace(plot, **vars(found))


def _width(found: Estimate | PlotResult) -> float:
    return math.inf if found.low is None or found.high is None else found.high - found.low


def _clears(low: float, high: float, threshold: float, by: float = _CLEARANCE) -> bool:
    return low > threshold * by or high < threshold / by


def _nearness(density: float, threshold: float) -> float:
    return min(density, threshold) / max(density, threshold)
