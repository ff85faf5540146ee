"""COCO: one JSON file that lists photos, categories and boxes."""

import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import Field

from leafscope.core.messages import Message
from leafscope.datasets.dataset import Sample
from leafscope.datasets.formats.json_files import Record, checked, write_json
from leafscope.datasets.formats.labels import (
    LabelError,
    PhotoLabels,
    bounds,
    lines_of,
    tidy_name,
    turned_bounds,
)

FILE_NAME = "_annotations.coco.json"


class _File(Record):
    images: list[Any]
    categories: list[Any]
    annotations: list[Any]


class _Image(Record):
    id: int | str = Field(union_mode="left_to_right")
    file_name: str
    width: float | None = None
    height: float | None = None
    model_labelled: bool = False


class _Category(Record):
    id: int
    name: str
    supercategory: str | None = None


class _Annotation(Record):
    image_id: int | str = Field(union_mode="left_to_right")
    category_id: int
    bbox: list[float] | None = None
    segmentation: Any = None
    iscrowd: bool | None = False
    attributes: Any = None


class _Attributes(Record):
    rotation: float | None = None


def recognises(content: object) -> bool:
    return isinstance(content, dict) and "images" in content and "annotations" in content


def read(file: Path, text: str, content: object) -> list[PhotoLabels]:
    lists = checked(_File, content, file, None)
    categories = [checked(_Category, entry, file, None) for entry in lists.categories]
    names = {c.id: tidy_name(c.name) for c in sorted(categories, key=lambda c: c.id)}
    if any(names[c.id] != tidy_name(c.name) for c in categories):
        raise LabelError(file, None, Message("datasets.category-id-twice"))
    photos = _photos(file, text, lists.images)
    shapes = defaultdict(list)
    used = set()
    lines = lines_of(text, r'"image_id"\s*:', len(lists.annotations))
    for entry, line in zip(lists.annotations, lines, strict=True):
        item = checked(_Annotation, entry, file, line)
        if item.image_id not in photos:
            raise LabelError(file, line, Message("datasets.unlisted-image", id=item.image_id))
        if item.category_id not in names:
            cause = Message("datasets.unlisted-category", id=item.category_id)
            raise LabelError(file, line, cause, "unknown-class")
        if item.iscrowd and isinstance(item.segmentation, dict) and item.attributes is None:
            # CVAT, which writes `attributes`, sets iscrowd on every single object's mask.
            photos[item.image_id].note(line, "not-a-box", Message("datasets.crowd"))
            continue
        used.add(item.category_id)
        box = _box(item, photos[item.image_id], line)
        shapes[item.image_id].append((names[item.category_id], box, line))
    # Roboflow lists the project itself as a category, above the real ones.
    parents = {c.supercategory for c in categories if c.supercategory != c.name}
    class_list = [name for key, name in names.items() if key in used or name not in parents]
    for key, labels in photos.items():
        labels.set_shapes(shapes[key])
        labels.class_list, labels.category_ids = class_list, names
    return list(photos.values())


def _photos(file: Path, text: str, entries: list[Any]) -> dict[int | str, PhotoLabels]:
    photos: dict[int | str, PhotoLabels] = {}
    for entry, line in zip(entries, lines_of(text, r'"file_name"\s*:', len(entries)), strict=True):
        image = checked(_Image, entry, file, line)
        if image.id in photos and photos[image.id].photo_name != image.file_name:
            raise LabelError(file, line, Message("datasets.image-id-twice", id=image.id))
        photos[image.id] = PhotoLabels(
            file,
            "coco",
            image.file_name,
            shares_file=True,
            line=line,
            size=(image.width, image.height) if image.width and image.height else None,
            coco_id=image.id if isinstance(image.id, int) else None,
            model_labelled=image.model_labelled,
        )
    return photos


def _box(item: _Annotation, labels: PhotoLabels, line: int | None) -> list[float]:
    outline = _outline(item.segmentation)
    if not item.bbox and outline:
        return outline
    if not item.bbox or len(item.bbox) != 4:
        raise LabelError(labels.file, line, Message("datasets.bad-bbox"))
    x, y, width, height = item.bbox
    attributes = item.attributes if isinstance(item.attributes, dict) else {}
    # CVAT writes a rotated box as it was before the turn.
    rotation = checked(_Attributes, attributes, labels.file, line).rotation
    box = turned_bounds([x, y, x + width, y + height], rotation or 0)
    if not outline:
        return box
    # The person drew the outline; a script worked the bbox out, and some get it wrong.
    slack = 2 + 0.05 * max(outline[2] - outline[0], outline[3] - outline[1])
    if max(abs(a - b) for a, b in zip(box, outline, strict=True)) <= slack:
        return box
    if labels.size and max(outline[2] - labels.size[0], outline[3] - labels.size[1]) > slack:
        return box
    labels.note(line, "box-not-outline", Message("datasets.box-not-outline"))
    return outline


def _outline(segmentation: Any) -> list[float] | None:
    """The box around an object's polygons. None for a mask or a placeholder."""
    if not segmentation or not isinstance(segmentation, list):
        return None
    try:
        box = bounds([value for part in segmentation for value in part])
    except (TypeError, ValueError, OverflowError):
        return None
    return box if 1 < box[2] - box[0] < math.inf and 1 < box[3] - box[1] < math.inf else None


def write(folder: Path, samples: Sequence[Sample], names: Sequence[str]) -> None:
    images: list[dict[str, object]] = []
    annotations: list[dict[str, object]] = []
    for number, sample in enumerate(samples, 1):
        size = {"width": sample.width, "height": sample.height}
        mark = {"model_labelled": True} if sample.model_labelled else {}
        images.append({"id": number, "file_name": sample.image.as_posix(), **size, **mark})
        for index, (x1, y1, x2, y2) in zip(sample.classes, sample.boxes.tolist(), strict=True):
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": number,
                    "category_id": int(index) + 1,
                    "bbox": [round(value, 2) for value in (x1, y1, x2 - x1, y2 - y1)],
                    "area": round((x2 - x1) * (y2 - y1), 2),
                    "segmentation": [],
                    "iscrowd": 0,
                }
            )
    categories = [{"id": number, "name": name} for number, name in enumerate(names, 1)]
    lists = {"images": images, "categories": categories, "annotations": annotations}
    write_json(folder / FILE_NAME, {"info": {}, "licenses": [], **lists}, indent=None)
