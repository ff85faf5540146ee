"""From photos' readings to plots' verdicts. The order in which photos came makes no difference."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import pairwise
from statistics import median

import numpy as np
import shapely

from leafscope.survey.estimate import CountError, Estimate, estimate
from leafscope.survey.ground.altitudes import height_notes, off_height
from leafscope.survey.ground.boundaries import Plot
from leafscope.survey.ground.coverage import Sample, outline_of, samples_of
from leafscope.survey.readings import Reading
from leafscope.survey.settings import Rules, Scale

_BETWEEN_FLIGHTS = timedelta(hours=12)
_URGENCY = {"ready": 0, "unknown": 1, "not_ready": 2}


@dataclass(frozen=True, eq=False)
class PhotoResult:
    reading: Reading
    plot: str | None
    density: float | None
    used_area: float = 0
    """The square metres that it adds to its plot."""
    reason: str | None = None
    """Why it adds none."""


@dataclass(frozen=True, eq=False)
class PlotResult:
    name: str
    outline: shapely.Geometry | None
    """Its boundary or, where none was given, the photos' extent."""
    estimate: Estimate
    photos: int = 0
    count: int = 0
    area: float = 0
    """Of the photos, shoots and ground that the density rests on."""
    flown: datetime | None = None
    order: int | None = None


@dataclass(frozen=True, eq=False)
class SurveyResult:
    photos: list[PhotoResult]
    plots: list[PlotResult]
    """In picking order."""
    notes: list[str]
    earlier: list[Reading]
    """Photos that a later flight over their plot replaces."""


def summarise(
    readings: Iterable[Reading],
    plots: Sequence[Plot],
    scale: Scale,
    rules: Rules,
    error: CountError,
) -> SurveyResult:
    """With no `plots`, all photos make one."""
    # The shorter name first, so that "a.jpg" is the original of "a (1).jpg".
    ordered = sorted(
        readings, key=lambda r: (r.metadata.taken or datetime.max, len(r.name), r.name)
    )
    problems = {r: r.view.problem for r in ordered if r.view.problem}
    if scale.canopy_height is None:
        for flight in _flights([r for r in ordered if r not in problems]):
            problems |= off_height(flight)
    reasons = _copies(ordered) | problems
    photos = {
        r: PhotoResult(r, None, None if r in problems else _density(r, error), 0, reasons.get(r))
        for r in ordered
    }

    results, notes, earlier = [], [], []
    for name, boundary, members in _members(ordered, plots, rules.name):
        *replaced, usable = _flights([r for r in members if r not in reasons])
        samples = dict(zip(usable, samples_of(usable, boundary), strict=True))
        earlier += [reading for flight in replaced for reading in flight]
        for reading in members:
            sample, reason = samples.get(reading), reasons.get(reading)
            if sample is None:
                reason = reason or "from an earlier flight over this plot"
            elif not sample.area:
                reason = "earlier photos already show its ground"
            used = sample.area if sample else 0
            photos[reading] = replace(photos[reading], plot=name, used_area=used, reason=reason)
        used_samples = {reading: sample for reading, sample in samples.items() if sample.area}
        extent = _extent(used_samples or members)
        result = PlotResult(name, boundary or extent, _without_density(members, reasons))
        results.append(_judged(result, used_samples, rules, error) if used_samples else result)
        if used_samples and boundary and (share := (extent & boundary).area / boundary.area) < 0.5:
            notes.append(
                f"{name}: the photos span only {share:.0%} of it, and speak for that part."
            )

    for reading, photo in photos.items():
        if photo.plot is None:
            where = "outside every plot" if reading.metadata.position else "it has no position"
            photos[reading] = replace(photo, reason="; ".join(filter(None, (where, photo.reason))))
    notes += height_notes(ordered, scale)
    return SurveyResult(list(photos.values()), _ranked(results), notes, [*dict.fromkeys(earlier)])


def _density(reading: Reading, error: CountError) -> float:
    assert reading.view.footprint is not None
    return error.corrected(len(reading.found) / reading.view.footprint.area)


def _copies(ordered: Sequence[Reading]) -> dict[Reading, str]:
    first = {reading.digest: reading for reading in reversed(ordered)}
    return {r: f"a copy of {first[r.digest].name}" for r in ordered if first[r.digest] is not r}


def _members(
    ordered: Sequence[Reading], plots: Sequence[Plot], name: str
) -> list[tuple[str, shapely.Geometry | None, list[Reading]]]:
    """Each plot with the photos whose middle it holds. Inner plots come after those around them."""
    if not plots:
        return [(name, None, list(ordered))]
    middles = shapely.STRtree(shapely.centroid(np.array([outline_of(r) for r in ordered], object)))
    return [
        (
            plot.name,
            plot.outline,
            [ordered[i] for i in sorted(middles.query(plot.outline, "covers"))],
        )
        for plot in sorted(plots, key=lambda plot: -plot.outline.area)
    ]


def _flights(ordered: list[Reading]) -> list[list[Reading]]:
    """Oldest first. Undated photos come last in `ordered`, and so join the latest flight."""
    times = [reading.metadata.taken for reading in ordered if reading.metadata.taken]
    breaks = [i for i, (a, b) in enumerate(pairwise(times), 1) if b - a > _BETWEEN_FLIGHTS]
    return [ordered[start:end] for start, end in pairwise([0, *breaks, len(ordered)])]


def _extent(readings: Iterable[Reading]) -> shapely.Geometry | None:
    outlines = [outline for outline in map(outline_of, readings) if outline]
    return shapely.GeometryCollection(outlines).convex_hull if outlines else None


def _without_density(members: Sequence[Reading], reasons: dict[Reading, str]) -> Estimate:
    if not members:
        return Estimate(advice="No photo lies in this plot.")
    reason = reasons.get(members[0], "too little of it lies in the plot")
    return Estimate(advice=f"No photo gives a density. {members[0].name}: {reason}.")


def _judged(
    plot: PlotResult, samples: dict[Reading, Sample], rules: Rules, error: CountError
) -> PlotResult:
    footprints = [reading.view.footprint for reading in samples if reading.view.footprint]
    heights = [footprint.camera_height for footprint in footprints if footprint.camera_height]
    # Density goes with the square of the height.
    height_margin = 2 * math.log1p(rules.height_error / median(heights)) if heights else 0
    return replace(
        plot,
        estimate=estimate(list(samples.values()), error, height_margin, rules.threshold),
        photos=len(samples),
        count=sum(sample.count for sample in samples.values()),
        area=sum(sample.area for sample in samples.values()),
        flown=next(iter(samples)).metadata.taken,
    )


def _ranked(plots: list[PlotResult]) -> list[PlotResult]:
    measured = sorted(
        (plot for plot in plots if plot.estimate.density is not None),
        key=lambda p: (_URGENCY[p.estimate.verdict], -(p.estimate.density or 0), p.name),
    )
    others = sorted((plot for plot in plots if plot.estimate.density is None), key=lambda p: p.name)
    return [replace(plot, order=order) for order, plot in enumerate(measured, 1)] + others
