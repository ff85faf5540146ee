"""The diverse branch block: four branches in training, one 3×3 convolution afterwards."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from leafscope.networks.blocks.convolution import (
    Block,
    Conv,
    Fusable,
    batch_norm,
    convolution_of,
    merge_norm,
    norm_as_affine,
)

Filter = tuple[Tensor, Tensor]
"""A kernel and its bias."""


def add_filters(*filters: Filter) -> Filter:
    kernels, biases = zip(*filters, strict=True)
    return torch.stack(kernels).sum(0), torch.stack(biases).sum(0)


def stack_filters(*filters: Filter) -> Filter:
    kernels, biases = zip(*filters, strict=True)
    return torch.cat(kernels), torch.cat(biases)


def chain_filters(pointwise: Filter, spatial: Filter, groups: int) -> Filter:
    """A 1×1 followed by a larger kernel, as one."""
    pieces = zip(*(tensor.chunk(groups) for tensor in (*pointwise, *spatial)), strict=True)
    return stack_filters(
        *(
            (
                torch.einsum("eduv,dc->ecuv", second, first[:, :, 0, 0]),
                second_bias + torch.einsum("eduv,d->e", second, first_bias),
            )
            for first, first_bias, second, second_bias in pieces
        )
    )


def identity_kernel(channels: int, groups: int) -> Tensor:
    return torch.eye(channels // groups).repeat(groups, 1)[:, :, None, None]


def average_kernel(channels: int, groups: int) -> Tensor:
    return identity_kernel(channels, groups).repeat(1, 1, 3, 3) / 9


def centre_in_three(pointwise: Filter) -> Filter:
    return functional.pad(pointwise[0], (1, 1, 1, 1)), pointwise[1]


def _filter_of(layer: Conv) -> Filter:
    return merge_norm(layer.conv.weight, layer.norm)


class PaddedPointwise(Block):
    """A 1×1 whose output gets the border that zero input would have given."""

    def __init__(self, channels: int, groups: int) -> None:
        super().__init__()
        self.layer = Conv(channels, channels, groups=groups, activation=nn.Identity)

    def forward(self, x: Tensor) -> Tensor:
        y = self.layer(x)
        border = norm_as_affine(self.layer.norm)[1].detach().to(y.dtype)[:, None, None]
        return functional.pad(y - border, (1, 1, 1, 1)) + border


class DiverseBranch(Fusable):
    def __init__(self, channels: int, groups: int = 1) -> None:
        super().__init__()
        self.channels, self.groups = channels, groups
        self.square = Conv(channels, channels, 3, groups=groups, activation=nn.Identity)
        self.point = Conv(channels, channels, groups=groups, activation=nn.Identity)
        self.before_square = PaddedPointwise(channels, groups)
        self.before_square.layer.conv.weight.data.copy_(identity_kernel(channels, groups))
        self.second_square = nn.Conv2d(channels, channels, 3, groups=groups, bias=False)
        self.second_norm = batch_norm(channels)
        self.before_average = PaddedPointwise(channels, groups)
        self.average_norm = batch_norm(channels)

    def forward(self, x: Tensor) -> Tensor:
        chained = self.second_norm(self.second_square(self.before_square(x)))
        averaged = self.average_norm(functional.avg_pool2d(self.before_average(x), 3, 1))
        return functional.silu(self.square(x) + self.point(x) + chained + averaged)

    def fused(self) -> nn.Module:
        second = merge_norm(self.second_square.weight, self.second_norm)
        mean = average_kernel(self.channels, self.groups).to(self.second_square.weight)
        average = merge_norm(mean, self.average_norm)
        kernel, bias = add_filters(
            _filter_of(self.square),
            centre_in_three(_filter_of(self.point)),
            chain_filters(_filter_of(self.before_square.layer), second, self.groups),
            chain_filters(_filter_of(self.before_average.layer), average, self.groups),
        )
        return nn.Sequential(convolution_of(kernel, bias, groups=self.groups), nn.SiLU())


def diverse_bottleneck(channels: int) -> nn.Module:
    return nn.Sequential(DiverseBranch(channels), DiverseBranch(channels))
