"""Scoring a model, or another tool's results, on a dataset."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from leafscope.core.detections import Detections
from leafscope.core.errors import LeafscopeError
from leafscope.datasets.dataset import Dataset, Progress, no_progress
from leafscope.datasets.leaks.seen import without_seen
from leafscope.datasets.names import match_names
from leafscope.evaluation.matching import match
from leafscope.evaluation.metrics import Scores, score
from leafscope.evaluation.predicting import predict
from leafscope.inference.loading import LoadedModel
from leafscope.inference.model_file import SIMULATED_NOTE, Tiling


@dataclass(frozen=True)
class Evaluation:
    title: str
    dataset: Dataset
    predictions: list[Detections]
    """For each of the dataset's samples, with its class names."""
    confidence: float
    notes: list[str]
    """What a reader of the scores must know."""

    @property
    def truths(self) -> list[Detections]:
        return [sample.as_detections(self.dataset.names) for sample in self.dataset.samples]

    def scores(self, photos: Sequence[int] | None = None) -> Scores:
        truths = self.truths
        photos = range(len(truths)) if photos is None else photos
        matches = match([self.predictions[n] for n in photos], [truths[n] for n in photos])
        return score(matches, self.confidence)


def dataset_notes(dataset: Dataset) -> list[str]:
    if not any(len(sample.boxes) for sample in dataset.samples):
        raise LeafscopeError(f"{dataset.root}: these photos have no labelled box to score against")
    notes = []
    if dataset.leaked:
        notes.append(
            f"{len(dataset.leaked)} leaked photos were left out: they, or copies, were seen before."
        )
    kinds = Counter(problem.kind for problem in dataset.problems)
    if kinds["model-labelled"]:
        notes.append(f"{kinds['model-labelled']} unchecked model-labelled photos are not scored.")
    if kinds["split-made"]:
        notes.append("It has no split of its own: this is `train`'s. `--split all` scores all.")
    if dataset.problems:
        notes.append(f"`leafscope dataset check` lists {len(dataset.problems)} problems.")
    return notes


def evaluate_model(
    model: LoadedModel,
    dataset: Dataset,
    *,
    confidence: float | None = None,
    tiling: Tiling | None = None,
    progress: Progress = no_progress,
) -> Evaluation:
    dataset = without_seen(dataset, model.card.trained_on)
    card, samples, notes = model.card, dataset.samples, dataset_notes(dataset)
    positions = match_names(card.names, dataset.names)
    if ignored := [name for name, at in zip(card.names, positions, strict=True) if at is None]:
        notes.append(f"Not labelled here, so not scored: {', '.join(ignored)}.")
    if unknown := [name for at, name in enumerate(dataset.names) if at not in positions]:
        notes.append(f"Unknown to the model, so scored as missed: {', '.join(unknown)}.")
    if card.simulated:
        notes.append(SIMULATED_NOTE)

    renumbered = np.array([-1 if at is None else at for at in positions])
    predictions = []
    for found in predict(model, samples, tiling):
        classes = renumbered[found.classes]
        predictions.append(
            Detections(found.boxes, found.scores, classes, dataset.names)[classes >= 0]
        )
        progress(len(predictions), len(samples))
    return Evaluation(model.title, dataset, predictions, confidence or card.confidence, notes)
