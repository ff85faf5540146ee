"""What `train` learns from 10 or 30 labelled photos, with its defaults.

    python -m benchmarks.few_photos --seeds 3 --minutes 4
    python -m benchmarks.few_photos --tasks all-diseases --seeds 1 --minutes 20

`--split val` is for choosing a recipe. On a busy machine, `--cpu-clock` counts the minutes in this
process's CPU time, over all its threads: four such minutes are the work of one core for four.
"""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

from leafscope import Detector
from leafscope.core.images.reading import read_image
from leafscope.datasets.preparing import for_scoring
from leafscope.evaluation.comparison.costs import median_seconds
from leafscope.evaluation.evaluating import evaluate_model
from leafscope.inference.loading import load_model
from leafscope.training.job import train

DATA = Path(__file__).parents[2] / "shared" / "data"
FEW, DISEASES = DATA / "few-photos", DATA / "tea-diseases"
TASKS = {
    "diseases": (FEW / "diseases/labelled", DISEASES / "train/images", DISEASES, "val,test"),
    "apples": (FEW / "apples/labelled", FEW / "apples/unlabelled", FEW / "apples/scoring", "test"),
    "pears": (FEW / "pears/labelled", FEW / "pears/unlabelled", FEW / "pears/scoring", "test"),
    "all-diseases": (DISEASES, None, DISEASES, "val,test"),
}


def frame_costs(model, photo):
    """Milliseconds for this photo as an array, and their ratio to tea-shoots' in paired rounds."""
    pixels, detectors = read_image(photo), (Detector(model), Detector())
    for _ in range(100):  # An engine compiles for a shape that keeps coming.
        for detector in detectors:
            detector(pixels)
    rounds = [[median_seconds(partial(each, pixels)) for each in detectors] for _ in range(5)]
    own, bundled = np.transpose(rounds)
    return 1000 * np.median(own), np.median(own / bundled)


def measure(task, seed, options, out):
    labelled, unlabelled, scoring, split = TASKS[task]
    began = time.monotonic()
    result = train(
        labelled,
        out / f"{task}-{seed}",
        unlabelled=None if options.labelled_only else unlabelled,
        minutes=options.minutes,
        seed=seed,
        store=out / "records.sqlite",
    )
    seconds = time.monotonic() - began
    model, scored = (
        load_model(result.model),
        for_scoring(scoring, (options.split or split).split(",")),
    )
    scores = evaluate_model(model, scored).scores()
    frame, ratio = frame_costs(model, scored.samples[0].image)
    print(
        f"{task}, seed {seed}: mAP50 {scores.figures['map50']:.3f} "
        f"(its own estimate {result.card.map50:.3f}), mAP50-95 {scores.figures['map50_95']:.3f}, "
        f"counted {scores.counted} of {scores.labelled}; {result.card.network}, "
        f"trained in {seconds:.0f} s, {frame:.0f} ms a frame, "
        f"which is {ratio:.2f} times tea-shoots' time",
        flush=True,
    )
    return scores.figures["map50"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS)[:3])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--minutes", type=float, default=4)
    parser.add_argument("--split")
    parser.add_argument("--labelled-only", action="store_true")
    parser.add_argument("--cpu-clock", action="store_true")
    parser.add_argument("--out", type=Path, help="Keep the runs here.")
    options = parser.parse_args()
    if options.cpu_clock:
        time.monotonic = time.process_time
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    with tempfile.TemporaryDirectory() as scratch:
        for task in options.tasks:
            found = [measure(task, seed, options, options.out or Path(scratch)) for seed in seeds]
            print(f"{task}: mean mAP50 {np.mean(found):.3f} over {len(found)} seeds", flush=True)


if __name__ == "__main__":
    main()
