"""What every step of a planned training works with."""

import os
import shutil
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

import torch

from leafscope.core.detections import Detections
from leafscope.core.errors import LeafscopeError
from leafscope.core.messages import Message
from leafscope.datasets.dataset import Dataset, Sample
from leafscope.evaluation.calibration import break_even_confidence
from leafscope.evaluation.held_out import write_held_out
from leafscope.evaluation.matching import Matches, match
from leafscope.inference.engines.base import cpu_streams
from leafscope.networks.network import Network
from leafscope.training.data.dataset import TrainingDataset
from leafscope.training.listener import Listener
from leafscope.training.plan import Plan
from leafscope.training.run_folder import RunFolder
from leafscope.training.settings import TrainSettings
from leafscope.training.weights import network_from


@dataclass(frozen=True)
class Session:
    plan: Plan
    dataset: Dataset
    folder: RunFolder
    settings: TrainSettings
    listener: Listener
    began: float
    """By `time.monotonic`."""
    seconds: float
    """From then until fitting has to end."""

    def __post_init__(self) -> None:
        val = self.dataset.splits.get("val", [])
        if not self.plan.folds and not any(len(sample.boxes) for sample in val):
            raise LeafscopeError(Message("training.val-was-seen", model=self.plan.start_from))

    @property
    def train(self) -> list[Sample]:
        return self.dataset.splits["train"]

    def keep_plan(self) -> None:
        """From now on the run can be resumed."""
        if self.folder.is_empty():
            self.folder.write_plan(self.plan)

    def first_network(self, *, blank: bool = False) -> Network:
        """With the weights that the run begins with, unless a checkpoint will fill it."""
        plan = self.plan
        torch.manual_seed(plan.seed)
        if plan.start_from and not blank:
            network = network_from(plan.start_from, plan.card.names)
        else:
            network = Network(plan.spec, len(plan.card.names), download=not blank)
        return network.to(memory_format=torch.channels_last)

    @contextmanager
    def decoded(self) -> Iterator[TrainingDataset]:
        plan = self.plan
        rank = "-".join(os.environ.get(name, "0") for name in ("RANK", "NODE_RANK", "LOCAL_RANK"))
        # Beside the run, since a temporary folder is often in memory, and would outlive a kill.
        cache = self.folder.path / f".decoded-{rank}"
        cache.mkdir(exist_ok=True)
        try:
            photos = TrainingDataset(self.train, plan.framing, cache, plan.seed, plan.recipe)
            with ThreadPoolExecutor(cpu_streams()) as pool:
                list(pool.map(photos.decode, range(len(self.train))))
            yield photos
        finally:
            shutil.rmtree(cache)

    def matched(self, samples: Sequence[Sample], preds: Sequence[Detections]) -> Matches:
        return match(preds, [sample.as_detections(self.plan.card.names) for sample in samples])

    def save_held_out(self, samples: Sequence[Sample], preds: Sequence[Detections]) -> float:
        """Keep the boxes that a model gave these photos before it had been trained on them.

        Returns the confidence that suits them.
        """
        confidence = break_even_confidence(self.matched(samples, preds))
        by_photo = {sample.image: found for sample, found in zip(samples, preds, strict=True)}
        write_held_out(self.folder.held_out, by_photo, self.plan.card.names, confidence)
        return confidence

    def held_out(self) -> dict[Sample, Detections]:
        """What `save_held_out` kept. By name and in order, since the dataset may have moved."""
        left, found = list(self.folder.read_held_out().items()), {}
        for sample in self.train if self.plan.folds else self.dataset.splits["val"]:
            if left and left[0][0].name == sample.image.name:
                found[sample] = left.pop(0)[1]
        return found
