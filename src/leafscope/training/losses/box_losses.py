"""Losses between pairs of boxes, each N × 4."""

import math

import torch
from torch import Tensor, nn

from leafscope.networks.spec import BoxLossName

_TINY = 1e-7


class BoxPairs:
    """The quantities that the losses are written in."""

    def __init__(self, found: Tensor, wanted: Tensor) -> None:
        self.found_sides = found[:, 2:] - found[:, :2]
        self.wanted_sides = wanted[:, 2:] - wanted[:, :2]
        low, high = torch.minimum(found, wanted), torch.maximum(found, wanted)
        shared = _area((low[:, 2:] - high[:, :2]).clamp(min=0))
        self.union = _area(self.found_sides) + _area(self.wanted_sides) - shared
        self.iou = shared / (self.union + _TINY)
        self.enclosing = high[:, 2:] - low[:, :2]
        self.diagonal_squared = self.enclosing.square().sum(1) + _TINY
        gap = found - wanted
        self.distance_squared = ((gap[:, :2] + gap[:, 2:]) / 2).square().sum(1)

    def giou(self) -> Tensor:
        hull = _area(self.enclosing)
        return 1 - self.iou + (hull - self.union) / (hull + _TINY)

    def diou(self) -> Tensor:
        return 1 - self.iou + self.distance_squared / self.diagonal_squared

    def ciou(self) -> Tensor:
        shape = 4 / math.pi**2 * (_slope(self.found_sides) - _slope(self.wanted_sides)).square()
        return self.diou() + (shape / (1 - self.iou + shape + _TINY)).detach() * shape

    def eiou(self) -> Tensor:
        sides = (self.found_sides - self.wanted_sides).square() / (self.enclosing.square() + _TINY)
        return self.diou() + sides.sum(1)

    def focal_eiou(self) -> Tensor:
        return self.iou.detach().sqrt() * self.eiou()

    def wiou(self) -> Tensor:
        return (self.distance_squared / self.diagonal_squared.detach()).exp() * (1 - self.iou)


def _area(sides: Tensor) -> Tensor:
    return sides[:, 0] * sides[:, 1]


def _slope(sides: Tensor) -> Tensor:
    return torch.atan(sides[:, 0] / (sides[:, 1] + _TINY))


_PLAIN = {
    "giou": BoxPairs.giou,
    "diou": BoxPairs.diou,
    "ciou": BoxPairs.ciou,
    "eiou": BoxPairs.eiou,
    "focal-eiou": BoxPairs.focal_eiou,
    "wiou1": BoxPairs.wiou,
}


class BoxLoss(nn.Module):
    mean: Tensor
    """The running mean of 1 - IoU, against which WIoU v2 and v3 judge each box."""

    def __init__(self, name: BoxLossName) -> None:
        super().__init__()
        self.name = name
        self.register_buffer("mean", torch.ones(()))

    def forward(self, found: Tensor, wanted: Tensor) -> Tensor:
        pairs = BoxPairs(found, wanted)
        if self.name in _PLAIN:
            return _PLAIN[self.name](pairs)
        miss = 1 - pairs.iou.detach()
        if self.training and len(miss):
            self.mean.lerp_(miss.mean(), 0.01)
        outlier = miss.clamp(min=0) / self.mean
        focus: Tensor = (
            outlier.sqrt() if self.name == "wiou2" else outlier / (3 * 1.9 ** (outlier - 3))
        )
        return focus * pairs.wiou()
