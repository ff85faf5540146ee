"""How to train: our own recipes, and each paper's. docs/reference.md explains each key."""

from typing import Annotated, Literal

from pydantic import Field

from leafscope.core.settings import Settings
from leafscope.networks.spec import changed

Share = Annotated[float, Field(ge=0, le=1)]
Weight = Annotated[float, Field(ge=0)]


class Variation(Settings):
    """How the training pictures vary. The numbers are YOLO's, and only `mosaic` reads them."""

    augmentation: Literal["usual", "wide", "mosaic"] = "usual"
    mosaic: Share = 1
    zoom: float = Field(default=0.5, ge=0, lt=1)
    shift: Share = 0.1
    degrees: float = Field(default=0, ge=0, le=180)
    mirror: Share = 0.5
    flip: Share = 0
    hue: Share = 0.015
    saturation: Share = 0.7
    brightness: Share = 0.4


class Recipe(Variation):
    """The defaults are the `leafscope` recipe, which was tuned on the val splits."""

    optimiser: Literal["muon", "adam", "adamw", "sgd"] = "muon"
    lr: float = Field(default=0.003, gt=0, le=1)
    backbone_lr_share: Weight = 0.5
    final_lr_share: Share = 0.01
    schedule: Literal["linear", "cosine"] = "linear"
    warmup_epochs: Weight = 0
    momentum: float = Field(default=0.9, gt=0, lt=1)
    weight_decay: Weight = 0.02
    epochs: int = Field(default=100, ge=1)
    batch: int = Field(default=16, ge=2)
    box_gain: Weight = 5
    class_gain: Weight = 1
    dfl_gain: Weight = 1.5
    classic: bool = False
    """YOLO's own conventions: a step every 64 pictures, and its warm-up and weight averaging."""
    averaged_share: float = Field(default=1 / 12, gt=0, le=1)
    """How much of the run the moving average of the weights remembers."""
    agreement: Weight = 0
    """The weight of a loss that asks for the same boxes in any light and at any right angle."""
    favour_small: bool = False
    train_stem: bool = False
    adjusting: bool = False
    """For corrections to a model that has learned from far more: its backbone and its norms stay
    as they are, and its other weights and its confidence move only a little."""

    @property
    def gains(self) -> tuple[float, float, float]:
        return self.box_gain, self.class_gain, self.dfl_gain

    @property
    def idle_keys(self) -> set[str]:
        """Those that change nothing in this recipe."""
        idle = set() if self.augmentation == "mosaic" else set(Variation.model_fields)
        return idle - {"augmentation"} | ({"averaged_share"} if self.classic else set())

    def but(self, **changes: object) -> "Recipe":
        return changed(self, changes)


_YOLO_SGD = Recipe(
    augmentation="mosaic",
    optimiser="sgd",
    lr=0.01,
    backbone_lr_share=1,
    warmup_epochs=3,
    momentum=0.937,
    weight_decay=0.0005,
    box_gain=7.5,
    class_gain=0.5,
    classic=True,
)

RECIPES = {
    "leafscope": Recipe(),
    # A few photos of one garden are soon known by heart, so the lr stays high and the average long.
    "field": Recipe(
        augmentation="wide",
        lr=0.002,
        backbone_lr_share=0.75,
        final_lr_share=0.2,
        weight_decay=0.06,
        epochs=200,
        batch=8,
        averaged_share=0.25,
        agreement=1,
        favour_small=True,
        train_stem=True,
    ),
    # As YOLO's own default for a short run: in a few hundred steps, SGD learns next to nothing.
    "yolo": _YOLO_SGD.but(optimiser="adamw", lr=0.002, momentum=0.9),
    "gde-yolo": _YOLO_SGD.but(epochs=200, batch=8),
    "tlddm": _YOLO_SGD.but(epochs=101),
    "tsdet-uav": _YOLO_SGD.but(optimiser="adam", lr=0.001, schedule="cosine", epochs=300),
    "yolo-tobaccostem": _YOLO_SGD,
}

FROZEN_RECIPE = Recipe(optimiser="adamw", lr=0.004, weight_decay=0.05, epochs=5, batch=8)
"""An epoch is a pass over the encoded pictures, which show each photo many times."""

# On crops this small, Muon's own arithmetic would take a quarter of a step, and gains nothing.
STUDENT_RECIPE = Recipe(optimiser="adamw", epochs=12)

# Chosen: longer or faster, a model forgets more than a few corrections teach it.
ADJUSTING_EPOCHS = 10
ADJUSTING_LR_SHARE = 0.1

# Quantisation-aware fine-tuning only nudges weights that are already trained.
QAT_EPOCHS = 10
QAT_LR_SHARE = 0.05
