"""Spot checks on the real val and test photos, with their labels answering for the person.

python -m benchmarks.spot_checks [--seeds 200] [--model tea-shoots]
"""

import argparse
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from leafscope.core.boxes import centres
from leafscope.core.detections import Detections
from leafscope.datasets.loading.reading import load_dataset
from leafscope.inference.chances import LOWEST_WEIGHED
from leafscope.inference.detector import Detector
from leafscope.survey.checks.progress import Answers, next_plot, progress_of
from leafscope.survey.checks.squares import chances_of, cut
from leafscope.survey.result import PhotoResult, PlotResult, UsedGround

DATA = Path(__file__).parents[2] / "shared" / "data" / "tea-shoots"
AREA = 1.12 * 0.84


@dataclass(frozen=True, eq=False)
class Photo:
    result: PhotoResult
    expected: Detections
    """With each box's chance of being a shoot as its score."""
    shoots: np.ndarray


class Plot:
    def __init__(self, name, photos, object_size):
        used = tuple(UsedGround(str(at), "", p.result.count, AREA) for at, p in enumerate(photos))
        count, area = sum(ground.count for ground in used), AREA * len(used)
        self.plot = PlotResult(name, None, None, used, len(used), count, area, density=count / area)
        results = [replace(p.result, name=str(at)) for at, p in enumerate(photos)]
        self.cut = cut(self.plot, results, lambda r: photos[int(r.name)].expected, object_size)
        self.photos = photos
        self.shoots = sum(len(photo.shoots) for photo in photos)
        self.density = self.shoots / area

    def answers(self, seed, most=30):
        squares = self.cut.draw(self.plot.name, seed, most)
        counts = [
            square.holds(self.photos[square.ground].shoots, self.plot.used[square.ground]).sum()
            for square in squares
        ]
        return Answers(self.cut.population, squares, counts)


def first(answers, count):
    return Answers(answers.population, answers.squares[:count], answers.counts[:count])


def until_told(plots, threshold, seed):
    """Each plot's result, once the page would say to stop."""
    every = {plot.plot.name: plot.answers(seed) for plot in plots}
    given = {name: first(answers, 0) for name, answers in every.items()}
    while True:
        progress = progress_of([plot.plot for plot in plots], given, threshold)
        if (name := next_plot(progress)) is None:
            return [each.plot for each in progress]
        given[name] = first(every[name], len(given[name].counts) + 1)


def is_wrong(result, plot, threshold):
    return result.verdict == ("not_ready" if plot.density > threshold else "ready")


def blind(photo):
    return replace(photo, result=replace(photo.result, count=0), expected=photo.expected[:0])


def doubled(photo):
    """As many false boxes again, anywhere in the photo."""
    found, size = photo.expected, (photo.result.width, photo.result.height)
    places = np.random.default_rng(len(found)).uniform(0, size, (len(found), 2))
    boxes = np.vstack([found.boxes, np.hstack([places, places])])
    twice = Detections.of(boxes, np.tile(found.scores, 2), np.zeros(len(boxes)), found.names)
    return replace(
        photo, result=replace(photo.result, count=2 * photo.result.count), expected=twice
    )


MODELS = {"as it is": lambda photo: photo, "finds nothing": blind, "finds double": doubled}


def twenty_squares(cameras, size, seeds):
    print("model | plot | mean error | half width | holds the truth: 20 squares, 10, 5 | bias")
    for label, spoil in MODELS.items():
        for name, photos in cameras.items():
            plot, rows = Plot(name, [*map(spoil, photos)], size), []
            for answers in map(plot.answers, range(seeds)):
                tallies = [first(answers, count).tally() for count in (20, 10, 5)]
                rows.append([(tally.shoots, *tally.interval()) for tally in tallies])
            total, low, high = np.transpose(rows) / plot.shoots
            held = ", ".join(f"{share:.1%}" for share in ((low <= 1) & (high >= 1)).mean(axis=1))
            error, half = np.abs(total[0] - 1).mean(), (high - low)[0].mean() / 2
            print(
                f"{label} | {name} | {error:.1%} | {half:.1%} | {held} | {total[0].mean() - 1:+.1%}"
            )


