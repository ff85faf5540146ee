"""Exporting a finished run in float32, float16 or INT8."""

import logging
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import numpy as np
import onnx

from leafscope.core.arrays import Pixels
from leafscope.core.errors import LeafscopeError
from leafscope.core.outputs import atomic_path
from leafscope.datasets.dataset import Dataset
from leafscope.datasets.leaks.seen import without_seen
from leafscope.datasets.preparing import for_training
from leafscope.inference.model_file import ModelCard
from leafscope.inference.tiling import plan_grid
from leafscope.training.data.framing import Framing
from leafscope.training.data.pictures import Pictures
from leafscope.training.export.delivery import calibrate
from leafscope.training.export.exporting import check_export, to_onnx, write_model
from leafscope.training.export.int8_preparation import equalise, round_weights
from leafscope.training.run_folder import RunFolder
from leafscope.training.weights import load_network, weights_file

Precision = Literal["fp32", "fp16", "int8"]
MOST_LOSS = 0.01
_CALIBRATION_PICTURES = 96
# Sums over space overflow in float16, and sampling positions lose their fractions.
_KEPT_FLOAT32 = ["GridSample", "InstanceNormalization", "LayerNormalization", "ReduceMean"]
_QUANTISED = ["Conv", "Add", "Relu", "MaxPool", "Resize"]


def export(run: Path, out: Path, precision: Precision, data: Path | None) -> ModelCard:
    """Write the model, or raise if it is not as good as the network it came from."""
    if out.exists():
        raise LeafscopeError(f"{out} exists: choose another --out")
    network, card = load_network(run)
    graph = to_onnx(network)
    with atomic_path(out) as draft:
        write_model(graph, card, draft)
        check_export(
            draft, network, np.random.default_rng(0).integers(0, 256, (2, 160, 224, 3), "u1")
        )
        if precision == "fp32":
            return card
        dataset = for_training(data or RunFolder(weights_file(run).parent).read_plan().data)
        dataset = without_seen(dataset, card.trained_on)
        if dataset.names != card.names:
            raise LeafscopeError(f"--data must have the run's classes: {', '.join(card.names)}")
        before = calibrate(graph, card, dataset, draft).scores["val"]["map50"] or 0
        graph = _halved(graph) if precision == "fp16" else _quantised(graph, card, dataset)
        card = calibrate(graph, card.model_copy(update={"precision": precision}), dataset, draft)
        after = card.scores["val"]["map50"] or 0
        if before - after > MOST_LOSS:
            advice = f"Fine-tune for it first: leafscope train DATA --from {run} --qat --out NEW"
            raise LeafscopeError(
                f"{precision} lowers mAP50 on val from {before:.3f} to {after:.3f}, by more than "
                f"{MOST_LOSS}, so it was not written. {advice if precision == 'int8' else ''}"
            )
    return card


def _halved(graph: onnx.ModelProto) -> onnx.ModelProto:
    from onnxruntime.transformers.onnx_model import OnnxModel

    model = OnnxModel(graph)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model.convert_float_to_float16(
            use_symbolic_shape_infer=False, keep_io_types=True, op_block_list=_KEPT_FLOAT32
        )
    model.topological_sort()
    halved: onnx.ModelProto = model.model
    return halved


def _quantised(graph: onnx.ModelProto, card: ModelCard, dataset: Dataset) -> onnx.ModelProto:
    from onnxruntime import quantization

    with tempfile.TemporaryDirectory() as scratch:
        result = Path(scratch, "int8.onnx")
        pictures = list(_training_pictures(card, dataset, Path(scratch)))
        # Scores in 256 steps would tie, and the outputs are a small part of the work.
        outputs = {node.name for node in graph.graph.node if "_output" in node.name}
        equalise(graph, pictures)
        round_weights(graph, pictures, spared=outputs)
        logging.disable(logging.WARNING)  # The quantiser gives advice through the root logger.
        try:
            quantization.quantize_static(
                graph,
                result,
                _Feed(iter(pictures)),
                op_types_to_quantize=_QUANTISED,
                nodes_to_exclude=list(outputs),
                per_channel=True,
                reduce_range=True,  # To WEIGHT_LEVELS.
                activation_type=quantization.QuantType.QUInt8,
            )
        finally:
            logging.disable(logging.NOTSET)
        return onnx.load(result)


class _Feed:
    def __init__(self, pictures: Iterator[Pixels]) -> None:
        self._pictures = pictures

    def get_next(self) -> dict[str, Pixels] | None:
        return next(({"pixels": picture[None]} for picture in self._pictures), None)


def _training_pictures(card: ModelCard, dataset: Dataset, cache: Path) -> Iterator[Pixels]:
    random, train = np.random.default_rng(0), dataset.splits["train"]
    chosen = [train[index] for index in random.permutation(len(train))[:_CALIBRATION_PICTURES]]
    pictures = Pictures(chosen, Framing(card.size, card.tiling), cache, 0, classic=False)
    for index in range(len(chosen)):
        pictures.decode(index)
        for _ in range(_CALIBRATION_PICTURES // len(chosen) if card.tiling else 1):
            pixels = pictures.plain(index, random).pixels
            grid = plan_grid(pixels.shape[1], pixels.shape[0], (card.size, card.size), 0)
            padded = np.empty((*grid.shape, 3), np.uint8)
            grid.cut(pixels, 0, padded)
            yield padded
