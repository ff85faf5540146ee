"""Opening a model file on an engine."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from leafscope.core.arrays import Floats
from leafscope.core.detections import Detections
from leafscope.inference.decoding import cell_layout, decode
from leafscope.inference.engines.base import Engine
from leafscope.inference.model_file import METADATA_KEY, ModelCard, find_model, parse_card


@dataclass(frozen=True)
class LoadedModel:
    path: Path
    card: ModelCard
    engine: Engine
    fixed_shape: tuple[int, int] | None = None
    """The only height and width that the graph takes, if it has one."""

    def decode(
        self, outputs: Sequence[Floats], shape: tuple[int, int], confidence: float
    ) -> Detections:
        logits, distances = outputs
        layout = cell_layout(shape, self.card.strides)
        return decode(logits, distances, layout, self.card.names, confidence)


def load_model(model: str | Path, device: str = "cpu", engine: str | None = None) -> LoadedModel:
    from leafscope.inference.engines.onnx_runtime import OnnxRuntimeEngine

    path = find_model(model)
    e = OnnxRuntimeEngine(path)
    return LoadedModel(path, parse_card(e._alone.get_modelmeta().custom_metadata_map[METADATA_KEY], path), e)
