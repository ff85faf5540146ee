"""The cross-stage blocks and pooling pyramid of the YOLO baselines."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from leafscope.networks.blocks.convolution import Block, Conv, Residual

Unit = Callable[[int], nn.Module]
"""Makes a module that keeps the given number of channels."""


def bottleneck(
    channels: int, *, shortcut: bool = True, first_size: int = 3, squeeze: int = 1
) -> nn.Module:
    middle = channels // squeeze
    layers = Conv(channels, middle, first_size), Conv(middle, channels, 3)
    return Residual(*layers) if shortcut else nn.Sequential(*layers)


class C2f(Block):
    def __init__(
        self, inputs: int, outputs: int, unit: Unit, repeats: int = 1, hidden: int | None = None
    ) -> None:
        super().__init__()
        hidden = hidden or outputs // 2
        self.enter = Conv(inputs, 2 * hidden)
        self.units = nn.ModuleList(unit(hidden) for _ in range(repeats))
        self.leave = Conv((2 + repeats) * hidden, outputs)

    def forward(self, x: Tensor) -> Tensor:
        both_halves = self.enter(x)
        parts = [both_halves]
        latest = both_halves[:, both_halves.shape[1] // 2 :]
        for unit in self.units:
            latest = unit(latest)
            parts.append(latest)
        return self.leave(torch.cat(parts, 1))


class C3(Block):
    def __init__(self, inputs: int, outputs: int, unit: Unit, repeats: int = 1) -> None:
        super().__init__()
        hidden = outputs // 2
        self.deep = nn.Sequential(Conv(inputs, hidden), *(unit(hidden) for _ in range(repeats)))
        self.bypass = Conv(inputs, hidden)
        self.leave = Conv(2 * hidden, outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.leave(torch.cat([self.deep(x), self.bypass(x)], 1))


def c3k(channels: int) -> nn.Module:
    return C3(channels, channels, bottleneck, repeats=2)


squeezed_bottleneck = partial(bottleneck, squeeze=2)


class SPPF(Block):
    def __init__(self, inputs: int, outputs: int, activation: type[nn.Module] = nn.SiLU) -> None:
        super().__init__()
        self.enter = Conv(inputs, inputs // 2, activation=activation)
        self.leave = Conv(inputs // 2 * 4, outputs, activation=activation)

    def forward(self, x: Tensor) -> Tensor:
        parts = [self.enter(x)]
        for _ in range(3):
            parts.append(functional.max_pool2d(parts[-1], 5, 1, 2))
        return self.leave(torch.cat(parts, 1))
