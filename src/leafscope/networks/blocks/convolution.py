"""The convolution that every network is made of, and fusing it for inference."""

from abc import ABC, abstractmethod
from copy import deepcopy
from typing import TypeVar

import torch
from torch import Tensor, nn

ModuleT = TypeVar("ModuleT", bound=nn.Module)


class Block(nn.Module):
    """A module from one tensor to another."""

    def __call__(self, x: Tensor) -> Tensor:
        result: Tensor = super().__call__(x)
        return result


class Fusable(Block, ABC):
    @abstractmethod
    def fused(self) -> nn.Module:
        """A cheaper module that gives the same output in evaluation mode."""


def fuse(module: ModuleT) -> ModuleT:
    """A copy for inference, with norms and parallel branches merged into convolutions."""

    def replace_children(parent: nn.Module) -> None:
        for name, child in parent.named_children():
            if isinstance(child, Fusable):
                setattr(parent, name, child.fused())
            else:
                replace_children(child)

    copy = deepcopy(module).eval()
    with torch.no_grad():
        replace_children(copy)
    return copy


def batch_norm(channels: int) -> nn.BatchNorm2d:
    return nn.BatchNorm2d(channels, eps=1e-3, momentum=0.03)


def norm_as_affine(norm: nn.BatchNorm2d) -> tuple[Tensor, Tensor]:
    """The gain and offset per channel that the norm applies in evaluation mode."""
    assert norm.running_var is not None and norm.running_mean is not None
    gain = norm.weight / (norm.running_var + norm.eps).sqrt()
    return gain, norm.bias - norm.running_mean * gain


def merge_norm(kernel: Tensor, norm: nn.BatchNorm2d) -> tuple[Tensor, Tensor]:
    gain, offset = norm_as_affine(norm)
    return kernel * gain[:, None, None, None], offset


def convolution_of(kernel: Tensor, bias: Tensor, stride: int = 1, groups: int = 1) -> nn.Conv2d:
    outputs, inputs, size, _ = kernel.shape
    conv = nn.Conv2d(inputs * groups, outputs, size, stride, (size - 1) // 2, groups=groups)
    conv.weight, conv.bias = nn.Parameter(kernel), nn.Parameter(bias)
    return conv


class Conv(Fusable):
    """Convolution, batch norm and activation."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        size: int = 1,
        stride: int = 1,
        *,
        groups: int = 1,
        activation: type[nn.Module] = nn.SiLU,
    ) -> None:
        super().__init__()
        padding = (size - 1) // 2
        self.conv = nn.Conv2d(inputs, outputs, size, stride, padding, groups=groups, bias=False)
        self.norm = batch_norm(outputs)
        self.activation = activation()

    def forward(self, x: Tensor) -> Tensor:
        result: Tensor = self.activation(self.norm(self.conv(x)))
        return result

    def fused(self) -> nn.Module:
        kernel, bias = merge_norm(self.conv.weight, self.norm)
        conv = convolution_of(kernel, bias, self.conv.stride[0], self.conv.groups)
        return nn.Sequential(conv, self.activation)


def down(inputs: int, outputs: int) -> Conv:
    return Conv(inputs, outputs, 3, 2)


class Residual(Block):
    def __init__(self, *layers: nn.Module) -> None:
        super().__init__()
        self.branch = nn.Sequential(*layers)

    def forward(self, x: Tensor) -> Tensor:
        result: Tensor = x + self.branch(x)
        return result
