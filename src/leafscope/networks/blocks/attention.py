"""Self-attention at the backbone's end: plain, binary and deformable."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from leafscope.networks.blocks.convolution import Block, Conv, Residual

KEY_WIDTH = 32


def _attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """Each is batch × heads × channels × tokens."""
    weights = (query.transpose(2, 3) @ key * KEY_WIDTH**-0.5).softmax(3)
    return torch.matmul(value, weights.transpose(2, 3))


def binarise(x: Tensor) -> Tensor:
    """Signs, scaled by each head's mean magnitude. The gradient passes where |x| ≤ 1."""
    signs = (x >= 0).to(x.dtype) * 2 - 1
    if x.requires_grad:
        clipped = x.clamp(-1, 1)
        signs = signs + (clipped - clipped.detach())
    return signs * x.abs().mean((2, 3), keepdim=True)


class SpatialAttention(Block):
    def __init__(self, channels: int, binary: bool) -> None:
        super().__init__()
        self.channels, self.binary = channels, binary
        self.heads = max(1, channels // 64)
        keys = 2 * KEY_WIDTH * self.heads
        self.project = Conv(channels, keys + channels, activation=nn.Identity)
        self.position = Conv(channels, channels, 3, groups=channels, activation=nn.Identity)
        self.leave = Conv(channels, channels, activation=nn.Identity)

    def forward(self, x: Tensor) -> Tensor:
        height, width = x.shape[2:]
        widths = [KEY_WIDTH, KEY_WIDTH, self.channels // self.heads]
        heads = self.project(x).reshape(-1, self.heads, sum(widths), height * width)
        query, key, value = heads.split(widths, 2)
        if self.binary:
            query, key = binarise(query), binarise(key)
        shape = -1, self.channels, height, width
        attended = _attend(query, key, value).reshape(shape)
        return self.leave(attended + self.position(value.reshape(shape)))


class C2PSA(Block):
    def __init__(self, channels: int, binary: bool = False) -> None:
        super().__init__()
        self.hidden = hidden = channels // 2
        self.enter = Conv(channels, channels)
        self.attend = Residual(SpatialAttention(hidden, binary))
        self.feed = Residual(Conv(hidden, channels), Conv(channels, hidden, activation=nn.Identity))
        self.leave = Conv(channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        kept, attended = self.enter(x).split([self.hidden, self.hidden], 1)
        return self.leave(torch.cat([kept, self.feed(self.attend(attended))], 1))


class DeformableAttention(Block):
    """Keys and values are sampled up to two cells away from each cell's centre."""

    GROUPS = 4
    REACH = 2

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.channels = channels
        self.query, self.key, self.value, self.leave = (
            nn.Conv2d(channels, channels, 1) for _ in range(4)
        )
        group = channels // self.GROUPS
        self.offset_context = nn.Conv2d(group, group, 3, padding=1, groups=group)
        self.offset = nn.Sequential(
            nn.LayerNorm(group), nn.GELU(), nn.Linear(group, 2, bias=False), nn.Tanh()
        )
        self.position = nn.Conv2d(channels, channels, 3, padding=1, groups=channels)

    def forward(self, x: Tensor) -> Tensor:
        height, width = x.shape[2:]
        whole = -1, self.channels, height, width
        grouped = -1, self.channels // self.GROUPS, height, width
        by_head = -1, self.channels // KEY_WIDTH, KEY_WIDTH, height * width

        query = self.query(x)
        context = self.offset_context(query.reshape(grouped)).permute(0, 2, 3, 1)
        offsets = self.offset(context).float() * self.REACH
        across = torch.arange(width, device=x.device) + offsets[..., 0]
        along = torch.arange(height, device=x.device)[:, None] + offsets[..., 1]
        grid = torch.stack([(2 * across + 1) / width - 1, (2 * along + 1) / height - 1], 3)
        sampled = functional.grid_sample(x.reshape(grouped).float(), grid, align_corners=False)
        sampled = sampled.reshape(whole).to(x.dtype)

        key, value = self.key(sampled).reshape(by_head), self.value(sampled).reshape(by_head)
        attended = _attend(query.reshape(by_head), key, value).reshape(whole)
        result: Tensor = x + self.leave(attended + self.position(query))
        return result
