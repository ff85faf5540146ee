"""CreateML: a JSON list of photos, whose boxes are given by centre and size."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import AliasChoices, Field

from leafscope.datasets.dataset import Sample
from leafscope.datasets.formats.json_files import Record, checked, write_json
from leafscope.datasets.formats.labels import PhotoLabels, lines_of

FILE_NAME = "_annotations.createml.json"
_PHOTO_KEYS = ("image", "imagefilename")
_BOXES_KEYS = ("annotations", "annotation")


class _Coordinates(Record):
    x: float
    y: float
    width: float
    height: float


class _Annotation(Record):
    label: str
    coordinates: _Coordinates


class _Photo(Record):
    image: str = Field(validation_alias=AliasChoices(*_PHOTO_KEYS))
    annotations: list[Any] = Field(validation_alias=AliasChoices(*_BOXES_KEYS))
    model_labelled: bool = False


def recognises(content: object) -> bool:
    first = content[0] if isinstance(content, list) and content else None
    return isinstance(first, dict) and all(
        any(key in first for key in keys) for keys in (_PHOTO_KEYS, _BOXES_KEYS)
    )


def read(file: Path, text: str, content: list[Any]) -> list[PhotoLabels]:
    photo_lines = lines_of(text, r'"image(filename)?"\s*:', len(content))
    photos = [checked(_Photo, e, file, line) for e, line in zip(content, photo_lines, strict=True)]
    box_lines = iter(lines_of(text, r'"label"\s*:', sum(len(p.annotations) for p in photos)))
    found = []
    for photo, photo_line in zip(photos, photo_lines, strict=True):
        labels = PhotoLabels(file, "createml", photo.image, shares_file=True, line=photo_line)
        labels.model_labelled = photo.model_labelled
        shapes = []
        for entry, line in zip(photo.annotations, box_lines, strict=False):
            item = checked(_Annotation, entry, file, line)
            at = item.coordinates
            left, top = at.x - at.width / 2, at.y - at.height / 2
            shapes.append((item.label, [left, top, left + at.width, top + at.height], line))
        labels.set_shapes(shapes)
        found.append(labels)
    return found


def write(folder: Path, samples: Sequence[Sample], names: Sequence[str]) -> None:
    photos = []
    for sample in samples:
        annotations = []
        for index, (x1, y1, x2, y2) in zip(sample.classes, sample.boxes.tolist(), strict=True):
            exact = {"x": (x1 + x2) / 2, "y": (y1 + y2) / 2, "width": x2 - x1, "height": y2 - y1}
            coordinates = {key: round(value, 3) for key, value in exact.items()}
            annotations.append({"label": names[index], "coordinates": coordinates})
        mark = {"model_labelled": True} if sample.model_labelled else {}
        photos.append({"image": sample.image.as_posix(), "annotations": annotations, **mark})
    write_json(folder / FILE_NAME, photos)
