"""A model is one ONNX file that describes itself.

Its input `pixels` is uint8 RGB, batch × height × width × 3, with sides that 32 divides. Its
outputs hold one row per cell, level after level, each level row by row: `logits` has a value per
class, and `distances` 16 bin logits for each of left, top, right and bottom, in strides.
The description is JSON under the metadata key `leafscope`.
"""

import json
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from leafscope.core.errors import LeafscopeError
from leafscope.core.versions import refuse_newer

FORMAT_VERSION = 1
METADATA_KEY = "leafscope"
SIMULATED_NOTE = "This model knows only simulated scenes."
BUNDLED = Path(__file__).parents[1] / "models"


class Tiling(BaseModel):
    """How a photo is cut up, for a model that sees it at full size."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    size: int = Field(ge=64, le=4096, multiple_of=32)
    overlap: float = Field(ge=0, le=0.5)
    """The least share of a tile's side that its neighbour also sees."""
    scale: float = Field(default=1, gt=0)
    """The photo is resized by this first."""


class PhotoCount(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    labelled: int
    counted: int


class ModelCard(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    format_version: int = FORMAT_VERSION
    names: tuple[str, ...] = Field(min_length=1)
    network: str
    strides: tuple[int, ...]
    size: int = Field(ge=32, le=4096, multiple_of=32)
    """The side of the training pictures. Without tiling, a photo's long side is resized to it."""
    tiling: Tiling | None = None
    object_size: float | None
    """The median labelled box, as the root of its area, in pixels of the training photos.

    Only a model from elsewhere has none.
    """
    confidence: float = Field(default=0.25, gt=0, le=1)
    nms_iou: float = Field(default=0.6, gt=0, le=1)
    precision: str = "fp32"
    simulated: bool = False
    """Trained on drawn scenes only. Whatever shows its results must say so."""
    data: dict[str, str | int] = {}
    trained_on: tuple[str, ...] = ()
    """The start of each training photo's SHA-256, so that none is ever scored on."""
    scores: dict[str, dict[str, float | None]] = {}
    """By split, under the keys that `evaluate --json` prints."""
    held_out_counts: tuple[PhotoCount, ...] = ()
    """Counts at `confidence` on photos that training never saw: the measured count error."""


def bundled_models() -> list[str]:
    return sorted(file.stem for file in BUNDLED.glob("*.onnx") if "." not in file.stem)


def find_model(model: str | Path, *, for_gpu: bool = False) -> Path:
    """The file behind a bundled model's name, a path, or a training run's folder."""
    bundled = bundled_models()
    if isinstance(model, str) and model in bundled:
        float_form = BUNDLED / f"{model}.fp16.onnx"
        return float_form if for_gpu and float_form.exists() else BUNDLED / f"{model}.onnx"
    path = Path(model)
    file = path / "model.onnx" if path.is_dir() else path
    if not file.is_file():
        raise LeafscopeError(f"{file}: no such model. The bundled ones are: {', '.join(bundled)}")
    if file.suffix.lower() in (".pt", ".pth", ".ckpt", ".safetensors"):
        raise LeafscopeError(f"{file} holds weights for training. Export it to ONNX first")
    return file


def parse_card(text: str, source: Path) -> ModelCard:
    try:
        refuse_newer(source, json.loads(text)["format_version"], FORMAT_VERSION)
        return ModelCard.model_validate_json(text)
    except (ValidationError, ValueError, KeyError, TypeError) as error:
        raise LeafscopeError(f"{source}: its description is damaged: {error}") from error
