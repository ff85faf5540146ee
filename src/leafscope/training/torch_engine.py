"""Running a PyTorch network behind the Detector, to score it before it is exported."""

from collections.abc import Sequence
from pathlib import Path

import torch

from leafscope.core.arrays import Floats, Pixels
from leafscope.inference.decoding import CellDecoder
from leafscope.inference.engines.base import Runner
from leafscope.inference.loading import LoadedModel
from leafscope.inference.model_file import ModelCard
from leafscope.networks.network import Network


class TorchEngine:
    name = "pytorch"
    streams = 1
    batch = 1
    takes_any_shape = True

    def __init__(self, network: Network) -> None:
        self._network = network.eval()

    def runner(self, *, alone: bool) -> Runner:
        return self._run

    def _run(self, pixels: Pixels) -> Sequence[Floats]:
        device = next(self._network.parameters()).device
        with torch.inference_mode():
            outputs = self._network(torch.tensor(pixels, device=device))
        return [output.float().cpu().numpy() for output in outputs]


def as_model(network: Network, card: ModelCard) -> LoadedModel:
    return LoadedModel(Path(card.network), card, TorchEngine(network), CellDecoder(card))
