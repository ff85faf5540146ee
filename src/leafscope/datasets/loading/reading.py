"""Reading a dataset as its labelling tool left it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from leafscope.core import boxes as geometry
from leafscope.core.arrays import Floats
from leafscope.core.errors import UnreadableImageError
from leafscope.datasets.dataset import SPLITS, Dataset, Problem, Sample
from leafscope.datasets.formats.labels import LabelError, PhotoLabels
from leafscope.datasets.loading.fitting import Frame, clean, drawn_before_turn, in_pixels
from leafscope.datasets.loading.layout import Layout, find_layout
from leafscope.datasets.loading.pairing import Pairing
from leafscope.datasets.names import name_key

_AGREEMENT_PIXELS = 2.5


@dataclass(frozen=True, eq=False)
class _Fitted:
    labels: PhotoLabels
    names: list[str]
    boxes: Floats
    astray: int
    """How many of the file's boxes lay largely outside the photo."""


def load_dataset(path: Path) -> Dataset:
    """Read a folder or a data.yaml. What is wrong inside it is collected in `problems`.

    Only the photos' headers are read: `checking.check` finds damaged photos and copies.
    """
    layout = find_layout(path)
    pairing = Pairing(layout)
    problems = [*layout.problems, *pairing.problems]
    frames = _frames(pairing, problems)
    every = [labels for photo in frames for labels in pairing.labels[photo]]
    names, positions = _classes(layout, every, pairing.orphans, problems)
    splits: dict[str, list[Sample]] = defaultdict(list)
    for photo, fitted in _fit_all(pairing, frames, problems).items():
        sample = Sample(
            photo,
            frames[photo].width,
            frames[photo].height,
            fitted.boxes.astype(np.float32),
            np.array([positions[name] for name in fitted.names], np.int64),
            next((x.coco_id for x in pairing.labels[photo] if x.coco_id is not None), None),
            fitted.labels.model_labelled,
        )
        for split in _splits_of(layout, photo, pairing.labels[photo]):
            splits[split].append(sample)
    cause = "has no labels, and is left out; an empty label file would mark it as background"
    problems += [
        Problem(str(photo), None, "unlabelled", cause)
        for photo in pairing.unlabelled()
        if photo in layout.listed or not layout.listed
    ]
    return Dataset(
        layout.root,
        names,
        _settle_splits(splits, problems),
        list(dict.fromkeys(problems)),
        _category_ids(every),
        formats=tuple(sorted({labels.format for labels in every + pairing.orphans})),
    )


def _frames(pairing: Pairing, problems: list[Problem]) -> dict[Path, Frame]:
    frames = {}
    for photo in sorted(pairing.labels.keys() - pairing.in_doubt):
        try:
            frames[photo] = Frame.of(photo)
        except UnreadableImageError as error:
            problems.append(Problem(str(photo), None, "unreadable-photo", str(error.reason)))
    return frames


def _classes(
    layout: Layout, every: list[PhotoLabels], orphans: list[PhotoLabels], problems: list[Problem]
) -> tuple[tuple[str, ...], dict[str, int]]:
    """The class names, and the position among them of each spelling in use."""
    lists = {id(labels.class_list): labels.class_list for labels in every + orphans}
    described = layout.description.names if layout.description else []
    names = list(dict.fromkeys(name for listed in (described, *lists.values()) for name in listed))
    by_key = {name_key(name): name for name in reversed(names)}
    meant = {name: name for name in names}
    used = Counter(name for labels in every for name in labels.names)
    # Where names are typed box by box, the commonest spelling stands for its variants.
    for name, _ in used.most_common():
        if name not in meant:
            meant[name] = by_key.setdefault(name_key(name), name)
        if (usual := by_key[name_key(name)]) != name:
            first = next(labels for labels in every if name in labels.names)
            verdict = "is read as" if meant[name] == usual else "is a separate class from"
            line = first.lines[first.names.index(name)]
            cause = f"{name!r} {verdict} {usual!r}"
            problems.append(Problem(str(first.file), line, "class-spelling", cause))
    typed = set(meant.values()) - set(names)
    names += sorted(typed, key=lambda name: name.zfill(9) if name.isdigit() else name)
    position = {name: number for number, name in enumerate(names)}
    return tuple(names), {spelling: position[name] for spelling, name in meant.items()}


