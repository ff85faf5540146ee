"""Turning a float graph into INT8."""

import locale
import logging
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import onnx
from onnxruntime import quantization

from leafscope.core.arrays import Pixels
from leafscope.datasets.dataset import Sample
from leafscope.inference.model_file import ModelCard
from leafscope.inference.tiling import plan_grid
from leafscope.networks.spec import NetworkSpec
from leafscope.training.data.dataset import TrainingDataset
from leafscope.training.data.framing import Framing
from leafscope.training.export import int8_ends
from leafscope.training.export.int8_preparation import drop_dead_channels, equalise, round_weights

_CALIBRATION_PICTURES = 96
_QUANTISED = ["Conv", "Add", "Relu", "MaxPool", "Resize"]
_WEIGHTS = {"per_channel": True, "reduce_range": True}  # To WEIGHT_LEVELS.


def quantised(
    graph: onnx.ModelProto, spec: NetworkSpec, card: ModelCard, photos: Sequence[Sample]
) -> onnx.ModelProto:
    """`photos` show the range of each map. `graph` is used up."""
    with tempfile.TemporaryDirectory() as scratch, _fit_for_the_quantiser():
        result = Path(scratch, "int8.onnx")
        if spec.is_frozen:
            # A transformer's ranges differ far between pictures, so each picture sets its own.
            quantization.quantize_dynamic(graph, result, ["MatMul"], **_WEIGHTS)
            return onnx.load(result)
        pictures = list(_pictures(card, photos, Path(scratch)))
        fixed = int8_ends.prepare(graph)
        drop_dead_channels(graph)
        equalise(graph, pictures)
        round_weights(graph, pictures)
        quantization.quantize_static(
            graph,
            result,
            _Feed(iter(pictures)),
            op_types_to_quantize=_QUANTISED,
            activation_type=quantization.QuantType.QUInt8,
            extra_options={"TensorQuantOverrides": fixed},
            **_WEIGHTS,
        )
        model = onnx.load(result)
    int8_ends.finish(model)
    return model


@contextmanager
def _fit_for_the_quantiser() -> Iterator[None]:
    with ExitStack() as undo:
        logging.disable(logging.WARNING)  # It gives advice through the root logger.
        undo.callback(logging.disable, logging.NOTSET)
        if os.name == "nt":
            # It names its temporary files in UTF-8, and their path holds the user's name.
            undo.callback(locale.setlocale, locale.LC_CTYPE, locale.setlocale(locale.LC_CTYPE))
            locale.setlocale(locale.LC_CTYPE, ".UTF8")
        yield


class _Feed:
    def __init__(self, pictures: Iterator[Pixels]) -> None:
        self._pictures = pictures

    def get_next(self) -> dict[str, Pixels] | None:
        return next(({"pixels": picture[None]} for picture in self._pictures), None)


def _pictures(card: ModelCard, photos: Sequence[Sample], cache: Path) -> Iterator[Pixels]:
    random = np.random.default_rng(0)
    chosen = [photos[index] for index in random.permutation(len(photos))[:_CALIBRATION_PICTURES]]
    pictures = TrainingDataset(chosen, Framing(card.size, card.tiling), cache)
    for index in range(len(chosen)):
        pictures.decode(index)
        for _ in range(_CALIBRATION_PICTURES // len(chosen) if card.tiling else 1):
            pixels = pictures.plain(index, random).pixels
            grid = plan_grid(pixels.shape[1], pixels.shape[0], (card.size, card.size), 0)
            padded = np.empty((*grid.shape, 3), np.uint8)
            grid.cut(pixels, 0, padded)
            yield padded
