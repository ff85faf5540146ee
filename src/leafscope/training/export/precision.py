"""Exporting a finished run in float32, float16 or INT8."""

import warnings
from pathlib import Path
from typing import Literal

import numpy as np
import onnx

from leafscope.core.errors import LeafscopeError
from leafscope.core.files.outputs import atomic_path
from leafscope.core.messages import Message
from leafscope.datasets.dataset import Dataset, Sample
from leafscope.datasets.leaks.seen import without_seen
from leafscope.datasets.preparing import for_learning
from leafscope.evaluation.matching import match
from leafscope.evaluation.metrics import score
from leafscope.evaluation.predicting import predict
from leafscope.inference.loading import load_model
from leafscope.inference.model_file import BUNDLED, ModelCard
from leafscope.training.export.delivery import calibrate
from leafscope.training.export.exporting import check_export, to_onnx, write_model
from leafscope.training.export.int8 import quantised
from leafscope.training.export.yolo_layout import in_yolo_layout
from leafscope.training.run_folder import RunFolder
from leafscope.training.weights import load_network, weights_file

Precision = Literal["fp32", "fp16", "int8"]
Layout = Literal["leafscope", "yolo"]
MOST_LOSS = 0.01
_CHECKED_PHOTOS = 100
"""Chosen. On three photos, moving the tiles alone moves mAP50 by MOST_LOSS."""
# Sums over space overflow in float16, and sampling positions lose their fractions.
_KEPT_FLOAT32 = ["GridSample", "InstanceNormalization", "LayerNormalization", "ReduceMean"]


def export(
    run: Path, out: Path, precision: Precision, data: Path | None, layout: Layout = "leafscope"
) -> ModelCard:
    """Write the model, or raise if it is not as good as the network it came from."""
    if out.exists():
        raise LeafscopeError(Message("inference.export-exists", file=out))
    if layout == "yolo" and precision != "fp32":
        raise LeafscopeError(Message("training.yolo-layout-is-fp32"))
    network, card = load_network(run)
    graph = to_onnx(network)
    with atomic_path(out) as draft:
        write_model(graph, card, draft)
        check_export(
            draft, network, np.random.default_rng(0).integers(0, 256, (2, 160, 224, 3), "u1")
        )
        if layout == "yolo":
            onnx.save(in_yolo_layout(network, card), draft, "protobuf")
        if precision == "fp32":
            return card
        dataset = _dataset_of(run, card, data)
        checked = _enough_to_compare_on(dataset)
        before = _map50(draft, checked)
        if precision == "fp16":
            graph = _halved(graph)
        else:
            graph = quantised(graph, network.spec, card, dataset.splits["train"])
        card = card.model_copy(update={"precision": precision})
        write_model(graph, card, draft)
        after = _map50(draft, checked)
        if before - after > MOST_LOSS:
            code = "inference.int8-loses" if precision == "int8" else "inference.fp16-loses"
            raise LeafscopeError(Message(code, before=before, after=after, most=MOST_LOSS, run=run))
        return calibrate(graph, card, dataset, draft) if "val" in dataset.splits else card


def _dataset_of(run: Path, card: ModelCard, data: Path | None) -> Dataset:
    folder = weights_file(run).parent
    if folder == BUNDLED and not data:
        raise LeafscopeError(Message("inference.export-needs-data"))
    data = data or RunFolder(folder).read_plan().data
    dataset = for_learning(data, use_all=card.learned_from_all)[0]
    if dataset.names != card.names:
        raise LeafscopeError(Message("inference.export-other-classes", names=card.names))
    return without_seen(dataset, card.trained_on)


def _enough_to_compare_on(dataset: Dataset) -> list[Sample]:
    """Val, and training photos too if val is so small that chance would decide the gate.

    Both forms have learned the same from them, so their difference is still the rounding's.
    """
    val, train = dataset.splits.get("val", []), dataset.splits["train"]
    spare = np.random.default_rng(0).permutation(len(train))[: max(0, _CHECKED_PHOTOS - len(val))]
    return [*val, *(train[index] for index in spare)]


def _map50(file: Path, samples: list[Sample]) -> float:
    model = load_model(file)
    truths = [sample.as_detections(model.card.names) for sample in samples]
    return score(match(list(predict(model, samples)), truths), 1).figures["map50"] or 0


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
