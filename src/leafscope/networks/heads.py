"""Heads: at every cell, a logit per class and a distribution over each side's distance."""

import math
from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor, nn

from leafscope.networks.blocks.convolution import Conv
from leafscope.networks.blocks.partial import PartialConv
from leafscope.networks.spec import NetworkSpec

BINS = 16
_WIDTH = 64


def _output(inputs: int, outputs: int, bias: float) -> nn.Conv2d:
    conv = nn.Conv2d(inputs, outputs, 1)
    assert conv.bias is not None
    nn.init.constant_(conv.bias, bias)
    return conv


def _separable(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(Conv(inputs, inputs, 3, groups=inputs), Conv(inputs, outputs))


def _group_normed(inputs: int, size: int, groups: int = 1) -> nn.Module:
    conv = nn.Conv2d(inputs, _WIDTH, size, padding=size // 2, groups=groups, bias=False)
    return nn.Sequential(conv, nn.GroupNorm(16, _WIDTH), nn.SiLU())


class Predictor(nn.Module):
    """The two 1×1 outputs, with an optional branch before each."""

    def __init__(
        self,
        classes: int,
        stride: int,
        class_width: int,
        box_width: int,
        class_branch: Sequence[nn.Module] = (),
        box_branch: Sequence[nn.Module] = (),
    ) -> None:
        super().__init__()
        # As if a 640 px picture held five objects.
        prior = math.log(5 / classes / (640 / stride) ** 2)
        self.class_branch = nn.Sequential(*class_branch)
        self.class_output = _output(class_width, classes, prior)
        self.box_branch = nn.Sequential(*box_branch)
        self.box_output = _output(box_width, 4 * BINS, 1.0)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        return self.class_output(self.class_branch(x)), self.box_output(self.box_branch(x))


class PerLevelHead(nn.Module):
    def __init__(
        self, spec: NetworkSpec, channels: Sequence[int], strides: Sequence[int], classes: int
    ) -> None:
        super().__init__()
        self.levels = nn.ModuleList()
        for inputs, stride in zip(channels, strides, strict=True):
            if spec.head == "efficient":
                stem: list[nn.Module] = [PartialConv(inputs), Conv(inputs, inputs)]
                predictor = Predictor(classes, stride, inputs, inputs)
            elif spec.head == "light":
                stem = [Conv(inputs, inputs, 3, activation=nn.ReLU)]
                predictor = Predictor(classes, stride, inputs, inputs)
            else:
                width = max(channels[0], min(classes, 100))
                layer = _separable if spec.head == "yolo11" else partial(Conv, size=3)
                class_branch = layer(inputs, width), layer(width, width)
                box_branch = Conv(inputs, _WIDTH, 3), Conv(_WIDTH, _WIDTH, 3)
                stem = []
                predictor = Predictor(classes, stride, width, _WIDTH, class_branch, box_branch)
            self.levels.append(nn.Sequential(*stem, predictor))

    def forward(self, maps: list[Tensor]) -> list[tuple[Tensor, Tensor]]:
        return [level(x) for level, x in zip(self.levels, maps, strict=True)]


class SharedHead(nn.Module):
    """LSCD: the levels share all but their first convolution and a scale on the box logits."""

    def __init__(self, channels: Sequence[int], classes: int) -> None:
        super().__init__()
        self.entries = nn.ModuleList(_group_normed(inputs, 3) for inputs in channels)
        self.shared = nn.Sequential(
            _group_normed(_WIDTH, 3, groups=_WIDTH),
            _group_normed(_WIDTH, 1),
            Predictor(classes, 16, _WIDTH, _WIDTH),
        )
        self.scales = nn.Parameter(torch.ones(len(channels)))

    def forward(self, maps: list[Tensor]) -> list[tuple[Tensor, Tensor]]:
        outputs = [self.shared(entry(x)) for entry, x in zip(self.entries, maps, strict=True)]
        return [(logits, bins * self.scales[n]) for n, (logits, bins) in enumerate(outputs)]
