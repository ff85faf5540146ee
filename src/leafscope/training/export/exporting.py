"""Writing a network as ONNX, and proving that the file computes the same."""

import io
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch

from leafscope.core.arrays import Pixels
from leafscope.core.errors import LeafscopeError
from leafscope.inference.engines.choosing import ENGINES, open_engine
from leafscope.inference.model_file import FORMAT_VERSION, METADATA_KEY, ModelCard
from leafscope.networks.blocks.convolution import fold
from leafscope.networks.network import Network
from leafscope.training.torch_engine import TorchEngine

# TensorRT on a Jetson reads 17, and GridSample is reported to go wrong from 20 on.
_OPSET = 17
_TOLERANCE = 2e-3


def to_onnx(network: Network) -> onnx.ModelProto:
    """Folded, and free in batch, height and width."""
    buffer = io.BytesIO()
    by_cell = {0: "batch", 1: "cells"}
    with warnings.catch_warnings(), torch.no_grad():
        # The tracing exporter is deprecated, but its successor starts at opset 18.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            fold(network).to(memory_format=torch.contiguous_format),
            (torch.zeros(1, 64, 96, 3, dtype=torch.uint8),),
            buffer,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=_OPSET,
            input_names=["pixels"],
            output_names=["logits", "distances"],
            dynamic_axes={
                "pixels": {0: "batch", 1: "height", 2: "width"},
                "logits": by_cell,
                "distances": by_cell,
            },
        )
    return onnx.load_from_string(buffer.getvalue())


def write_model(graph: onnx.ModelProto, card: ModelCard, path: Path) -> None:
    card = card.model_copy(update={"format_version": FORMAT_VERSION})
    onnx.helper.set_model_props(graph, {METADATA_KEY: card.model_dump_json()})
    path.write_bytes(graph.SerializeToString())


def check_export(path: Path, network: Network, batch: Pixels) -> None:
    """Raise unless every engine gives what PyTorch gives for these pictures."""
    expected = TorchEngine(network).runner(alone=True)(batch)
    for name in ENGINES:
        outputs = open_engine(name, path, exact=True).runner(alone=True)(batch)
        for got, wanted in zip(outputs, expected, strict=True):
            gap = np.abs(got - wanted).max() if got.shape == wanted.shape else np.inf
            if not gap <= _tolerance(network) * max(1, np.abs(wanted).max()):
                raise LeafscopeError(
                    f"on {name} the exported model differs from PyTorch by {gap:.3g}, "
                    "so it was not written"
                )


def _tolerance(network: Network) -> float:
    # A value within rounding of zero may take the other sign.
    return _TOLERANCE * (10 if network.spec.attention == "binary-psa" else 1)
