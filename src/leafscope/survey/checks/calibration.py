"""Correcting a model's counts for one site and camera, from the user's own counts."""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from leafscope.core.arrays import Floats
from leafscope.core.errors import LeafscopeError
from leafscope.core.images import read_image
from leafscope.core.outputs import write_text
from leafscope.core.photo_metadata import read_metadata
from leafscope.core.user_tables import read_text
from leafscope.core.versions import refuse_newer
from leafscope.records.store import storable
from leafscope.survey.checks.own_counts import LEAST_PHOTOS, MOST_SHOOTS
from leafscope.survey.estimate import CountError, student_95
from leafscope.survey.readings import ShootDetector, model_digest, view_of
from leafscope.survey.settings import Scale
from leafscope.survey.whole_files import digest_if_whole

FORMAT_VERSION = 1
_MOST_BYTES = 20 * 2**20


class CheckedPhoto(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    image: str
    yours: int = Field(ge=0, le=MOST_SHOOTS)
    counted: int = Field(ge=0, le=MOST_SHOOTS)
    area_m2: float | None = Field(default=None, gt=0)


class Calibration(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    format_version: int = FORMAT_VERSION
    model_digest: str
    confidence: float
    shoot_size: float | None
    """None where the photos had no scale, and so were not resampled."""
    photos: tuple[CheckedPhoto, ...] = Field(min_length=LEAST_PHOTOS)

    def count_error(self, uncalibrated_margin: float | None = None) -> CountError:
        """The error varies with the shoots' stage, so a plot may be as far off as one photo."""
        yours, counted = self._counts()
        if not yours.sum() or np.count_nonzero(counted) < LEAST_PHOTOS:
            raise LeafscopeError(
                f"a calibration needs {LEAST_PHOTOS} or more photos in which both you and the "
                "model found shoots"
            )
        factor = float(yours.sum() / counted.sum())
        photos = len(self.photos)
        errors = np.log((yours + 0.5) / (factor * counted + 0.5))
        variance = (errors**2).sum() / (photos - 1) * (1 + 1 / photos)
        margin = student_95(photos - 1) * math.sqrt(variance)
        found = (counted / self._areas()).tolist()
        # Beyond the photos checked, the factor may not apply at all.
        beyond = abs(math.log(factor)) + max(margin, uncalibrated_margin or 0)
        return CountError(factor, margin, photos, True, (min(found), max(found)), beyond)

    def as_json(self) -> dict[str, Any]:
        error = self.count_error()
        times_off = math.exp(error.margin or 0)
        yours, counted = self._counts()
        # Each photo is corrected by the others alone, or the figure would flatter.
        factors = (yours.sum() - yours) / (counted.sum() - counted)
        areas = self._areas()
        found, corrected = counted / areas, np.empty(len(areas))
        for place, factor in enumerate(factors):
            others = replace(error, factor=factor, checked=(0, np.delete(found, place).max()))
            corrected[place] = others.corrected(found[place]) * areas[place]
        before, after = np.abs([counted, corrected] - yours).sum(axis=1) / yours.sum()
        return {
            "factor": error.factor,
            "low": error.factor / times_off,
            "high": error.factor * times_off,
            "count_error_before": float(before),
            "count_error_after": float(after),
            "photos": [photo.model_dump() for photo in self.photos],
        }

    def _counts(self) -> Floats:
        return np.array([(photo.yours, photo.counted) for photo in self.photos], float).T

    def _areas(self) -> Floats:
        return np.array([photo.area_m2 or 1 for photo in self.photos], float)

    def require_fit(self, detector: ShootDetector, scale: Scale) -> None:
        again = "Run `leafscope survey calibrate` again, with the options of this survey"
        if (self.model_digest, self.confidence) != (model_digest(detector), detector.confidence):
            raise LeafscopeError(f"the calibration is for another model or confidence. {again}")
        if self.shoot_size != _shoot_size(scale):
            raise LeafscopeError(
                "the calibration was made at another scale: its --shoot-size differs, or only one "
                f"of the two has --height, --footprint or --canopy-height. {again}"
            )


def calibrate(
    counts: dict[Path, int],
    detector: ShootDetector,
    scale: Scale,
    on_photo: Callable[[Path], object] = lambda path: None,
) -> Calibration:
    """Count the photos exactly as a survey with this scale would."""
    checked = []
    seen: dict[str, Path] = {}
    for path, yours in counts.items():
        digest = digest_if_whole(path)
        if digest in seen:
            raise LeafscopeError(f"{path} is a copy of {seen[digest]}: count only one of them")
        seen[digest] = path
        view = view_of(read_metadata(path), scale, detector.card.object_size)
        if scale.is_known and view.problem:
            raise LeafscopeError(f"{path} cannot serve for a calibration: {view.problem}")
        found = detector(read_image(path), scale=view.resampling)
        name = storable(path.name)
        area = view.footprint.area if view.footprint else None
        checked.append(CheckedPhoto(image=name, yours=yours, counted=len(found), area_m2=area))
        on_photo(path)
    return Calibration(
        model_digest=model_digest(detector),
        confidence=detector.confidence,
        shoot_size=_shoot_size(scale),
        photos=tuple(checked),
    )


def write_calibration(path: Path, calibration: Calibration) -> None:
    write_text(path, calibration.model_dump_json(indent=2) + "\n")


class _Versioned(BaseModel):
    format_version: int


def read_calibration(path: Path) -> Calibration:
    text = read_text(path, _MOST_BYTES)
    try:
        refuse_newer(path, _Versioned.model_validate_json(text).format_version, FORMAT_VERSION)
        return Calibration.model_validate_json(text)
    except ValidationError as error:
        raise LeafscopeError(
            f"{path} is not a calibration. `leafscope survey calibrate` makes one from your counts"
        ) from error


def _shoot_size(scale: Scale) -> float | None:
    return scale.shoot_size if scale.is_known else None