def stopping(cameras, size, seeds):
    """Three photos seldom settle a plot, so each is also taken 40 times over, as a flight."""
    print("\nmodel | plot | density / threshold: median squares, settled, wrong")
    for label, spoil in MODELS.items():
        for name, photos in cameras.items():
            for times in (1, 40) if label == "as it is" else (40,) * (name == "pooled"):
                plot, cells = Plot(name, [*map(spoil, photos)] * times, size), []
                near = (1.02, 1 / 1.02) if times > 1 else ()
                for ratio in (1.5, 1 / 1.5, *near):
                    threshold = plot.density / ratio
                    ends = [until_told([plot], threshold, seed)[0] for seed in range(seeds)]
                    squares = np.median([end.checked.squares for end in ends])
                    settled = np.mean([end.verdict != "unknown" for end in ends])
                    wrong = np.mean([is_wrong(end, plot, threshold) for end in ends])
                    cells.append(f"{ratio:.2f}: {squares:g}, {settled:.0%}, {wrong:.1%}")
                print(f"{label} | {name} × {times} |", " | ".join(cells), flush=True)


def sharing(photos, size, seeds, threshold=50):
    """Twenty plots of 24 photos, each of one stage. In the last, the model finds nothing."""
    rng = np.random.default_rng(0)
    stages = sorted(photos, key=lambda photo: len(photo.shoots))
    plots = []
    for number in range(20):
        own = [stages[at] for at in rng.integers(2, size=24) + number % (len(stages) - 1)]
        plots.append(Plot(str(number), [*map(blind, own)] if number == 19 else own, size))
    together = [until_told(plots, threshold, seed) for seed in range(seeds)]
    alone = [[until_told([plot], threshold, seed)[0] for plot in plots] for seed in range(seeds)]
    print("\n20 plots | squares | of the clear plots | holds the truth | worst plot wrong")
    is_clear = np.array([abs(np.log(plot.density / threshold)) > np.log(1.5) for plot in plots])
    for label, flights in (("one by one", alone), ("together", together)):
        rows = [
            [
                (end.checked.squares, end.low <= p.density <= end.high, is_wrong(end, p, threshold))
                for end, p in zip(ends, plots, strict=True)
            ]
            for ends in flights
        ]
        squares, held, wrong = np.mean(rows, axis=0).T

        clear = f"{squares[is_clear].mean():.1f} each in {is_clear.sum()}"
        print(f"{label} | {squares.sum():.0f} | {clear} | {held.mean():.1%} | {wrong.max():.1%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--model", default="tea-shoots")
    parser.add_argument("--parts", nargs="+", default=["twenty", "stopping", "sharing"])
    given = parser.parse_args()
    detector, dataset = Detector(given.model, confidence=LOWEST_WEIGHED), load_dataset(DATA)
    card, cameras = detector.card, defaultdict(list)
    for sample in (*dataset.splits["val"], *dataset.splits["test"]):
        found = detector(sample.image)
        count = int((found.scores >= card.confidence).sum())
        result = PhotoResult(sample.image.name, "", sample.width, sample.height, count)
        expected = replace(found, scores=chances_of(found, card, 1))
        camera = sample.image.name.partition("_")[0]
        cameras[camera].append(Photo(result, expected, centres(sample.boxes)))
    cameras["pooled"] = [photo for photos in cameras.values() for photo in photos]
    if "twenty" in given.parts:
        twenty_squares(cameras, card.object_size, given.seeds)
    if "stopping" in given.parts:
        stopping(cameras, card.object_size, given.seeds)
    if "sharing" in given.parts:
        sharing(cameras["pooled"], card.object_size, given.seeds // 5)


if __name__ == "__main__":
    main()
