"""The site's own model: the one that the user chose, fitted to the latest checked squares.

It is always fitted afresh from the original, so that no error adds up over a season, and taking
back a survey's squares undoes all that they taught.
"""

import hashlib
import json
import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from leafscope.adaptation.examples import Example, dots
from leafscope.core.images.reading import read_image
from leafscope.core.messages import Message
from leafscope.inference.loading import LoadedModel
from leafscope.records.disk import delete_own
from leafscope.records.paths import file_of, own_files
from leafscope.survey.checks.records import classes_key
from leafscope.survey.result import ModelUsed
from leafscope.survey.settings import ScaleSettings

if TYPE_CHECKING:
    from leafscope.adaptation.adapter import Adapter

_MOST_SQUARES = 100
"""About three rounds. Chosen: older ones show shoots that have since been picked."""
_TEACHING = """
    SELECT photo_squares.id, dots, run_id FROM photo_squares
    JOIN square_pictures ON square_id = photo_squares.id
    JOIN surveys USING (run_id) JOIN runs ON runs.id = run_id
    WHERE is_counted AND teaches AND classes = ? AND simulated = ?
    ORDER BY photo_squares.id DESC LIMIT ?"""


class SiteModel:
    """It keeps what the network saw of each square, so that a refit reads only the new ones."""

    def __init__(self, original: LoadedModel, settings: ScaleSettings, used: ModelUsed) -> None:
        self._original, self._classes = original, used.classes
        self._squares_class = classes_key(settings, used)
        self._adapter: Adapter | None = None

    def refit(self, store: sqlite3.Connection) -> Path | None:
        """Its file, brought up to date. None while the original is as good."""
        card, original = self._original.card, self._original.digest
        # A dot has no class, and a model that does not tile cannot take a square alone.
        if len(self._classes) > 1 or not (card.tiling and card.object_size):
            return None
        rows = store.execute(_TEACHING, [self._squares_class, card.simulated, _MOST_SQUARES])
        squares = [tuple(row) for row in rows][::-1]
        if not squares:
            return None
        key = hashlib.sha256(json.dumps([self._classes, squares]).encode()).hexdigest()
        query = "SELECT file FROM site_models WHERE original = ? AND squares = ?"
        known = store.execute(query, [original, key]).fetchone()
        if known and (known["file"] is None or Path(known["file"]).is_file()):
            return known["file"] and Path(known["file"])

        # ONNX takes most of a second to load, which most surveys can do without.
        from leafscope.adaptation.adapter import Adapter, can_adapt

        if not can_adapt(card):
            return None
        self._adapter = adapter = self._adapter or Adapter(self._original, self._classes)
        for gone in adapter.keys.difference(squares):
            adapter.remove(gone)
        for square in squares:
            if square not in adapter.keys:
                adapter.add(square, self._example(store, square[0], card.object_size))
        adapted, file, digest = adapter.fit(), None, None
        if adapted.is_better:
            digest = hashlib.sha256(adapted.content()).hexdigest()
            file = own_files(Path(file_of(store))) / "site-models" / f"{digest[:16]}.onnx"
            adapted.save(file)
        row = [squares[-1][2], original, key, file and str(file), digest]
        _replace(store, [*row, json.dumps(adapted.summary.as_json())])
        return file

    def _example(self, store: sqlite3.Connection, square_id: int, object_size: float) -> Example:
        query = "SELECT * FROM photo_squares JOIN square_pictures ON square_id = id WHERE id = ?"
        row = store.execute(query, [square_id]).fetchone()
        corners = [(row["x1"], row["y1"]), (row["x2"], row["y2"])]
        points = np.array([*corners, *json.loads(row["dots"] or "[]")])
        points = (points - (row["x"], row["y"])) * row["scale"]
        return Example(
            read_image(Path("square.jpg"), data=row["jpeg"]),
            dots(points[2:], self._classes),
            region=tuple(points[:2].ravel().tolist()),
            scale=object_size / row["shoot_pixels"],
        )


def file_by_digest(store: sqlite3.Connection, digest: str) -> Path | None:
    row = store.execute("SELECT file FROM site_models WHERE digest = ?", [digest]).fetchone()
    return Path(row["file"]) if row and Path(row["file"]).is_file() else None


def taught_by(store: sqlite3.Connection, run_id: int) -> tuple[Message, bool] | None:
    """What the model had gained after this survey's squares, and whether it still uses them."""
    query = "SELECT summary, teaches FROM site_models JOIN surveys USING (run_id) WHERE run_id = ?"
    row = store.execute(query, [run_id]).fetchone()
    return (Message.from_json(json.loads(row["summary"])), bool(row["teaches"])) if row else None


def let_teach(store: sqlite3.Connection, run_id: int, *, teaches: bool) -> None:
    store.execute("UPDATE surveys SET teaches = ? WHERE run_id = ?", [teaches, run_id])


def _replace(store: sqlite3.Connection, row: Sequence[object]) -> None:
    files = "SELECT file FROM site_models WHERE file NOT NULL"
    before = {file for (file,) in store.execute(files)}
    store.execute("REPLACE INTO site_models VALUES (?, ?, ?, ?, ?, ?)", row)
    for file in before.difference(file for (file,) in store.execute(files)):
        delete_own(store, Path(file))
