"""Quantisation-aware training: the network learns under the rounding that INT8 will add."""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from leafscope.networks.network import Network
from leafscope.training.export.int8_preparation import WEIGHT_LEVELS


def _rounded(x: Tensor, step: Tensor) -> Tensor:
    """Rounds going forward, and lets the gradient through unchanged."""
    step = step.clamp(min=1e-12)
    return x + ((x / step).round() * step - x).detach()


def _rounding_forward(conv: nn.Conv2d, x: Tensor) -> Tensor:
    low, high = torch.aminmax(x.detach())
    x = _rounded(x, (high.clamp(min=0) - low.clamp(max=0)) / 255)
    # One step per output channel, so folding a norm into the kernel later moves no weight.
    step = conv.weight.detach().abs().amax((1, 2, 3), keepdim=True) / WEIGHT_LEVELS
    kernel = _rounded(conv.weight, step)
    return functional.conv2d(
        x, kernel, conv.bias, conv.stride, conv.padding, conv.dilation, conv.groups
    )


def round_like_int8(network: Network) -> None:
    """Change how the convolutions compute. The weights, and so checkpoints, stay float."""
    for module in network.modules():
        if type(module) is nn.Conv2d:
            module.forward = partial(_rounding_forward, module)  # type: ignore[method-assign]