def _fit_all(
    pairing: Pairing, frames: dict[Path, Frame], problems: list[Problem]
) -> dict[Path, _Fitted]:
    ignoring_turns = _formats_that_ignore_turns(pairing, frames, problems)
    chosen = {}
    for photo, frame in frames.items():
        try:
            chosen[photo] = _choose(pairing.labels[photo], frame, ignoring_turns)
            problems += chosen[photo].labels.problems
        except LabelError as error:
            problems.append(error.problem)
    astray = sum(fitted.astray for fitted in chosen.values())
    total = sum(len(fitted.labels.names) for fitted in chosen.values())
    if astray > max(4, total / 5):
        first = next(fitted.labels for fitted in chosen.values() if fitted.astray)
        cause = (
            f"{astray} of the dataset's {total} boxes lie largely outside their photos: "
            "were corners written where the format wants a width and height?"
        )
        problems.append(Problem(str(first.file), first.line, "wrong-units", cause))
    for photo, fitted in list(chosen.items()):
        if fitted.labels.names and not fitted.names:
            cause = "none of its boxes is usable; it is left out, or it would pass for background"
            problems.append(Problem(str(photo), None, "unlabelled", cause))
            del chosen[photo]
    return chosen


def _formats_that_ignore_turns(
    pairing: Pairing, frames: dict[Path, Frame], problems: list[Problem]
) -> set[str]:
    turned = [(x, f) for p, f in frames.items() if f.orientation != 1 for x in pairing.labels[p]]
    ignoring = {labels.format for labels, frame in turned if drawn_before_turn(labels, frame)}
    heeding = {
        labels.format
        for labels, frame in turned
        if frame.swaps_sides and labels.size == (frame.width, frame.height)
    }
    unknown = [labels for labels, _ in turned if not labels.size and labels.format not in ignoring]
    if unknown:
        cause = (
            f"{len(unknown)} photos have an EXIF turn, and their labels do not say which way up "
            "they were drawn. They are read as upright: look at the contact sheet"
        )
        problems.append(Problem(str(unknown[0].file), None, "exif-turn", cause))
    return ignoring - heeding


def _fit(labels: PhotoLabels, frame: Frame, tool_ignores_turns: bool) -> _Fitted:
    stated = in_pixels(labels, frame, tool_ignores_turns)
    boxes, keep = clean(labels, stated, frame)
    astray = int((geometry.area(boxes) < 0.6 * geometry.area(stated)).sum())
    return _Fitted(labels, [labels.names[i] for i in np.flatnonzero(keep)], boxes[keep], astray)


def _choose(candidates: list[PhotoLabels], frame: Frame, ignoring_turns: set[str]) -> _Fitted:
    """One photo's labels. Several files may describe it, as long as they agree."""
    versions = [_fit(labels, frame, labels.format in ignoring_turns) for labels in candidates]
    for other in versions[1:]:
        if not _agree(versions[0], other):
            cause = f"its boxes differ from those in {versions[0].labels.file}: remove the older"
            raise LabelError(other.labels.file, other.labels.line, cause, "conflicting-labels")
    return versions[0]


def _agree(a: _Fitted, b: _Fitted) -> bool:
    if sorted(a.names) != sorted(b.names):
        return False
    names = np.array(b.names)
    return all(
        np.abs(b.boxes[names == name] - box).max(axis=1).min() <= _AGREEMENT_PIXELS
        for name, box in zip(a.names, a.boxes, strict=True)
    )


def _splits_of(layout: Layout, photo: Path, labels: list[PhotoLabels]) -> list[str]:
    if layout.listed:
        return list(layout.listed.get(photo, ["all"]))
    by_labels = {split for x in labels if (split := layout.split_by_name(x.file))}
    by_folder = layout.split_by_name(photo) if photo.is_relative_to(layout.root) else None
    return list(by_labels) or [by_folder or "all"]


def _settle_splits(
    splits: dict[str, list[Sample]], problems: list[Problem]
) -> dict[str, list[Sample]]:
    if not splits.keys() & SPLITS:
        return {"all": splits["all"]}
    if "all" in splits and "train" not in splits:
        splits["train"] = splits.pop("all")
    cause = "is labelled but in no split, and is left out"
    problems += [Problem(str(s.image), None, "no-split", cause) for s in splits.get("all", [])]
    return {split: splits[split] for split in SPLITS if split in splits}


def _category_ids(every: Sequence[PhotoLabels]) -> dict[int, str]:
    """The ids on which all COCO files agree."""
    meanings = defaultdict(set)
    for ids in {labels.file: labels.category_ids for labels in every}.values():
        for number, name in ids.items():
            meanings[number].add(name)
    return {number: names.pop() for number, names in meanings.items() if len(names) == 1}
