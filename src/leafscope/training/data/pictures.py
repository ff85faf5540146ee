"""The stream of training pictures. Each depends only on the seed, the epoch and its place."""

import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset, Sampler

from leafscope.core.arrays import Floats
from leafscope.core.images import read_image
from leafscope.core.resizing import resize
from leafscope.datasets.dataset import Sample
from leafscope.training.data import augmentation
from leafscope.training.data.augmentation import Scene
from leafscope.training.data.framing import Framing

_LEAST_BATCHES = 4
_ZOOM_ROOM = 1.25
_MOST_REPEATS = 4

Ticket = tuple[int, int, bool]
"""An epoch, a place in it, and whether the run is near its end."""


class Pictures(Dataset[Scene]):
    """Photos are decoded once, into `cache`; from there a crop reads only its own pixels."""

    def __init__(
        self, samples: Sequence[Sample], framing: Framing, cache: Path, seed: int, classic: bool
    ) -> None:
        self.samples, self.framing, self.cache = samples, framing, cache
        self.seed, self.classic = seed, classic
        weights = np.ones(len(samples)) if classic else _rarity(samples)
        self._shares = np.cumsum(weights) / weights.sum()

    def per_epoch(self, batch: int) -> int:
        """As many pictures as hold the photos' pixels once, in whole batches."""
        count: float = len(self.samples)
        if self.framing.tiling:
            pixels = sum(sample.width * sample.height for sample in self.samples)
            count = pixels * (self.framing.tiling.scale / self.framing.size) ** 2
        return max(_LEAST_BATCHES, math.ceil(count / batch)) * batch

    def decode(self, index: int) -> None:
        sample = self.samples[index]
        scale = self.framing.scale_for(sample) * (1 if self.framing.tiling else _ZOOM_ROOM)
        pixels = resize(read_image(sample.image), min(1, scale))
        np.save(self.cache / f"{index}.npy", pixels)

    def photo(self, index: int) -> Scene:
        sample = self.samples[index]
        pixels = np.load(self.cache / f"{index}.npy", mmap_mode="r")
        growth = np.tile(np.divide(pixels.shape[1::-1], (sample.width, sample.height)), 2)
        return Scene(pixels, sample.boxes * growth, sample.classes)

    def _zoom_to_fit(self, scene: Scene) -> float:
        return self.framing.size / float(scene.extent.max())

    def plain(self, index: int, random: np.random.Generator) -> Scene:
        scene = self.photo(index)
        zoom = None if self.framing.tiling else self._zoom_to_fit(scene)
        return augmentation.plain(scene, random, self.framing.size, zoom)

    def __getitem__(self, ticket: Ticket) -> Scene:
        epoch, place, is_ending = ticket
        count, size = len(self.samples), self.framing.size
        shuffle = np.random.default_rng([self.seed, epoch])
        # Evenly spaced draws: each photo comes as often as its share says, give or take one.
        order = np.searchsorted(
            self._shares, (shuffle.permutation(count) + shuffle.random()) / count
        )
        index, random = (
            int(order[place % count]),
            np.random.default_rng([self.seed, epoch, place, 1]),
        )
        if self.classic:
            others = [] if is_ending else random.integers(count, size=3).tolist()
            scenes = [self.plain(each, random) for each in (index, *others)]
            return augmentation.classic(scenes, random, size)
        scene = self.photo(index)
        if self.framing.tiling:
            return augmentation.crop(scene, random, size)
        return augmentation.whole(scene, random, size, self._zoom_to_fit(scene))


def _rarity(samples: Sequence[Sample]) -> Floats:
    """Photos of a rare class are shown more often: by the root of how much rarer it is."""
    present = [np.unique(sample.classes) for sample in samples]
    photos = np.maximum(np.bincount(np.concatenate(present)), 1)
    boost = np.minimum(np.sqrt(photos.max(initial=1) / photos), _MOST_REPEATS)
    return np.array([boost[classes].max(initial=1) for classes in present])


class Tickets(Sampler[Ticket]):
    """One process's share of an epoch. `moment` gives the epoch, and whether the end is near."""

    def __init__(self, places: range, moment: Callable[[], tuple[int, bool]]) -> None:
        self.places, self.moment = places, moment

    def __len__(self) -> int:
        return len(self.places)

    def __iter__(self) -> Iterator[Ticket]:
        epoch, is_ending = self.moment()
        return ((epoch, place, is_ending) for place in self.places)


def collate(scenes: list[Scene]) -> tuple[Tensor, Tensor]:
    """The pixels, and a row per object: picture, class, x1, y1, x2, y2."""
    labels = [
        np.column_stack([np.full(len(scene.boxes), picture), scene.classes, scene.boxes])
        for picture, scene in enumerate(scenes)
    ]
    pixels = np.stack([scene.pixels for scene in scenes])
    return torch.from_numpy(pixels), torch.from_numpy(np.concatenate(labels)).float()
