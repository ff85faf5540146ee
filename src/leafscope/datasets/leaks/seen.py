"""Remembering which photos a model learned from, wherever they are moved or however re-split."""

import hashlib
from collections.abc import Collection
from dataclasses import replace

from leafscope.core.errors import LeafscopeError
from leafscope.core.messages import Message
from leafscope.datasets.dataset import Dataset, Sample


def fingerprint(sample: Sample) -> str:
    return hashlib.sha256(sample.image.read_bytes()).hexdigest()[:12]


def without_seen(dataset: Dataset, trained_on: Collection[str]) -> Dataset:
    """Count as leaked the photos outside `train` that a model has been trained on."""
    known = set(trained_on)
    scored = [s for split, samples in dataset.splits.items() if split != "train" for s in samples]
    seen = [sample for sample in scored if known and fingerprint(sample) in known]
    if seen and len(seen) == len(scored):
        raise LeafscopeError(Message("datasets.all-seen", folder=dataset.root))
    gone = set(seen)
    splits = {name: [s for s in each if s not in gone] for name, each in dataset.splits.items()}
    return replace(dataset, splits=splits, leaked=[*dataset.leaked, *(s.image for s in seen)])
