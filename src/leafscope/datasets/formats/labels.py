"""What every format's reader gives: one photo's labels, as its file states them."""

import re
import sys
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from leafscope.core.arrays import Floats
from leafscope.core.errors import LeafscopeError
from leafscope.core.user_tables import read_text
from leafscope.datasets.dataset import Problem

MAX_FILE_BYTES = 8 * 2**20
MAX_JSON_BYTES = 256 * 2**20
MODEL_LABELLED = "model-labelled"
_BLANKS = re.compile(r"[\s\x00-\x1f\u200b\ufeff]+")


class LabelError(LeafscopeError):
    """A file whose meaning is in doubt. Reading notes it and goes on to the next."""

    def __init__(
        self, file: Path, line: int | None, message: str, kind: str = "unreadable-label"
    ) -> None:
        self.problem = Problem(str(file), line, kind, message)
        super().__init__(str(self.problem))


@dataclass(eq=False)
class PhotoLabels:
    file: Path
    format: str
    photo_name: str = ""
    """What the file calls its photo."""
    shares_file: bool = False
    """The file holds many photos' labels, so its own name says nothing."""
    line: int | None = None
    size: tuple[float, float] | None = None
    """The width and height of the picture that the labeller saw."""
    names: list[str] = field(default_factory=list)
    boxes: Floats = field(default_factory=lambda: np.zeros((0, 4)))
    """x1, y1, x2, y2: shares of the photo's sides for YOLO, otherwise pixels."""
    lines: list[int | None] = field(default_factory=list)
    class_list: Sequence[str] = ()
    """The classes that the dataset declares, in order, where the format has such a list."""
    category_ids: dict[int, str] = field(default_factory=dict)
    coco_id: int | None = None
    model_labelled: bool = False
    embeds_photo: bool = False
    problems: list[Problem] = field(default_factory=list)

    def set_shapes(self, shapes: Sequence[tuple[str, Sequence[float], int | None]]) -> None:
        """Take each shape's class, box and line."""
        for name, _, line in shapes:
            if not tidy_name(name):
                raise LabelError(self.file, line, "a box has no class name", "unknown-class")
        self.names = [tidy_name(name) for name, _, _ in shapes]
        self.boxes = np.array([box for _, box, _ in shapes], float).reshape(-1, 4)
        self.lines = [line for _, _, line in shapes]
        if (far := np.flatnonzero(~(np.abs(self.boxes) < 1e9).all(axis=1))).size:
            raise LabelError(self.file, self.lines[far[0]], "a number is too large for a box")

    def note(self, line: int | None, kind: str, message: str) -> None:
        self.problems.append(Problem(str(self.file), line, kind, message))


def tidy_name(name: str) -> str:
    """With plain single spaces, and nothing that would break classes.txt or an XML file."""
    return sys.intern(_BLANKS.sub(" ", unicodedata.normalize("NFC", name)).strip())


def label_text(file: Path, most_bytes: int = MAX_FILE_BYTES) -> str:
    try:
        return read_text(file, most_bytes)
    except LeafscopeError as error:
        raise LabelError(file, None, str(error).removeprefix(f"{file}: ")) from error


def bounds(points: ArrayLike) -> list[float]:
    """The box around points given as pairs, or as x, y, x, y…"""
    pairs = np.asarray(points, float).reshape(-1, 2)
    return [*pairs.min(axis=0).tolist(), *pairs.max(axis=0).tolist()]


def lines_of(text: str, pattern: str, expected: int) -> list[int | None]:
    """The line of each of a file's items, which parsers of JSON and XML do not keep."""
    lines: list[int | None] = []
    line, position = 1, 0
    for found in re.finditer(pattern, text):
        line += text.count("\n", position, found.start())
        position = found.start()
        lines.append(line)
    return lines if len(lines) == expected else [None] * expected
