"""Verdicts on a simulated belt video that no model has trained on, and on its single frames.

python benchmarks/belt_video.py demo-belt NEW_FOLDER
"""

import argparse
import time
from pathlib import Path

import numpy as np

from leafscope import Detector
from leafscope.belt.calibration import score
from leafscope.belt.job import BeltJob
from leafscope.belt.rule import DEFAULT_LIMIT, Rule, verdict_for
from leafscope.inference.video.sources import open_source
from leafscope.inference.video.tracking import edges_touched
from leafscope.inference.video.writer import write_video
from leafscope.records.recorder import Outputs
from leafscope.simulate.belt import HEIGHT, WIDTH, SimulatedBelt


class Remembering(Detector):
    """Keeps each frame's boxes, so that single frames are scored on the same detections."""

    def __init__(self, model):
        super().__init__(model)
        self.found, self._this_frame = [], []

    def __call__(self, pixels):
        self._this_frame.append(super().__call__(pixels))
        return self._this_frame[-1]

    def end_frame(self, done):
        """A second search of one frame is the check for a blind camera."""
        self.found.append(self._this_frame[0])
        self._this_frame = []


def paired(belt, true_bunches, answers):
    """True and given stem counts. A second answer for one bunch counts as an imagined bunch."""
    waiting, pairs = set(true_bunches), []
    for frame, box, stems in answers:
        true = belt.bunch_at(frame, box)
        pairs.append((true.stems if true in waiting else None, stems))
        waiting.discard(true)
    return pairs + [(bunch.stems, None) for bunch in waiting]


def single_frames(belt, found):
    """Every bunch that is wholly in view, in every frame in which the belt has moved."""
    for frame in np.unique(belt.positions, return_index=True)[1]:
        labels, bunches = belt.labels(frame), Rule().apply(found[frame])
        is_whole = ~edges_touched(labels.boxes, WIDTH, HEIGHT).any(axis=1)
        whole = {
            belt.bunch_at(frame, box) for box in labels.boxes[is_whole & (labels.classes == 1)]
        }
        answers = [
            (frame, box, stems)
            for box, stems in zip(bunches.boxes, bunches.counts, strict=True)
            if (true := belt.bunch_at(frame, box)) in whole
            or (true is None and not edges_touched(box, WIDTH, HEIGHT).any())
        ]
        yield from paired(belt, whole, answers)


def describe(pairs):
    def verdict(stems):
        return None if stems is None else verdict_for(stems, DEFAULT_LIMIT)

    scores = score((verdict(true), verdict(given)) for true, given in pairs)
    return (
        f"F1 {scores.f1:.3f}, accuracy {scores.accuracy:.3f}, "
        f"exact counts {np.mean([true == given for true, given in pairs]):.3f}, "
        f"{sum(given is None for _, given in pairs)} missed, "
        f"{sum(true is None for true, _ in pairs)} imagined or doubled, of {scores.bunches}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("out", type=Path)
    parser.add_argument("--bunches", type=int, default=120)
    parser.add_argument("--seed", type=int, default=2026, help="Training uses a million and up.")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True)
    belt = SimulatedBelt(arguments.bunches, arguments.seed, fps=4, stops=4)
    write_video(arguments.out / "belt.mp4", belt.frames(), belt.fps)
    detector, records = Remembering(arguments.model), []
    outputs = Outputs(arguments.out, arguments.out / "records.sqlite", on_event=records.append)
    began = time.process_time()
    job = BeltJob(open_source(arguments.out / "belt.mp4"), detector, outputs)
    gaps = job.run(detector.end_frame).total.gaps
    records = [record for record in records if record["event"] == "bunch"]
    cost = (time.process_time() - began) / len(belt.positions)
    answers = [(round(r["time"] * belt.fps), np.array(r["box"]), r["stems"]) for r in records]
    print(f"Simulated: {len(records)} bunches judged, of {len(belt.bunches)}; {gaps} gaps")
    print(f"{len(belt.positions)} frames, {1000 * cost:.0f} ms of CPU each")
    print("Video:", describe(paired(belt, belt.bunches, answers)))
    print("Single frames:", describe(list(single_frames(belt, detector.found))))


if __name__ == "__main__":
    main()
