"""What a network costs to store and to run."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from leafscope.networks.blocks.convolution import fuse
from leafscope.networks.network import Network
from leafscope.networks.spec import NetworkSpec


@dataclass(frozen=True)
class Cost:
    parameters: int
    gflops: float
    """Twice the convolutions' multiply-adds on one 640 px picture."""

    def gflops_at(self, side: float) -> float:
        return self.gflops * (side / 640) ** 2

    @property
    def megabytes(self) -> float:
        return self.parameters * 4 / 1e6


def cost_of(spec: NetworkSpec, classes: int = 1) -> Cost:
    """The cost once fused."""
    network = fuse(Network(spec, classes))
    multiply_adds = 0

    def count(conv: nn.Conv2d, _: object, output: Tensor) -> None:
        nonlocal multiply_adds
        multiply_adds += output.numel() * conv.weight[0].numel()

    for module in network.modules():
        if isinstance(module, nn.Conv2d):
            module.register_forward_hook(count)
    # Convolutions cost in proportion to the pixels, so a small picture tells as much.
    with torch.no_grad():
        network(torch.zeros(1, 64, 64, 3, dtype=torch.uint8))
    parameters = sum(parameter.numel() for parameter in network.parameters())
    return Cost(parameters, 2 * multiply_adds * (640 / 64) ** 2 / 1e9)
