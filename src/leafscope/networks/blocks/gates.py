"""Attention that multiplies its input by a gate."""

import torch
from torch import Tensor, nn

from leafscope.networks.blocks.convolution import Block, Conv


class GlobalAttention(Block):
    """GAM: a channel gate at every pixel, then a spatial gate."""

    def __init__(self, channels: int, reduction: int) -> None:
        super().__init__()
        hidden = max(1, channels // reduction)
        self.channel_gate = nn.Sequential(
            nn.Conv2d(channels, hidden, 1), nn.ReLU(), nn.Conv2d(hidden, channels, 1), nn.Sigmoid()
        )
        self.spatial_gate = nn.Sequential(
            Conv(channels, hidden, 7, activation=nn.ReLU),
            Conv(hidden, channels, 7, activation=nn.Sigmoid),
        )

    def forward(self, x: Tensor) -> Tensor:
        x = x * self.channel_gate(x)
        result: Tensor = x * self.spatial_gate(x)
        return result


class MultiScaleAttention(Block):
    """EMA: each group of channels is gated, pixel by pixel, by two views of itself."""

    def __init__(self, channels: int, groups: int = 8) -> None:
        super().__init__()
        self.channels, self.group_width = channels, channels // groups
        self.along_axis = nn.Conv2d(self.group_width, self.group_width, 1)
        self.norm = nn.GroupNorm(self.group_width, self.group_width)
        self.local = nn.Conv2d(self.group_width, self.group_width, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        height, width = x.shape[2:]
        group = x.reshape(-1, self.group_width, height, width)
        rows = self.along_axis(group.mean(3, keepdim=True)).sigmoid()
        columns = self.along_axis(group.mean(2, keepdim=True)).sigmoid()
        gated, local = self.norm(group * rows * columns), self.local(group)
        mixed = _channel_weights(gated) * local + _channel_weights(local) * gated
        gate = torch.sigmoid(mixed.sum(1, keepdim=True))
        return (group * gate).reshape(-1, self.channels, height, width)


def _channel_weights(x: Tensor) -> Tensor:
    return x.mean((2, 3), keepdim=True).softmax(1)
