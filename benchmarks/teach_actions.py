"""The clicks and drags that it takes to teach apples to mAP50 0.8, with proposals and without.

python benchmarks/teach_actions.py ../shared/data/few-photos/apples

The dataset's labels stand in for the person. The project holds the 10 `labelled` and the 40 `val`
tiles, and each model is scored on the 80 `test` tiles, which choose nothing but when to stop.
On a busy machine, `--cpu-clock` counts the minutes of training in this process's CPU time.
"""

import argparse
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

from leafscope.core.boxes import centres, iou, sides
from leafscope.datasets.loading.reading import load_dataset
from leafscope.evaluation.matching import match, pair_up
from leafscope.evaluation.metrics import score
from leafscope.evaluation.predicting import predict
from leafscope.inference.detector import Detector
from leafscope.records.store import open_store
from leafscope.teach.adding import Adding
from leafscope.teach.projects import create_project
from leafscope.teach.proposing import LOWEST_SCORE, Proposer, next_square, unseen_in_pool
from leafscope.teach.squares import Label, as_detections, count_squares, read_square, save_labels
from leafscope.teach.trainings import TrainingRequest, begin_training, write_inputs
from leafscope.training.job import train

WAYS = ("with", "without")
GOOD_ENOUGH = 0.6
"""The person leaves a box alone if it overlaps the true one by this IoU."""
SAME_OBJECT = 0.6


def box_under(point, candidates, labels):
    """What a click takes: `bestCandidate` of the editor's geometry.js, for one class."""
    boxes = np.array([each["box"] for each in candidates]).reshape(-1, 4)
    off = 2 * (point - centres(boxes)) / sides(boxes)
    worth = np.array([each["score"] for each in candidates]) * np.exp(-2 * (off**2).sum(axis=1))
    taken = np.array([label.box for label in labels]).reshape(-1, 4)
    is_free = (np.abs(off) <= 1).all(axis=1) & ~(iou(boxes[:, None], taken) > SAME_OBJECT).any(1)
    return boxes[np.argmax(worth * is_free)] if is_free.any() else None


def correct(truth, proposed, candidates):
    """The labels as the person leaves them, and the actions that this took."""
    actions = Counter()
    fits = pair_up(as_detections(proposed, truth.names), truth, np.array([GOOD_ENOUGH]))[0]
    labels = [label for label, fit in zip(proposed, fits, strict=True) if fit >= 0]
    actions["deletions"] += len(proposed) - len(labels)
    for box in np.delete(truth.boxes, fits[fits >= 0], axis=0):
        # The editor shows beforehand what a click would take.
        offered = box_under(centres(box), candidates, labels)
        is_taken = offered is not None and iou(offered, box) >= GOOD_ENOUGH
        actions["clicks" if is_taken else "drags"] += 1
        labels.append(Label(name=truth.names[0], box=(offered if is_taken else box).tolist()))
    actions.update(finishes=1, boxes=len(labels))
    return labels, actions


def quickest(truth, proposed, candidates):
    """Where most proposals are wrong, one press deletes them all."""
    labels, actions = correct(truth, [], candidates)
    afresh = labels, actions + Counter(deletions=1)
    return min(correct(truth, proposed, candidates), afresh, key=lambda way: way[1].total())


class Person:
    def __init__(self, store, data, folder, minutes):
        labelled, scoring = load_dataset(data / "labelled"), load_dataset(data / "scoring")
        samples = [*labelled.samples, *scoring.splits["val"]]
        self._truths = {s.image.name: s.as_detections(labelled.names) for s in samples}
        self._test, self._minutes, self._folder = scoring.splits["test"], minutes, folder
        self._store, self._project = store, create_project(store, folder, "apples", labelled.names)
        with Adding(store, self._project) as adding:
            adding.photos([sample.image for sample in samples])

    def label_up_to(self, pictures, proposer, actions):
        store, project, key = self._store, self._project, proposer and proposer.key
        while count_squares(store, project.id)["finished"] < pictures:
            for square in unseen_in_pool(store, project.id, key) if proposer else ():
                proposer.look_at(store, read_square(store, square))
            square = read_square(store, next_square(store, project.id, key))
            seen = proposer.propose(store, project, square) if proposer else None
            shown = (seen.sure, seen.candidates) if seen else ([], [])
            labels, taken = quickest(self._truths[square.name], *shown)
            actions.update(taken)
            save_labels(store, square.id, square.version, labels, "finished")

    def train(self):
        """As the page does. Returns the model as a proposer, and its mAP50 on test."""
        training = begin_training(self._store, self._project, TrainingRequest(), None)
        write_inputs(self._store, self._project, training)
        places = {"unlabelled": training.unlabelled, "store": self._folder / "records.sqlite"}
        result = train(training.data, training.folder, minutes=self._minutes, **places)
        detector = Detector(result.model, confidence=LOWEST_SCORE)
        truths = [sample.as_detections(detector.names) for sample in self._test]
        matches = match(list(predict(detector.model, self._test)), truths)
        scores = score(matches, result.card.confidence)
        return Proposer(detector), scores.figures["map50"]


def show(way, pictures, actions, map50):
    counts = [actions[kind] for kind in ("drags", "clicks", "deletions", "finishes")]
    cells = [way, pictures, actions["boxes"], *counts, sum(counts), f"{map50:.3f}"]
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rounds", type=int, nargs="+", default=[4, 8, 12, 16, 24, 32])
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=WAYS)
    parser.add_argument("--goal", type=float, default=0.8)
    parser.add_argument("--minutes", type=float, default=4)
    parser.add_argument("--cpu-clock", action="store_true")
    parser.add_argument("--out", type=Path, help="Keep the runs in this new folder.")
    asked = parser.parse_args()
    if asked.cpu_clock:
        time.monotonic = time.process_time
    print("| proposals | pictures | boxes | drags | clicks | deletions | finishes | all | mAP50 |")
    with tempfile.TemporaryDirectory() as scratch:
        for way in asked.ways:
            folder, actions, proposer = (asked.out or Path(scratch)) / way, Counter(), None
            with open_store(folder / "records.sqlite") as store:
                person = Person(store, asked.data, folder, asked.minutes)
                for pictures in asked.rounds:
                    person.label_up_to(pictures, proposer if way == "with" else None, actions)
                    proposer, map50 = person.train()
                    show(way, pictures, actions, map50)
                    if map50 >= asked.goal:
                        break


if __name__ == "__main__":
    main()
