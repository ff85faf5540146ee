"""A model is one ONNX file that describes itself.

Its input `pixels` is uint8 RGB, batch × height × width × 3, with sides that 32 divides. Each level,
finest first, has two outputs, batch × rows × columns × values: `logits_S` has a value per class,
and `distances_S` 16 bin logits for each of left, top, right and bottom, in strides of S pixels.
An INT8 model may give those as uint8, in steps of DISTANCE_STEP. Format 1 joins all levels' cells
in one such pair, `logits` and `distances`.
An adapted model has `heat_S` outputs after these, or in their place: see `HeatHead`.
The description is JSON under the metadata key `leafscope`.
"""

import json
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from leafscope.core.arrays import Floats
from leafscope.core.detections import Detections
from leafscope.core.errors import LeafscopeError
from leafscope.core.files.versions import refuse_newer
from leafscope.core.images.quality import TrainingLook
from leafscope.core.messages import Message
from leafscope.core.settings import PathUnless
from leafscope.inference.chances import LOWEST_WEIGHED, ChanceCurve, evidence
from leafscope.inference.heat import HeatHead

FORMAT_VERSION = 3
METADATA_KEY = "leafscope"
DISTANCE_STEP = 0.125
BUNDLED = Path(__file__).parents[1] / "models"

ScoredBy = Literal["val", "test", "cross-validation"]
Caveat = Literal["fixed-cameras", "small-buds", "labellers-differ"]
"""A limit that a model's maker knows of and its scores do not show."""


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
    weighed: float | None = None
    """The sum of `ModelCard.count_weights`."""


class ClassTally(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    labelled: int
    counted: int
    right: int
    """Counted boxes that fit a label, at IoU 0.5."""

    @property
    def precision(self) -> float | None:
        return self.right / self.counted if self.counted else None

    @property
    def recall(self) -> float | None:
        return self.right / self.labelled if self.labelled else None


class HeldOut(BaseModel):
    """How a model did on photos that it did not learn from."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    scored_by: ScoredBy
    photos: int
    confidence: float
    map50: float
    per_class: dict[str, ClassTally]
    confusion: tuple[tuple[int, ...], ...] = ()
    """Labelled class by found class. The last row holds false boxes, and the last column misses."""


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
    held_out: HeldOut | None = None
    chance_curve: ChanceCurve | None = None
    look: TrainingLook | None = None
    heat_head: HeatHead | None = None
    """What `adapt` has added to the network."""
    finds_scale: bool = True
    """False where it is right at one scale only, which is then its tiling's."""
    caveats: tuple[Caveat, ...] = ()
    licence: str | None = None
    """Of the weights, as an SPDX name where there is one."""
    credits: tuple[str, ...] = ()
    """Each work that it was made from, with its makers and licence. A model made from this one
    keeps them all, as licences such as CC BY ask."""

    @property
    def map50(self) -> float | None:
        """On held-out photos."""
        if self.held_out:
            return self.held_out.map50
        return (self.scores.get("test") or self.scores.get("val") or {}).get("map50")

    @property
    def counts_by_chance(self) -> bool:
        return bool(self.chance_curve and self.chance_curve.counts_better)

    @property
    def learned_from_all(self) -> bool:
        """Its scores come from other models, which each left some of its photos out."""
        return self.data.get("scored_by") in ("cross-validation", "held-out")

    def tiling_with(self, size: int | None, overlap: float | None) -> Tiling | None:
        """Its own tiling, with whichever of these are given."""
        if size is None and overlap is None:
            return self.tiling
        own = self.tiling or Tiling(size=self.size, overlap=0.1)
        size, overlap = (
            own.size if size is None else size,
            own.overlap if overlap is None else overlap,
        )
        try:
            return Tiling(size=size, overlap=overlap, scale=own.scale)
        except ValidationError as error:
            raise LeafscopeError(Message("files.odd-tiles")) from error

    def evidence(self, found: Detections, scale: float = 1.0) -> Floats:
        # A model that sees photos whole sees an object alike, whatever its size in pixels.
        return evidence(
            found, self.object_size / scale if self.tiling and self.object_size else None
        )

    def chances(self, found: Detections, scale: float = 1.0) -> Floats:
        """Each box's chance of being a true object. `scale` is what the detector was given."""
        return self.chance_curve(self.evidence(found, scale)) if self.chance_curve else found.scores

    def count_weights(self, found: Detections, scale: float = 1.0) -> Floats:
        """What each box adds to this model's best count. `found` reaches down to LOWEST_WEIGHED."""
        if self.chance_curve and self.chance_curve.counts_better:
            weights = self.chances(found, scale) * self.chance_curve.gain
            return np.where(found.scores >= LOWEST_WEIGHED, weights, 0.0)
        return (found.scores >= self.confidence).astype(float)


def bundled_models() -> list[str]:
    return sorted(file.stem for file in BUNDLED.glob("*.onnx") if "." not in file.stem)


OR_BUNDLED = PathUnless(lambda text: text in bundled_models())
"""Annotates a setting that names a model."""


def float_form(file: Path, precision: str) -> Path:
    """Where an INT8 model's twin for GPUs lies."""
    return file.with_suffix(f".{precision}.onnx")


def find_model(model: str | Path, *, for_gpu: bool = False) -> Path:
    """The file behind a bundled model's name, a path, or a training run's folder."""
    bundled = bundled_models()
    path = BUNDLED / f"{model}.onnx" if isinstance(model, str) and model in bundled else Path(model)
    file = path / "model.onnx" if path.is_dir() else path
    if not file.is_file():
        raise LeafscopeError(Message("inference.no-model", file=file, bundled=bundled))
    if file.suffix.lower() in (".pt", ".pth", ".ckpt", ".safetensors"):
        raise LeafscopeError(Message("inference.not-exported", file=file))
    twins = (float_form(file, precision) for precision in ("fp16", "fp32") if for_gpu)
    return next(filter(Path.is_file, twins), file)


def _upgraded(stored: dict[str, object]) -> dict[str, object]:
    """Today's form of a description. Each version so far has only added fields with defaults."""
    return stored | {"format_version": FORMAT_VERSION}


def parse_card(text: str, source: Path) -> ModelCard:
    try:
        stored = json.loads(text)
        refuse_newer(source, stored["format_version"], FORMAT_VERSION)
        return ModelCard.model_validate(_upgraded(stored))
    except (ValidationError, ValueError, KeyError, TypeError) as error:
        raise LeafscopeError(Message("inference.damaged-card", file=source)) from error
