"""Augmented pictures as the frozen backbone sees them, kept to be learned from many times."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from leafscope.core.arrays import Floats
from leafscope.networks.frozen import FEATURE_LIMIT, FrozenBackbone
from leafscope.training.data.augmentation import TrainingSample
from leafscope.training.loop.machine import mixed_precision

STEPS_PER_UNIT = 127 / FEATURE_LIMIT
"""A byte a feature lets four times as many pictures fit in memory."""
_MOST_OFFSET = 18


@dataclass(frozen=True)
class Encoded:
    features: Tensor
    """Rows × columns × channels, in int8."""
    labels: Floats
    """A row per object: class, x1, y1, x2, y2."""
    fold: int | None = None


def encode(
    backbone: FrozenBackbone, samples: Sequence[TrainingSample], seed: Sequence[int]
) -> Tensor:
    features = backbone.standardised(_features(backbone, samples, seed))
    return (features * STEPS_PER_UNIT).round().to(torch.int8).cpu()


def set_statistics(backbone: FrozenBackbone, samples: Sequence[TrainingSample]) -> None:
    features = _features(backbone, samples, [0]).flatten(0, 2)
    backbone.feature_mean.copy_(features.mean(0))
    backbone.feature_gain.copy_(1 / features.std(0).clamp(min=0.02))


def _features(
    backbone: FrozenBackbone, samples: Sequence[TrainingSample], seed: Sequence[int]
) -> Tensor:
    device = backbone.mean.device
    pixels = torch.from_numpy(np.stack([sample.pixels for sample in samples])).to(device)
    # A crop may have come from anywhere in a photo, so its position must tell nothing.
    top, left = np.random.default_rng(seed).integers(_MOST_OFFSET, size=2).tolist()
    with torch.no_grad(), mixed_precision(device):
        return backbone.features(pixels.permute(0, 3, 1, 2) / 255, top, left).float()


def stacked(pictures: Sequence[Encoded], device: torch.device) -> tuple[Tensor, Tensor]:
    """The features, and a row per object: picture, class, x1, y1, x2, y2."""
    labels = [np.insert(picture.labels, 0, row, axis=1) for row, picture in enumerate(pictures)]
    features = torch.stack([picture.features for picture in pictures])
    return features.to(device), torch.from_numpy(np.concatenate(labels)).float().to(device)
