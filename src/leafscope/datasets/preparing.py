"""The photos to train on and to score on: checked, split, and with no leak between them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from leafscope.core.errors import LeafscopeError
from leafscope.datasets.dataset import Dataset
from leafscope.datasets.reading import load_dataset


def for_training(path: Path, seed: int = 0) -> Dataset:
    dataset = load_dataset(path)
    if blocking := [str(problem) for problem in dataset.problems if problem.blocking]:
        raise LeafscopeError("\n".join(blocking[:10]))
    if not {"train", "val"} <= dataset.splits.keys():
        raise LeafscopeError(f"{path} needs a train and a val split")
    return dataset


def for_scoring(path: Path, splits: Sequence[str] | None, seed: int = 0) -> Dataset:
    dataset = for_training(path, seed)
    if splits and "all" in splits:
        return replace(dataset, splits={"all": dataset.samples})
    wanted = splits or ["test" if "test" in dataset.splits else "val"]
    return replace(dataset, splits={split: dataset.splits[split] for split in wanted})
