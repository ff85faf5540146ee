"""Detection models that Ultralytics exported to ONNX: v5u, v8, 11 and 26."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from leafscope.core.arrays import Floats
from leafscope.core.detections import Detections
from leafscope.core.errors import LeafscopeError
from leafscope.core.messages import Message
from leafscope.inference.engines.base import FileEngine
from leafscope.inference.model_file import ModelCard
from leafscope.inference.tiling import whole_strides

_COUNTING_CONFIDENCE = 0.05


def is_ultralytics(engine: FileEngine) -> bool:
    return engine.metadata.keys() >= {"task", "names", "imgsz"}


def describe(engine: FileEngine, path: Path) -> tuple[ModelCard, "UltralyticsDecoder"]:
    def value(key: str, default: str = "None") -> Any:
        return ast.literal_eval(engine.metadata.get(key, default))

    if engine.metadata["task"] != "detect":
        raise LeafscopeError(
            Message("inference.not-detection", file=path, task=engine.metadata["task"])
        )
    if engine.input_shape[0] not in (1, None) or engine.input_shape[1] != 3:
        raise LeafscopeError(Message("inference.batched-export", file=path))
    if "rtdetr" in engine.metadata.get("description", "").lower().replace("-", ""):
        raise LeafscopeError(Message("inference.rt-detr", file=path))
    try:
        card = ModelCard(
            names=tuple(str(name) for _, name in sorted(value("names").items())),
            network="ultralytics",
            strides=(),
            size=whole_strides(max(value("imgsz"))),
            object_size=None,
            nms_iou=0.7,
        )
        is_final = bool(value("end2end") or value("args", "{}").get("nms"))
    except (ValueError, SyntaxError, TypeError, AttributeError) as error:
        raise LeafscopeError(Message("inference.damaged-card", file=path)) from error
    return card, UltralyticsDecoder(card.names, is_final)


@dataclass(frozen=True)
class UltralyticsDecoder:
    names: tuple[str, ...]
    is_final: bool
    """The graph gives a fixed number of rows of box, score and class, in place of every cell."""

    def __call__(
        self, outputs: Sequence[Floats], shape: tuple[int, int], confidence: float
    ) -> Detections:
        output = outputs[0]
        if self.is_final:
            rows = output[output[:, 4] >= confidence]
            if len(rows) == len(output) and confidence >= _COUNTING_CONFIDENCE:
                raise LeafscopeError(Message("inference.box-cap", most=len(output)))
            return Detections.of(rows[:, :4], rows[:, 4], rows[:, 5], self.names)
        cells = output[:, output[4:].max(axis=0) >= confidence].T
        middle, reach, scores = cells[:, :2], cells[:, 2:4] / 2, cells[:, 4:]
        boxes = np.concatenate([middle - reach, middle + reach], axis=1)
        return Detections.of(boxes, scores.max(axis=1), scores.argmax(axis=1), self.names)
