"""The stream of training pictures. Each depends only on the seed, the epoch and its place."""

import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset, Sampler

from leafscope.core.arrays import Floats, Ints
from leafscope.core.images.reading import read_image
from leafscope.core.images.resizing import resize
from leafscope.datasets.dataset import Sample
from leafscope.training.data import augmentation
from leafscope.training.data.augmentation import TrainingSample
from leafscope.training.data.framing import Framing, median_object
from leafscope.training.recipes import RECIPES, Variation

_LEAST_BATCHES = 4
_ZOOM_ROOM, _PIECE_ROOM = 1.25, 1.45
"""Photos are kept this much larger than the network sees them, to be zoomed into."""
_MOST_REPEATS = 4


class Moment(NamedTuple):
    """Where a run stands, as far as its pictures depend on it."""

    epoch: int
    is_ending: bool = False
    held_out: tuple[int, ...] = ()
    """Photos that are not to be shown yet."""


SampleKey = tuple[Moment, int]
"""The second is the picture's place in its epoch."""


class TrainingDataset(Dataset[TrainingSample]):
    """Photos are decoded once, into `cache`; from there a crop reads only its own pixels."""

    def __init__(
        self,
        samples: Sequence[Sample],
        framing: Framing,
        cache: Path,
        seed: int = 0,
        variation: Variation = RECIPES["leafscope"],
    ) -> None:
        self.samples, self.framing, self.cache = samples, framing, cache
        self.seed, self.variation, style = seed, variation, variation.augmentation
        self._weights = np.ones(len(samples)) if style == "mosaic" else _rarity(samples)
        self._zooms: Floats = np.ones(len(samples))
        if style == "wide" and framing.tiling:
            self._zooms = _towards_usual_size(samples)
            # A photo is shown by how many crops it fills, and how many objects it holds.
            self._weights *= self._zooms * np.sqrt([len(each.boxes) + 10 for each in samples])

    def per_epoch(self, batch: int) -> int:
        """As many pictures as hold the photos' pixels once, in whole batches."""
        framing, count = self.framing, float(len(self.samples))
        if framing.tiling or framing.crop:
            pixels = sum(s.width * s.height * framing.scale_for(s) ** 2 for s in self.samples)
            count = round(pixels / framing.side**2, 6)
        return max(_LEAST_BATCHES, math.ceil(count / batch)) * batch

    def decode(self, index: int) -> None:
        sample = self.samples[index]
        room = _PIECE_ROOM if self.framing.crop else 1 if self.framing.tiling else _ZOOM_ROOM
        scale = self.framing.scale_for(sample) * room
        pixels = resize(read_image(sample.image), min(1, scale))
        np.save(self.cache / f"{index}.npy", pixels)

    def photo(self, index: int) -> TrainingSample:
        sample = self.samples[index]
        pixels = np.load(self.cache / f"{index}.npy", mmap_mode="r")
        growth = np.tile(np.divide(pixels.shape[1::-1], (sample.width, sample.height)), 2)
        return TrainingSample(pixels, sample.boxes * growth, sample.classes)

    def _zoom_to_fit(self, picture: TrainingSample) -> float:
        return self.framing.size / float(picture.extent.max())

    def plain(self, index: int, random: np.random.Generator) -> TrainingSample:
        picture = self.photo(index)
        zoom = None if self.framing.tiling else self._zoom_to_fit(picture)
        return augmentation.plain(picture, random, self.framing.size, zoom)

    def _shown(self, moment: Moment) -> Ints:
        return np.delete(np.arange(len(self.samples)), list(moment.held_out))

    def photo_at(self, key: SampleKey) -> int:
        moment, place = key
        shown = self._shown(moment)
        count, shares = len(shown), np.cumsum(self._weights[shown]) / self._weights[shown].sum()
        shuffle = np.random.default_rng([self.seed, moment.epoch])
        # Evenly spaced draws: each photo comes as often as its share says, give or take one.
        order = np.searchsorted(shares, (shuffle.permutation(count) + shuffle.random()) / count)
        return int(shown[order[place % count]])

    def __getitem__(self, key: SampleKey) -> TrainingSample:
        (moment, place), index, size = key, self.photo_at(key), self.framing.size
        random = np.random.default_rng([self.seed, moment.epoch, place, 1])
        if self.variation.augmentation == "mosaic":
            is_alone = moment.is_ending or random.random() >= self.variation.mosaic
            others = [] if is_alone else random.choice(self._shown(moment), 3).tolist()
            samples = [self.plain(each, random) for each in (index, *others)]
            return augmentation.classic(samples, random, size, self.variation)
        picture = self.photo(index)
        if self.framing.crop:
            own = self.samples[index]
            zoom = self.framing.scale_for(own) * own.width / float(picture.extent[0])
            least, most = (zoom * each for each in self.framing.zooms)
            return augmentation.piece(picture, random, self.framing.crop, least, most)
        if self.variation.augmentation == "wide":
            zoom = self._zooms[index] if self.framing.tiling else self._zoom_to_fit(picture)
            return augmentation.wide(picture, random, size, zoom)
        if self.framing.tiling:
            return augmentation.crop(picture, random, size)
        return augmentation.whole(picture, random, size, self._zoom_to_fit(picture))


def _rarity(samples: Sequence[Sample]) -> Floats:
    """Photos of a rare class are shown more often: by the root of how much rarer it is."""
    present = [np.unique(sample.classes) for sample in samples]
    photos = np.maximum(np.bincount(np.concatenate(present)), 1)
    boost = np.minimum(np.sqrt(photos.max(initial=1) / photos), _MOST_REPEATS)
    return np.array([boost[classes].max(initial=1) for classes in present])


def _towards_usual_size(samples: Sequence[Sample]) -> Floats:
    """Zooms that bring a close photo's objects half-way to the usual size, so a crop holds more."""
    usual = median_object(samples)
    own = np.array([median_object([each]) if len(each.boxes) else usual for each in samples])
    return np.asarray(np.sqrt(usual / own).clip(max=1))


class EpochSampler(Sampler[SampleKey]):
    """One process's share of an epoch."""

    def __init__(self, places: range, moment: Callable[[], Moment]) -> None:
        self.places, self.moment = places, moment

    def __len__(self) -> int:
        return len(self.places)

    def __iter__(self) -> Iterator[SampleKey]:
        moment = self.moment()
        return ((moment, place) for place in self.places)


class Batch(NamedTuple):
    pixels: Tensor
    labels: Tensor
    """A row per object: picture, class, x1, y1, x2, y2."""
    in_true_light: Tensor


def collate(samples: list[TrainingSample]) -> Batch:
    labels = [
        np.column_stack([np.full(len(picture.boxes), row), picture.classes, picture.boxes])
        for row, picture in enumerate(samples)
    ]
    pixels = np.stack([picture.pixels for picture in samples])
    true = [each.pixels if each.in_true_light is None else each.in_true_light for each in samples]
    rows = np.concatenate(labels).astype(np.float32)
    return Batch(*map(torch.from_numpy, (pixels, rows, np.stack(true))))
