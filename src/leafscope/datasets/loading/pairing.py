"""Finding every label file of a dataset, in any format, and the photo that each describes."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from leafscope.core.user_tables import PhotoIndex, fold
from leafscope.datasets.dataset import Problem
from leafscope.datasets.formats import coco, createml, labelme, voc, yolo
from leafscope.datasets.formats.json_files import parse_json
from leafscope.datasets.formats.labels import MAX_JSON_BYTES, LabelError, PhotoLabels, label_text
from leafscope.datasets.loading.layout import Layout

_LABEL_KEYS = re.compile(r"""["'](shapes|images|annotations?)["']""")


class Pairing:
    """Reads a layout's labels on creation."""

    def __init__(self, layout: Layout) -> None:
        self.labels: dict[Path, list[PhotoLabels]] = defaultdict(list)
        """By photo. More than one where two tools, or two files, describe it."""
        self.orphans: list[PhotoLabels] = []
        self.in_doubt: set[Path] = set()
        """Photos whose labels exist but cannot be used."""
        self.problems: list[Problem] = []
        self._layout = layout
        self._index = PhotoIndex(layout.photos)
        self._by_place: dict[tuple[tuple[str, ...], str], list[Path]] = defaultdict(list)
        for photo in layout.photos:
            self._by_place[layout.place_of(photo), fold(photo.stem)].append(photo)
        self._class_files = {
            f.parent: f for f in reversed(layout.other_files) if yolo.is_class_list(f)
        }
        self._class_lists: dict[Path, list[str] | None] = {}
        self._marks = yolo.read_marks(f for f in layout.other_files if f.name == yolo.MARKS_FILE)
        self._pair_all()
        for photo, found in self.labels.items():
            found = [labels for labels in found if not labels.model_labelled] or found
            # The files that a data.yaml's labels were converted from are often still there.
            own = [labels for labels in found if layout.description and labels.format == "yolo"]
            self.labels[photo] = own or found

    def unlabelled(self) -> list[Path]:
        return [p for p in self._layout.photos if p not in self.labels and p not in self.in_doubt]

    def _pair_all(self) -> None:
        found = [labels for file in self._layout.other_files for labels in self._read(file)]
        # Those that lie by their photo go first, so that a stray namesake cannot claim it.
        for labels in sorted(found, key=lambda labels: not self._beside(labels.file)):
            try:
                self._pair(labels)
            except LabelError as error:
                self.problems.append(error.problem)

    def _beside(self, file: Path) -> list[Path]:
        """The photos with a label file's name, in its folder or the matching one."""
        photos = self._by_place.get((self._layout.place_of(file), fold(file.stem)), [])
        photos = [photo for photo in photos if photo.stem == file.stem] or photos
        return [photo for photo in photos if photo.parent == file.parent] or photos

    def _read(self, file: Path) -> Iterator[PhotoLabels]:
        suffix = file.suffix.lower()
        try:
            if suffix == ".txt":
                yield from self._read_yolo(file)
            elif suffix == ".xml":
                yield from voc.read(file)
            elif suffix == ".json":
                text = label_text(file, MAX_JSON_BYTES)
                # Other programs keep JSON here too, but an empty one is a failed export.
                if text.strip() and not self._beside(file) and not _LABEL_KEYS.search(text):
                    return
                content = parse_json(file, text)
                for reader in (labelme, coco, createml):
                    if reader.recognises(content):
                        yield from reader.read(file, text, content)
                        break
        except LabelError as error:
            self.problems.append(error.problem)
            self.in_doubt.update(self._beside(file))

    def _read_yolo(self, file: Path) -> Iterator[PhotoLabels]:
        if yolo.is_class_list(file):
            return
        if not self._index.matches(file.stem) and not yolo.looks_like_labels(file):
            return
        if (names := self._names_in(file.parent)) is None:
            self.in_doubt.update(self._beside(file))
            return
        keypoints = bool(self._layout.description and self._layout.description.keypoints)
        yield yolo.read(file, names, marks=self._marks, keypoints=keypoints)

    def _names_in(self, folder: Path) -> list[str] | None:
        """What class numbers mean in a folder; None where that is in doubt."""
        if folder not in self._class_lists:
            self._class_lists[folder] = None
            self._class_lists[folder] = self._find_names(folder)
        return self._class_lists[folder]

    def _find_names(self, folder: Path) -> list[str]:
        description = self._layout.description
        described = description.names if description else []
        # LabelImg leaves a list in each folder, and each may have its own order.
        near = [self._class_files[f] for f in (folder, *folder.parents) if f in self._class_files]
        if described and description:
            listed = yolo.read_class_list(near[0]) if near else []
            for number, name in enumerate(listed):
                if name in described and described[number : number + 1] != [name]:
                    cause = (
                        f"{name!r} is class {number} here and class {described.index(name)} in "
                        f"{description.file.name}: correct or remove the wrong list"
                    )
                    raise LabelError(near[0], number + 1, cause, "bad-description")
            return described
        lists = [yolo.read_class_list(file) for file in near[:1] or self._class_files.values()]
        if any(names != lists[0] for names in lists):
            cause = "no classes.txt here, and those in other folders differ: copy the right one in"
            raise LabelError(folder, None, cause, "bad-description")
        if not any(lists):
            cause = "no data.yaml or classes.txt names the classes, so they go by their numbers"
            self.problems.append(Problem(str(folder), None, "unnamed-classes", cause))
        return lists[0] if lists else []

    def _pair(self, labels: PhotoLabels) -> None:
        photos = self._candidates(labels)
        if not photos and labels.embeds_photo:
            content = parse_json(labels.file, label_text(labels.file, MAX_JSON_BYTES))
            photos = [labelme.unpack_photo(labels.file, content)]
        if len(photos) == 1:
            self.labels[photos[0]].append(labels)
        elif photos:
            self.in_doubt.update(photos)
            cause = f"these labels could belong to {photos[0]} or {photos[1]}: rename one"
            raise LabelError(labels.file, labels.line, cause, "ambiguous-photo")
        else:
            self.orphans.append(labels)
            name = labels.photo_name if labels.shares_file else labels.file.stem
            cause = f"labels for the photo {name}, which is not there"
            self.problems.append(Problem(str(labels.file), labels.line, "missing-photo", cause))

    def _candidates(self, labels: PhotoLabels) -> list[Path]:
        layout, file = self._layout, labels.file
        named = self._index.matches(labels.photo_name) if labels.photo_name else []
        # People rename a photo and its label file together, and the name inside goes stale.
        if not labels.shares_file and (beside := self._beside(file)):
            return beside if len(beside) == 1 else [p for p in beside if p in named] or beside
        split, place = layout.split_by_name(file), layout.place_of(file)
        photos = named if labels.shares_file else self._index.matches(file.stem) or named
        photos = [p for p in photos if not split or layout.split_by_name(p) in (split, None)]
        if not labels.shares_file:
            photos = [photo for photo in photos if photo not in self.labels]
        return (
            [photo for photo in photos if layout.place_of(photo) == place]
            or [photo for photo in photos if layout.place_of(photo)[: len(place)] == place]
            or photos
        )
