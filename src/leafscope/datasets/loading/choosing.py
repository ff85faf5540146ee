"""One set of boxes for each photo, from all the files that describe it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from leafscope.core import boxes as geometry
from leafscope.core.arrays import Floats, Mask
from leafscope.core.messages import Message
from leafscope.datasets.dataset import Problem
from leafscope.datasets.formats.labels import LabelError, PhotoLabels
from leafscope.datasets.loading.fitting import PhotoShape, clean, drawn_before_turn, in_pixels
from leafscope.datasets.loading.pairing import Pairing
from leafscope.datasets.names import name_key

_AGREEMENT_PIXELS = 2.5


@dataclass(frozen=True, eq=False)
class Fitted:
    labels: PhotoLabels
    kept: Mask
    boxes: Floats
    astray: int
    """How many of the file's boxes lay largely outside the photo."""

    @property
    def names(self) -> list[str]:
        return [self.labels.names[row] for row in np.flatnonzero(self.kept)]


def choose_labels(
    pairing: Pairing, shapes: Mapping[Path, PhotoShape], problems: list[Problem]
) -> dict[Path, Fitted]:
    """Several files may describe a photo, as long as they agree."""
    ignoring_turns = _formats_that_ignore_turns(pairing, shapes, problems)
    versions = {}
    for photo, shape in shapes.items():
        named_first = sorted(pairing.labels[photo], key=lambda x: x.only_numbers_classes)
        try:
            versions[photo] = [_fit(x, shape, x.format in ignoring_turns) for x in named_first]
        except LabelError as error:
            problems.append(error.problem)
    problems += _name_numbered_classes(list(versions.values()), pairing.orphans)
    chosen = {}
    for photo, (first, *others) in versions.items():
        if differing := next((other.labels for other in others if not _agree(first, other)), None):
            cause = Message("datasets.conflicting-labels", other=first.labels.file)
            problems.append(
                Problem(str(differing.file), differing.line, "conflicting-labels", cause)
            )
        else:
            chosen[photo] = first
            problems += first.labels.problems
    problems += _wrong_units(list(chosen.values()))
    for photo, fitted in list(chosen.items()):
        if fitted.labels.names and not fitted.names:
            problems.append(
                Problem(str(photo), None, "unlabelled", Message("datasets.no-usable-box"))
            )
            del chosen[photo]
    return chosen


def _formats_that_ignore_turns(
    pairing: Pairing, shapes: Mapping[Path, PhotoShape], problems: list[Problem]
) -> set[str]:
    turned = [(x, s) for p, s in shapes.items() if s.orientation != 1 for x in pairing.labels[p]]
    ignoring = {labels.format for labels, shape in turned if drawn_before_turn(labels, shape)}
    heeding = {
        labels.format
        for labels, shape in turned
        if shape.swaps_sides and labels.size == (shape.width, shape.height)
    }
    # A half turn, a mirroring or a square photo leaves no trace in the size.
    unknown = [
        labels
        for labels, shape in turned
        if not (labels.size and shape.swaps_sides) and labels.format not in ignoring ^ heeding
    ]
    if unknown:
        cause = Message("datasets.turn-unknown", count=len(unknown))
        problems.append(Problem(str(unknown[0].file), None, "exif-turn", cause))
    return ignoring - heeding


def _fit(labels: PhotoLabels, shape: PhotoShape, tool_ignores_turns: bool) -> Fitted:
    stated = in_pixels(labels, shape, tool_ignores_turns)
    boxes, kept = clean(labels, stated, shape)
    astray = int((geometry.area(boxes) < 0.6 * geometry.area(stated)).sum())
    return Fitted(labels, kept, boxes[kept], astray)


def _name_numbered_classes(photos: list[list[Fitted]], orphans: list[PhotoLabels]) -> list[Problem]:
    """YOLO files with no class list take the names that another format gives the same boxes."""
    meanings: dict[tuple[Path, str], str] = {}
    for first, *others in photos:
        if first.labels.only_numbers_classes or not len(first.boxes):
            continue
        names = first.names
        for other in (other for other in others if other.labels.only_numbers_classes):
            for number, box in zip(other.names, other.boxes, strict=True):
                offsets = np.abs(first.boxes - box).max(axis=1)
                if offsets.min() <= _AGREEMENT_PIXELS:
                    meanings.setdefault((other.labels.file.parent, number), names[offsets.argmin()])
    unnamed: dict[Path, None] = {}
    for labels in [*(fitted.labels for versions in photos for fitted in versions), *orphans]:
        if labels.only_numbers_classes:
            folder = labels.file.parent
            if any((folder, number) not in meanings for number in labels.names):
                unnamed[folder] = None
            labels.names = [meanings.get((folder, number), number) for number in labels.names]
    cause = Message("datasets.unnamed-classes")
    return [Problem(str(folder), None, "unnamed-classes", cause) for folder in unnamed]


def _agree(a: Fitted, b: Fitted) -> bool:
    mine, theirs = (np.array([name_key(name) for name in x.names]) for x in (a, b))
    return sorted(mine) == sorted(theirs) and all(
        np.abs(b.boxes[theirs == name] - box).max(axis=1).min() <= _AGREEMENT_PIXELS
        for name, box in zip(mine, a.boxes, strict=True)
    )


def _wrong_units(chosen: list[Fitted]) -> Iterator[Problem]:
    astray = sum(fitted.astray for fitted in chosen)
    total = sum(len(fitted.labels.names) for fitted in chosen)
    if astray > max(4, total / 5):
        first = next(fitted.labels for fitted in chosen if fitted.astray)
        cause = Message("datasets.boxes-astray", astray=astray, total=total)
        yield Problem(str(first.file), first.line, "wrong-units", cause)
