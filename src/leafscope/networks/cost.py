"""What a network costs to store and to run."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from leafscope.networks.blocks.convolution import fuse
from leafscope.networks.frozen import FrozenBackbone
from leafscope.networks.network import Network
from leafscope.networks.spec import PATCH, NetworkSpec


@dataclass(frozen=True)
class Cost:
    parameters: int
    gflops: float
    """Twice the multiply-adds of the convolutions, and of a frozen transformer, on one picture."""

    @property
    def megabytes(self) -> float:
        return self.parameters * 4 / 1e6


def cost_of(spec: NetworkSpec, classes: int = 1, side: float = 640) -> Cost:
    """The cost once fused."""
    network = fuse(Network(spec, classes))
    multiply_adds = 0

    def count(conv: nn.Conv2d, _: object, output: Tensor) -> None:
        nonlocal multiply_adds
        multiply_adds += output.numel() * conv.weight[0].numel()

    layers = network.backbone.blocks if isinstance(network.backbone, FrozenBackbone) else ()
    for module in network.modules():
        if isinstance(module, nn.Conv2d):
            module.register_forward_hook(count)
    # Convolutions cost in proportion to the pixels, so a small picture tells as much.
    with torch.no_grad():
        network(torch.zeros(1, 64, 64, 3, dtype=torch.uint8))
    parameters = sum(parameter.numel() for parameter in network.parameters())
    tokens = (side / PATCH) ** 2
    # In each layer a token meets every weight once, and every other token twice.
    per_token = sum(
        sum(weight.numel() for weight in layer.parameters())
        + 2 * tokens * layer.attn.proj.in_features
        for layer in layers
    )
    return Cost(parameters, 2 * (multiply_adds * (side / 64) ** 2 + tokens * per_token) / 1e9)
