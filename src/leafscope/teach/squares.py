"""Squares and their labels. A square is what is labelled in one go: a photo, or a part of one."""

import json
import sqlite3
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Literal, TypeAlias, get_args

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat

from leafscope.core.arrays import Pixels
from leafscope.core.boxes import clip
from leafscope.core.detections import Detections
from leafscope.core.errors import LeafscopeError
from leafscope.core.messages import Message
from leafscope.records.store import transaction
from leafscope.teach.projects import MissingError, read_project

State: TypeAlias = Literal["new", "begun", "finished", "skipped"]
Corners: TypeAlias = tuple[int, int, int, int]
STATES: tuple[State, ...] = get_args(State)
MOST_LABELS = 10_000
JOINED = "teach_squares s JOIN teach_photos p ON p.id = s.photo"
_SELECT = (
    "SELECT s.id, project, photo, p.name, file, folder, folder_class, width, height, "
    f"x1, y1, x2, y2, state, version, labels FROM {JOINED} "
    "JOIN teach_projects ON teach_projects.id = project"
)


class Label(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, populate_by_name=True)

    name: str = Field(alias="class")
    box: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat] = Field(
        description="x1, y1, x2, y2, in upright pixels from the square's corner."
    )
    proposed: bool = Field(False, description="A model drew it, and nobody has checked it.")


class ChangedMeanwhileError(LeafscopeError):
    def __init__(self) -> None:
        super().__init__(Message("teach.changed-meanwhile"))


@dataclass(frozen=True)
class Square:
    id: int
    project: int
    photo: int
    name: str
    """The photo's."""
    file: Path
    folder_class: str | None
    photo_size: tuple[int, int]
    corners: Corners
    state: State
    version: int
    labels: tuple[Label, ...]

    @property
    def size(self) -> tuple[int, int]:
        x1, y1, x2, y2 = self.corners
        return x2 - x1, y2 - y1

    @property
    def is_whole(self) -> bool:
        return self.size == self.photo_size

    def cut(self, photo: Pixels) -> Pixels:
        x1, y1, x2, y2 = self.corners
        return np.ascontiguousarray(photo[y1:y2, x1:x2])


def as_detections(labels: Sequence[Label], names: Sequence[str]) -> Detections:
    classes = [names.index(label.name) for label in labels]
    return Detections.of([label.box for label in labels], np.ones(len(labels)), classes, names)


def as_labels(found: Detections, *, proposed: bool) -> list[Label]:
    return [
        Label.model_validate({"class": x["class"], "box": x["box"], "proposed": proposed})
        for x in found.as_records()
    ]


def cut_up(width: int, height: int, side: int | None) -> list[Corners]:
    """Equal parts of about `side` pixels, which cover the photo and do not overlap."""
    xs, ys = (
        np.linspace(0, length, max(1, round(length / side) if side else 1) + 1).astype(int).tolist()
        for length in (width, height)
    )
    return [(x1, y1, x2, y2) for y1, y2 in pairwise(ys) for x1, x2 in pairwise(xs)]


def read_square(store: sqlite3.Connection, square_id: int) -> Square:
    row = store.execute(f"{_SELECT} WHERE s.id = ?", [square_id]).fetchone()
    if row is None:
        raise MissingError
    return _square(row)


def list_squares(
    store: sqlite3.Connection,
    project_id: int,
    states: Sequence[State] = STATES,
    most: int = -1,
    skip: int = 0,
) -> list[Square]:
    """The latest to change first, then the untouched ones in a varied order."""
    query = (
        f"{_SELECT} WHERE project = ? AND state IN (SELECT value FROM json_each(?)) "
        "ORDER BY changed DESC, turn, s.id LIMIT ? OFFSET ?"
    )
    return [
        _square(row) for row in store.execute(query, [project_id, json.dumps(states), most, skip])
    ]


def count_squares(store: sqlite3.Connection, project_id: int) -> dict[State, int]:
    query = f"SELECT state, count(*) FROM {JOINED} WHERE project = ? GROUP BY state"
    return dict.fromkeys(STATES, 0) | dict(store.execute(query, [project_id]).fetchall())


def save_labels(
    store: sqlite3.Connection, square_id: int, version: int, labels: Sequence[Label], state: State
) -> Square:
    """`version` is the one that the labels were made from: a later one is never overwritten.

    Finishing a square says that a person has checked all of its boxes.
    """
    with transaction(store):
        square = read_square(store, square_id)
        names = read_project(store, square.project).names
        labels = fitted(labels, square.size, is_checked=state == "finished")
        if (labels, state) == (square.labels, square.state):
            return square  # Also a save that is sent again, because its answer was lost.
        if version != square.version:
            raise ChangedMeanwhileError
        if unknown := next((label.name for label in labels if label.name not in names), None):
            raise LeafscopeError(Message("teach.no-such-class", name=unknown))
        write_labels(store, square_id, labels, state)
        return read_square(store, square_id)


def write_labels(
    store: sqlite3.Connection, square_id: int, labels: Sequence[Label], state: State
) -> None:
    store.execute(
        "UPDATE teach_squares SET labels = ?, state = ?, version = version + 1, changed = ? "
        "WHERE id = ?",
        [json.dumps([x.model_dump(by_alias=True) for x in labels]), state, time.time(), square_id],
    )


def fitted(
    labels: Sequence[Label], size: tuple[int, int], *, is_checked: bool
) -> tuple[Label, ...]:
    """Cut off at the square's edge, and to a tenth of a pixel."""
    if len(labels) > MOST_LABELS:
        raise LeafscopeError(Message("teach.too-many-boxes", most=MOST_LABELS))
    boxes = clip(np.array([label.box for label in labels]).reshape(-1, 4), *size).round(1)
    if (boxes[:, 2:] <= boxes[:, :2]).any():
        raise LeafscopeError(Message("teach.empty-box"))
    return tuple(
        label.model_copy(update={"box": tuple(box), "proposed": label.proposed and not is_checked})
        for label, box in zip(labels, boxes.tolist(), strict=True)
    )


def _square(row: sqlite3.Row) -> Square:
    return Square(
        **{key: row[key] for key in ("id", "project", "photo", "name", "folder_class")},
        file=Path(row["folder"], "photos", row["file"]),
        photo_size=(row["width"], row["height"]),
        corners=(row["x1"], row["y1"], row["x2"], row["y2"]),
        state=row["state"],
        version=row["version"],
        labels=tuple(map(Label.model_validate, json.loads(row["labels"]))),
    )
