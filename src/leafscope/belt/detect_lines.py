"""The JSON Lines that `leafscope detect --json` prints, as a source to judge again."""

import codecs
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from pathlib import Path
from threading import Event

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from leafscope.belt.rule import MOST_BOXES, Rule
from leafscope.core.detections import Detections
from leafscope.core.errors import LeafscopeError
from leafscope.core.messages import Message
from leafscope.inference.video.frames import Frame, Item, SourceKind
from leafscope.inference.video.recordings import identity_of

_LONGEST_LINE = 2_000_000
_FARTHEST = 1e7


class _Box(BaseModel):
    name: str = Field(alias="class")
    score: FiniteFloat = 1
    box: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]


class _Line(BaseModel):
    image: str = Field(min_length=1)
    detections: list[_Box] = Field(max_length=MOST_BOXES)
    simulated: bool = False


@dataclass(frozen=True, eq=False, kw_only=True)
class DetectedFrame(Frame):
    """A photo of which only the boxes are known: its `pixels` are empty."""

    found: Detections


class DetectLines:
    kind: SourceKind = "photos"

    def __init__(self, path: Path, confidence: float | None = None) -> None:
        self._path, self._confidence = path, confidence or 0
        self.label = str(path)
        self.identity: str | None = f"{identity_of([path])} {confidence}"
        # Read through first, so that a fault on the last line leaves nothing half done.
        names: set[str] = set()
        count, self.simulated = 0, False
        for line in self._lines():
            names.update(box.name for box in line.detections)
            count, self.simulated = count + 1, self.simulated or line.simulated
        if not count:
            raise LeafscopeError(Message("belt.empty-file", file=path))
        self.names = tuple(sorted(names))
        self.length: int | None = count

    def check_rule(self, rule: Rule) -> None:
        if rule.join == "pixels":
            raise LeafscopeError(Message("belt.lines-have-no-pixels", file=self.label))
        # A file in which nothing was found, or only stems, names no class of bunch.
        if not set(self.names) <= {rule.stem_class, rule.bunch_class}:
            rule.check_names(self.names, self.label)

    def read(self, stop: Event, skip: int = 0) -> Generator[Item, None, None]:
        for index, line in enumerate(self._lines()):
            if stop.is_set():
                return
            if index >= skip:
                kept = [box for box in line.detections if box.score >= self._confidence]
                classes = [self.names.index(box.name) for box in kept]
                found = Detections.of(
                    [b.box for b in kept], [b.score for b in kept], classes, self.names
                )
                no_pixels = np.zeros((0, 0, 3), np.uint8)
                yield DetectedFrame(no_pixels, index, image=line.image, found=found)

    def _lines(self) -> Iterator[_Line]:
        with self._path.open("rb") as raw:
            # PowerShell's `>` saves UTF-16. The file may be too large to decode at once.
            is_wide = raw.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        try:
            with self._path.open(encoding="utf-16" if is_wide else "utf-8-sig") as file:
                texts = iter(lambda: file.readline(_LONGEST_LINE), "")
                for number, text in enumerate(texts, 1):
                    if text.strip():
                        yield _parse(text, {"file": self._path, "line": number})
        except UnicodeDecodeError as error:
            raise LeafscopeError(Message("belt.not-utf-8", file=self._path)) from error


def _parse(text: str, where: dict[str, object]) -> _Line:
    if len(text) >= _LONGEST_LINE:
        raise LeafscopeError(Message("belt.line-too-long", most=_LONGEST_LINE, **where))
    try:
        line = _Line.model_validate_json(text.rstrip())
    except ValidationError as error:
        first = error.errors()[0]
        fault = f"{'.'.join(map(str, first['loc']))} {first['msg']}".strip()
        fault = fault.replace("line 1 column", "column")
        raise LeafscopeError(Message("belt.not-a-detect-line", fault=fault, **where)) from error
    for left, top, right, bottom in (found.box for found in line.detections):
        if not (-_FARTHEST < left <= right < _FARTHEST and -_FARTHEST < top <= bottom < _FARTHEST):
            raise LeafscopeError(Message("belt.not-a-box", box=[left, top, right, bottom], **where))
    return line
