"""Trying a model on uploaded photos.

Each photo is detected once, at a low confidence, so that the slider needs no second pass.
"""

import hashlib
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from leafscope.core.detections import Detections
from leafscope.core.errors import LeafscopeError, UnreadableImageError
from leafscope.core.images import read_image
from leafscope.core.outputs import atomic_path
from leafscope.inference.detector import Detector, Photo
from leafscope.inference.model_file import ModelCard
from leafscope.inference.results import as_record, saving_results
from leafscope.web.files.uploads import Upload
from leafscope.web.models.catalogue import Catalogue
from leafscope.web.tasks import Task

LOWEST_CONFIDENCE = 0.05
ARCHIVE = ".results.zip"


def detect_file(detector: Detector, file: Path) -> Photo:
    """The photo goes by its bare name, as its sender knows it."""
    try:
        pixels = read_image(file)
    except UnreadableImageError as error:
        raise LeafscopeError(f"{file.name}: {error.reason}") from None
    return Photo(Path(file.name), pixels, detector(pixels))


def try_photo(models: Catalogue, upload: Upload, name: str, model: str) -> dict[str, Any]:
    card = models.model(model).card
    detector = models.shared_detector(model, min(LOWEST_CONFIDENCE, card.confidence))
    photo = detect_file(detector, upload.file(name))
    with atomic_path(_boxes_file(upload, name, model)) as draft:
        np.save(draft, np.c_[photo.found.boxes, photo.found.scores, photo.found.classes])
    return as_record(photo, card) | {"names": card.names, "confidence": card.confidence}


def tried_with(upload: Upload, model: str) -> list[str]:
    names = sorted(file.name for file in upload.folder.iterdir())
    if tried := [name for name in names if _boxes_file(upload, name, model).exists()]:
        return tried
    raise LeafscopeError("no photo has been detected with this model yet")


def pack_results(
    upload: Upload, names: Sequence[str], model: str, card: ModelCard, confidence: float, task: Task
) -> None:
    """Zip what `detect --out` would write, with just the boxes that the page shows."""
    with tempfile.TemporaryDirectory(prefix=".", dir=upload.folder) as scratch:
        out = Path(scratch, "results")
        with saving_results(out, [Path(name) for name in names], card) as save:
            for name in names:
                if task.stop.is_set():
                    return
                table = np.load(_boxes_file(upload, name, model))
                found = Detections.of(table[:, :4], table[:, 4], table[:, 5], card.names)
                # The page compares scores as they are printed.
                shown = np.array([row["score"] >= confidence for row in found.as_records()], bool)
                save(Photo(Path(name), read_image(upload.file(name)), found[shown]))
                task.done += 1
        Path(shutil.make_archive(str(out), "zip", out)).replace(upload.folder / ARCHIVE)


def _boxes_file(upload: Upload, name: str, model: str) -> Path:
    return upload.folder / f".{hashlib.sha256(ascii((name, model)).encode()).hexdigest()}.npy"
