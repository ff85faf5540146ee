"""CARAFE: upsampling with a 5×5 kernel predicted for every output pixel."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from leafscope.networks.blocks.convolution import Block

_SIDE = 5


class Carafe(Block):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.channels = channels
        self.compress = nn.Conv2d(channels, 64, 1)
        self.predict = nn.Conv2d(64, 4 * _SIDE**2, 3, padding=1)
        nn.init.normal_(self.predict.weight, std=0.001)
        assert self.predict.bias is not None
        nn.init.zeros_(self.predict.bias)

    def forward(self, x: Tensor) -> Tensor:
        height, width = x.shape[2:]
        # The four output pixels of a cell share its neighbours, so each cell is one small
        # matrix product at the low resolution: (4 × 25) by (25 × channels).
        kernels = self.predict(self.compress(x)).permute(0, 2, 3, 1)
        kernels = kernels.reshape(-1, _SIDE**2, 4).transpose(1, 2).softmax(2)
        padded = functional.pad(x, (_SIDE // 2,) * 4).permute(0, 2, 3, 1)
        rows = torch.cat([padded[:, :, dx : dx + width] for dx in range(_SIDE)], 3)
        neighbours = torch.cat([rows[:, dy : dy + height] for dy in range(_SIDE)], 3)
        mixed = kernels @ neighbours.reshape(-1, _SIDE**2, self.channels)
        blocks = mixed.reshape(-1, width, 2, 2 * self.channels).transpose(1, 2)
        result: Tensor = blocks.reshape(-1, 2 * height, 2 * width, self.channels)
        return result.permute(0, 3, 1, 2)
