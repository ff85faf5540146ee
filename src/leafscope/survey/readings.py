"""One photo, measured: its shoots and the ground under them."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from leafscope.core.arrays import Pixels
from leafscope.core.detections import Detections
from leafscope.core.photo_metadata import PhotoMetadata
from leafscope.inference.model_file import ModelCard
from leafscope.survey.ground.cameras import NoFootprintError
from leafscope.survey.ground.footprint import Footprint, footprint_of
from leafscope.survey.settings import Scale

_LEAST_SHOOT_PIXELS = 16
_MOST_ENLARGEMENT = 2.5


class ShootDetector(Protocol):
    """What a survey needs of `Detector`."""

    @property
    def card(self) -> ModelCard: ...

    @property
    def confidence(self) -> float: ...

    @property
    def path(self) -> Path: ...

    def __call__(self, pixels: Pixels, /, *, scale: float = 1.0) -> Detections: ...


@dataclass(frozen=True, eq=False)
class View:
    """What can be told of a photo before its shoots are counted."""

    footprint: Footprint | None
    problem: str | None = None
    """Why the photo has no density."""
    resampling: float = 1.0
    """The factor that brings its shoots to the size that the model was trained on."""


@dataclass(frozen=True, eq=False)
class Reading:
    path: Path
    name: str
    """The path from the survey's folder."""
    digest: str
    metadata: PhotoMetadata
    view: View
    found: Detections


def view_of(photo: PhotoMetadata, scale: Scale, object_size: float | None) -> View:
    """A model that does not say its `object_size` gets photos as they are."""
    try:
        footprint = footprint_of(photo, scale)
    except NoFootprintError as error:
        return View(None, str(error))
    smallest = scale.shoot_size * min(map(footprint.pixels_per_metre, footprint.pixel_corners))
    needed = max(_LEAST_SHOOT_PIXELS, (object_size or 0) / _MOST_ENLARGEMENT)
    if smallest < needed:
        across, up = footprint.sides
        return View(
            footprint,
            f"taken from too high: it covers {across:.1f} m × {up:.1f} m, so a shoot spans "
            f"{smallest:.0f} px, and the model needs {needed:.0f}",
        )
    typical = scale.shoot_size * footprint.pixels_per_metre((photo.width / 2, photo.height / 2))
    return View(footprint, None, object_size / typical if object_size else 1)


def model_digest(detector: ShootDetector) -> str:
    return hashlib.sha256(detector.path.read_bytes()).hexdigest()
