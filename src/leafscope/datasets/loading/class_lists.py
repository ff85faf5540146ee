"""What the class numbers in a folder's YOLO files mean."""

from pathlib import Path

from leafscope.core.messages import Message
from leafscope.datasets.formats import yolo
from leafscope.datasets.formats.data_yaml import Description
from leafscope.datasets.formats.labels import LabelError
from leafscope.datasets.loading.layout import Layout


class ClassLists:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._files = {f.parent: f for f in reversed(layout.other_files) if yolo.is_class_list(f)}
        self._names: dict[Path, list[str] | None] = {}

    def names_in(self, folder: Path) -> list[str] | None:
        """Where they are in doubt, the first call raises LabelError, and later ones give None."""
        if folder not in self._names:
            self._names[folder] = None
            self._names[folder] = self._find_names(folder)
        return self._names[folder]

    def _find_names(self, folder: Path) -> list[str]:
        # LabelImg leaves a list in each folder, and each may have its own order.
        near = [self._files[f] for f in (folder, *folder.parents) if f in self._files]
        description = self._layout.description_of(folder)
        if description and description.names:
            if near:
                _require_same_order(near[0], description)
            return description.names
        lists = [yolo.read_class_list(file) for file in near[:1] or self._files.values()]
        if any(names != lists[0] for names in lists):
            raise LabelError(folder, None, Message("datasets.which-class-list"), "bad-description")
        return lists[0] if lists else []


def _require_same_order(file: Path, description: Description) -> None:
    described = description.names
    for number, name in enumerate(yolo.read_class_list(file)):
        if name in described and described[number : number + 1] != [name]:
            cause = Message(
                "datasets.class-lists-differ",
                name=name,
                here=number,
                there=described.index(name),
                other=description.file.name,
            )
            raise LabelError(file, number + 1, cause, "bad-description")
