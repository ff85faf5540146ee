"""Making as many pictures as there is time for, and passing them through the backbone."""

import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from leafscope.datasets.dataset import Sample
from leafscope.networks.frozen import FrozenBackbone
from leafscope.networks.spec import PATCH
from leafscope.training.data.augmentation import TrainingSample
from leafscope.training.data.dataset import Moment, TrainingDataset
from leafscope.training.frozen.bank import Encoded, encode, set_statistics
from leafscope.training.frozen.schedule import Stage, side_by_side, workers
from leafscope.training.frozen.unlabelled import views_of
from leafscope.training.plan import Plan

_BATCH = 4
_VIEWS_PER_BOX, _VIEWS_PER_PHOTO = 10, 32
"""More pictures than these allow only repeat the photos."""
_MOST_BYTES = 1.5e9
_USUAL_LEAST = 600
"""An epoch of fewer pictures would have too few steps."""
_LEAST_PICTURES = 32


class Encoder:
    def __init__(self, backbone: FrozenBackbone, photos: TrainingDataset, plan: Plan) -> None:
        self.backbone, self.photos, self.plan = backbone, photos, plan
        self._tokens = (photos.framing.side // PATCH) ** 2
        self._seconds_per_token = 0.0

    def set_statistics(self) -> None:
        set_statistics(self.backbone, [self.photos[Moment(n), n] for n in range(12)])

    def labelled(self, stage: Stage) -> list[Encoded]:
        photos, count = self.photos, len(self.photos.samples)
        boxes = sum(len(sample.boxes) for sample in photos.samples)
        useful = max(_VIEWS_PER_PHOTO * count, _VIEWS_PER_BOX * boxes)
        if not self.plan.request.epochs:
            useful = max(useful, _USUAL_LEAST)
        wanted = min(useful, _MOST_BYTES / (self._tokens * self.backbone.channels[0]))
        folds = self.plan.folds or [None] * count

        def batch(number: int) -> list[Encoded]:
            places = range(number * _BATCH, (number + 1) * _BATCH)
            keys = [(Moment(place // count), place % count) for place in places]
            own = [folds[photos.photo_at(key)] for key in keys]
            return self._encoded([photos[key] for key in keys], own, number)

        # However short the time, each teacher needs pictures from outside its fold.
        least = max(_LEAST_PICTURES, 2 * count if self.plan.folds else 0)
        pictures = self._collect(batch, least, max(least, wanted), stage)
        self._seconds_per_token = (time.monotonic() - stage.began) / (len(pictures) * self._tokens)
        return pictures

    def unlabelled(self, files: Sequence[Path], wanted: int, stage: Stage) -> list[Encoded]:
        order = np.random.default_rng(self.plan.seed).permutation(len(files))
        framing = self.photos.framing
        # Decoding a photo is dear, so each gives several crops; whole, it gives one picture.
        views = _BATCH if framing.crop else 1

        def batch(number: int) -> list[Encoded]:
            random, each = np.random.default_rng([self.plan.seed, number]), _BATCH // views
            chosen = order.take(range(number * each, (number + 1) * each), mode="wrap")
            samples = [v for row in chosen for v in views_of(files[row], framing, views, random)]
            return self._encoded(samples, [None] * len(samples), number) if samples else []

        return self._collect(batch, 0, min(wanted, _VIEWS_PER_PHOTO * len(files)), stage)

    def seconds_to_detect(self, samples: Sequence[Sample]) -> float:
        """A generous guess: whole photos attend over more tokens, and run in float32."""
        scale_for = self.photos.framing.scale_for
        pixels = sum(each.width * each.height * scale_for(each) ** 2 for each in samples)
        return 2 * self._seconds_per_token * pixels / PATCH**2

    def _encoded(
        self, samples: Sequence[TrainingSample], folds: Sequence[int | None], number: int
    ) -> list[Encoded]:
        features = encode(self.backbone, samples, [self.plan.seed, number])
        labels = (np.column_stack([sample.classes, sample.boxes]) for sample in samples)
        return list(map(Encoded, features, labels, folds))

    @staticmethod
    def _collect(
        batch: Callable[[int], list[Encoded]], least: int, most: float, stage: Stage
    ) -> list[Encoded]:
        pictures: list[Encoded] = []
        numbers = range(math.ceil(most / _BATCH))
        for start in numbers[:: workers()]:
            if stage.share_done(start / len(numbers)) == 1 and len(pictures) >= least:
                break
            for made in side_by_side(batch, numbers[start : start + workers()]):
                pictures += made
        return pictures
