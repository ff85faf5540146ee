"""What a training says of its photos and its choices, before it begins."""

from collections.abc import Iterator

from leafscope.core.messages import Message
from leafscope.datasets.dataset import SPLITS, Dataset
from leafscope.inference.model_file import ModelCard

_SCORING = {
    "cross-validation": "training.all-photos-in-folds",
    "held-out": "training.all-photos-in-the-end",
}
_SAID_HERE = {"split-made", "absent-class", "leak"}


def notes_on(card: ModelCard, crop: int | None, dataset: Dataset) -> Iterator[Message]:
    sizes = {split: len(dataset.splits.get(split, [])) for split in SPLITS}
    if code := _SCORING.get(str(card.data["scored_by"])):
        yield Message(code, network=card.network, count=sizes["train"])
    else:
        if any(problem.kind == "split-made" for problem in dataset.problems):
            yield Message("training.split-made", **sizes)
        yield Message("training.train-and-val", network=card.network, **sizes)
    if card.tiling:
        shown = round(100 * card.tiling.scale)
        yield Message("training.in-tiles", crop=card.size, tile=card.tiling.size, percent=shown)
    elif crop:
        yield Message("training.whole-photos-in-crops", size=card.size, crop=crop)
    else:
        yield Message("training.whole-photos", size=card.size)
    taught = {index for sample in dataset.splits["train"] for index in sample.classes.tolist()}
    if untaught := [name for index, name in enumerate(card.names) if index not in taught]:
        yield Message("training.untaught-classes", names=untaught)
    if dataset.leaked:
        yield Message("training.leaked", count=len(dataset.leaked))
    if count := sum(problem.kind not in _SAID_HERE for problem in dataset.problems):
        yield Message("training.problems", count=count)
