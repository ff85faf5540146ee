"""Saving what was detected: annotated pictures, CSV and JSON Lines."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from leafscope.core.drawing import annotate
from leafscope.core.errors import LeafscopeError
from leafscope.core.images import write_image
from leafscope.core.outputs import atomic_path
from leafscope.core.tables import csv_rows
from leafscope.inference.detector import Photo
from leafscope.inference.model_file import SIMULATED_NOTE, ModelCard

_OUTPUTS = "detections.jsonl", "detections.csv", "counts.csv", "annotated"
_LONGEST_JPEG = 65500


def as_record(photo: Photo, card: ModelCard) -> dict[str, Any]:
    height, width = photo.pixels.shape[:2]
    record = {"image": str(photo.path), "width": width, "height": height}
    marks = {"simulated": True} if card.simulated else {}
    return {**record, "detections": photo.found.as_records(), **marks}


@contextmanager
def saving_results(
    out: Path, paths: Sequence[Path], card: ModelCard
) -> Iterator[Callable[[Photo], None]]:
    """Yield a function that saves one photo's result."""
    lines_file, boxes_file, counts_file, pictures = (out / name for name in _OUTPUTS)
    if any((out / name).exists() for name in _OUTPUTS):
        raise LeafscopeError(f"{out} already holds results: choose another --out")
    # Subfolders are mirrored, since two cards both hold a DJI_0001.JPG.
    root = os.path.commonpath([path.resolve().parent for path in paths])
    with (
        atomic_path(lines_file) as draft,
        draft.open("w", encoding="utf-8") as lines,
        csv_rows(boxes_file, ("image", "class", "score", "x1", "y1", "x2", "y2")) as add_box,
        csv_rows(counts_file, ("image", *card.names)) as add_counts,
    ):

        def save(photo: Photo) -> None:
            record = as_record(photo, card)
            print(json.dumps(record), file=lines)
            for box in record["detections"]:
                add_box((record["image"], box["class"], box["score"], *box["box"]))
            add_counts((record["image"], *photo.found.counts().values()))
            target = pictures / photo.path.resolve().relative_to(root)
            if target.suffix.lower() not in (".jpg", ".jpeg"):
                target = target.with_name(f"{target.name}.jpg")
            title = SIMULATED_NOTE if card.simulated else ""
            write_image(
                target, annotate(photo.pixels, photo.found, title=title, longest=_LONGEST_JPEG)
            )

        yield save
