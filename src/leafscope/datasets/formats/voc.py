"""Pascal VOC, as LabelImg writes it: an XML file for each photo."""

import math
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, SubElement, indent, tostring

from defusedxml import DefusedXmlException, ElementTree

from leafscope.core.outputs import write_text
from leafscope.datasets.dataset import Sample
from leafscope.datasets.formats.labels import (
    MODEL_LABELLED,
    LabelError,
    PhotoLabels,
    bounds,
    label_text,
    lines_of,
)

_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def read(file: Path) -> list[PhotoLabels]:
    """Nothing, for XML of another kind."""
    text = label_text(file)
    try:
        root = ElementTree.fromstring(text.lstrip())
    except ParseError as error:
        raise LabelError(file, error.position[0], f"not valid XML: {error}") from error
    except DefusedXmlException as error:
        raise LabelError(file, None, "XML that defines entities is not read") from error
    if root.tag == "annotations" and root.find("image") is not None:
        raise LabelError(file, None, "CVAT's own XML is not read: export as COCO, YOLO or VOC")
    if root.tag != "annotation":
        return []
    labels = PhotoLabels(file, "voc", root.findtext("filename", "").strip())
    width, height = (_number(root.findtext(f"size/{side}")) for side in ("width", "height"))
    labels.size = (width, height) if width > 0 and height > 0 else None
    # LabelImg writes the source anew when a person saves.
    labels.model_labelled = root.findtext("source/database", "").strip() == MODEL_LABELLED
    objects = root.findall("object")
    shapes = []
    for item, line in zip(objects, lines_of(text, r"<object[\s>]", len(objects)), strict=True):
        corners = [_number(item.findtext(f"bndbox/{corner}")) for corner in _CORNERS]
        if not math.isfinite(sum(corners)):
            raise LabelError(file, line, f"an object needs a bndbox with {', '.join(_CORNERS)}")
        shapes.append((item.findtext("name", ""), bounds(corners), line))
    labels.set_shapes(shapes)
    return [labels]


def _number(text: str | None) -> float:
    try:
        return float((text or "").replace(",", "."))
    except ValueError:
        return math.nan


def write(folder: Path, samples: Sequence[Sample], names: Sequence[str]) -> None:
    for sample in samples:
        root = Element("annotation")
        _add(root, folder=sample.image.parent.name, filename=sample.image.name)
        source = MODEL_LABELLED if sample.model_labelled else "Unknown"
        _add(SubElement(root, "source"), database=source)
        _add(SubElement(root, "size"), width=sample.width, height=sample.height, depth=3)
        for index, box in zip(sample.classes, sample.boxes.tolist(), strict=True):
            item = SubElement(root, "object")
            _add(item, name=names[index], pose="Unspecified", truncated=0, difficult=0)
            # Many readers take only whole numbers, but a tiny box would not survive rounding.
            decimals = None if min(box[2] - box[0], box[3] - box[1]) >= 2 else 2
            corners = {key: round(side, decimals) for key, side in zip(_CORNERS, box, strict=True)}
            _add(SubElement(item, "bndbox"), **corners)
        indent(root)
        write_text(
            folder / sample.image.with_suffix(".xml"), tostring(root, encoding="unicode") + "\n"
        )


def _add(parent: Element, **children: object) -> None:
    for tag, value in children.items():
        SubElement(parent, tag).text = str(value)
