"""FasterNet's partial convolution, and the unit of C2f-Faster-EMA."""

import torch
from torch import Tensor, nn

from leafscope.networks.blocks.convolution import Block, Conv, Residual
from leafscope.networks.blocks.gates import MultiScaleAttention


class PartialConv(Block):
    def __init__(self, channels: int) -> None:
        super().__init__()
        quarter = channels // 4
        self.widths = [quarter, channels - quarter]
        self.conv = nn.Conv2d(quarter, quarter, 3, padding=1, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        touched, untouched = x.split(self.widths, 1)
        return torch.cat([self.conv(touched), untouched], 1)


def faster_ema(channels: int) -> nn.Module:
    return Residual(
        PartialConv(channels),
        Conv(channels, 2 * channels),
        nn.Conv2d(2 * channels, channels, 1, bias=False),
        MultiScaleAttention(channels),
    )
