"""Choosing the confidence and the inside share that give the best verdicts."""

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.ndimage import uniform_filter
from scipy.optimize import linear_sum_assignment

from leafscope.belt.rule import Bunches, Rule, Verdict, verdict_for
from leafscope.core import boxes
from leafscope.core.arrays import Floats
from leafscope.core.detections import Detections
from leafscope.core.errors import LeafscopeError
from leafscope.core.images import read_image
from leafscope.core.plots import figure, save_figure
from leafscope.datasets.dataset import Dataset
from leafscope.datasets.preparing import for_scoring
from leafscope.inference.video.frames import Finder

CONFIDENCES = [step / 20 for step in range(1, 19)]
INSIDE_SHARES = [step / 10 for step in range(3, 10)]
_INSIDE_FOR_LABELS = 0.8
_SAME_BUNCH_IOU = 0.5

Pair = tuple[Verdict | None, Verdict | None]
"""The true verdict and the given one. None: the bunch was imagined, or missed."""


@dataclass(frozen=True)
class Scores:
    """Positive means unqualified. A figure that has no bunch to rest on is None."""

    f1: float | None
    precision: float | None
    recall: float | None
    accuracy: float | None
    """Right verdicts, over true and imagined bunches together."""
    bunches: int
    unqualified: int


@dataclass(frozen=True)
class Calibration:
    confidence: float
    inside: float
    limit: int
    val: Scores
    test: Scores | None
    sweep: Floats
    """F1 on val: INSIDE_SHARES × CONFIDENCES."""
    simulated: bool


def score(pairs: Iterable[Pair]) -> Scores:
    pairs = list(pairs)
    true = sum(pair[0] == "unqualified" for pair in pairs)
    given = sum(pair[1] == "unqualified" for pair in pairs)
    both = pairs.count(("unqualified", "unqualified"))
    return Scores(
        f1=2 * both / (true + given) if true + given else None,
        precision=both / given if given else None,
        recall=both / true if true else None,
        accuracy=sum(a == b for a, b in pairs) / len(pairs) if pairs else None,
        bunches=sum(pair[0] is not None for pair in pairs),
        unqualified=true,
    )


def pair_verdicts(
    true_boxes: Floats, true_counts: Sequence[int], found: Bunches, limit: int
) -> list[Pair]:
    overlap = boxes.iou(true_boxes[:, None], found.boxes)
    overlap[overlap < _SAME_BUNCH_IOU] = 0
    matches = zip(*linear_sum_assignment(overlap, maximize=True), strict=True)
    partner = {true: row for true, row in matches if overlap[true, row]}
    given = {row: verdict_for(stems, limit) for row, stems in enumerate(found.counts)}
    pairs: list[Pair] = [
        (verdict_for(stems, limit), given.pop(partner.get(true, -1), None))
        for true, stems in enumerate(true_counts)
    ]
    return pairs + [(None, verdict) for verdict in given.values()]


def held_out_photos(data: Path) -> Dataset:
    """Val, and test where the dataset has one."""
    try:
        return for_scoring(data, ["val", "test"])
    except LeafscopeError:
        return for_scoring(data, ["val"])


def calibrate(
    dataset: Dataset,
    detector: Finder,
    rule: Rule,
    limit: int,
    on_photo: Callable[[], object] = lambda: None,
) -> Calibration:
    """Sweep on val, then score that one choice on test. `detector` must keep CONFIDENCES[0]."""
    rule.check_names(dataset.names, "the dataset")
    rule.check_names(detector.names, "the model")
    label_rule = dataclasses.replace(rule, inside=_INSIDE_FOR_LABELS)
    photos: dict[str, list[tuple[Bunches, Detections]]] = {"val": [], "test": []}
    for split, seen in photos.items():
        for sample in dataset.splits.get(split, []):
            truth = label_rule.apply(sample.as_detections(dataset.names))
            seen.append((truth, detector(read_image(sample.image))))
            on_photo()

    def scores(split: str, confidence: float, inside: float) -> Scores:
        trial = dataclasses.replace(rule, inside=inside)
        pairs = []
        for truth, found in photos[split]:
            bunches = trial.apply(found[found.scores >= confidence])
            pairs += pair_verdicts(truth.boxes, truth.counts, bunches, limit)
        return score(pairs)

    if not any(stems >= limit for truth, _ in photos["val"] for stems in truth.counts):
        raise LeafscopeError(
            f"no bunch in val has {limit} or more stems, so F1 cannot be measured: check --limit"
        )
    sweep = np.array([[scores("val", c, i).f1 for c in CONFIDENCES] for i in INSIDE_SHARES], float)
    if not sweep.any():
        raise LeafscopeError("at no setting does the model find an unqualified bunch of val")
    # Of equally good settings, the one with the best neighbours is the least likely to be luck.
    steadiness = uniform_filter(sweep, 3, mode="nearest")
    best = np.where(sweep == sweep.max(), steadiness, -1).argmax()
    row, column = divmod(int(best), len(CONFIDENCES))
    chosen = CONFIDENCES[column], INSIDE_SHARES[row]
    test = scores("test", *chosen) if photos["test"] else None
    return Calibration(*chosen, limit, scores("val", *chosen), test, sweep, detector.card.simulated)


def plot_sweep(calibration: Calibration, path: Path) -> None:
    with figure(7, 4) as drawn:
        axes = drawn.subplots()
        shades = (str(shade) for shade in np.linspace(0.8, 0.35, len(INSIDE_SHARES)))
        for inside, curve, shade in zip(INSIDE_SHARES, calibration.sweep, shades, strict=True):
            if inside == calibration.inside:
                axes.plot(
                    CONFIDENCES, curve, "#c62828", lw=2.5, zorder=3, label=f"{inside} (chosen)"
                )
            else:
                axes.plot(CONFIDENCES, curve, color=shade, lw=1, label=str(inside))
        axes.plot([calibration.confidence], [calibration.sweep.max()], "o", color="#c62828", ms=9)
        title = f"Verdicts on {calibration.val.bunches} bunches of val, limit {calibration.limit}"
        title += " (simulated model)" * calibration.simulated
        axes.set(xlabel="confidence", ylabel="F1 of “unqualified”", ylim=(0, 1.03), title=title)
        drawn.legend(title="inside share", loc="outside right upper")
        save_figure(drawn, path)
