"""Spot checks in the store. `schema/2/3-checks.sql` explains the fields."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass

import numpy as np

from leafscope.core.arrays import Floats
from leafscope.records.store import storable
from leafscope.survey.checks.progress import Answers
from leafscope.survey.checks.squares import Population, SpotSquare
from leafscope.survey.result import SurveyResult

_SQUARES = (
    "SELECT check_squares.*, name FROM check_squares JOIN check_plots ON check_plots.id = plot_id "
    "WHERE run_id = ?"
)
_NEW_PLOT = "INSERT INTO check_plots (run_id, name, squares, expected, spread, ground)"


@dataclass(frozen=True, eq=False)
class StoredSquare:
    id: int
    plot: str
    square: SpotSquare
    dots: Floats | None
    is_checked: bool


def is_drawn(store: sqlite3.Connection, run_id: int) -> bool:
    return bool(store.execute("SELECT 1 FROM check_plots WHERE run_id = ?", [run_id]).fetchone())


def save_draw(
    store: sqlite3.Connection,
    run_id: int,
    plot: str,
    population: Population,
    squares: Iterable[SpotSquare],
    ground: str | None,
) -> None:
    plot_id = store.execute(
        f"{_NEW_PLOT} VALUES (?, ?, ?, ?, ?, ?)",
        [run_id, storable(plot), *astuple(population), ground],
    ).lastrowid
    store.executemany(
        "INSERT INTO check_squares (plot_id, ground, x1, y1, x2, y2, chance, share_left) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        [(plot_id, each.ground, *each.box, each.chance, each.share_left) for each in squares],
    )


def carry_over(store: sqlite3.Connection, run_id: int, plot: str, ground: str) -> bool:
    """Take on the latest checks that a person made of the same ground, if there are any."""
    (earlier,) = store.execute(
        "SELECT max(plot_id) FROM check_squares WHERE checked IS NOT NULL "
        "AND plot_id IN (SELECT id FROM check_plots WHERE ground = ?)",
        [ground],
    ).fetchone()
    if earlier is None:
        return False
    plot_id = store.execute(
        f"{_NEW_PLOT} SELECT ?, ?, squares, expected, spread, ground FROM check_plots WHERE id = ?",
        [run_id, storable(plot), earlier],
    ).lastrowid
    columns = "ground, x1, y1, x2, y2, chance, share_left, dots, checked"
    store.execute(
        f"INSERT INTO check_squares (plot_id, {columns}) "
        f"SELECT ?, {columns} FROM check_squares WHERE plot_id = ? ORDER BY id",
        [plot_id, earlier],
    )
    return True


def read_answers(store: sqlite3.Connection, result: SurveyResult) -> dict[str, Answers]:
    """By plot. Empty where checking never began."""
    checked = defaultdict(list)
    for each in _read(store, result, "AND checked IS NOT NULL ORDER BY check_squares.id"):
        checked[each.plot].append(each)
    names, answers = _names(result), {}
    for row in store.execute("SELECT * FROM check_plots WHERE run_id = ?", [result.run_id]):
        own = checked[names[row["name"]]]
        answers[names[row["name"]]] = Answers(
            Population(row["squares"], row["expected"], row["spread"]),
            [each.square for each in own],
            [0 if each.dots is None else len(each.dots) for each in own],
        )
    return answers


def read_square(
    store: sqlite3.Connection, result: SurveyResult, square_id: int
) -> StoredSquare | None:
    return next(iter(_read(store, result, "AND check_squares.id = ?", [square_id])), None)


def waiting(
    store: sqlite3.Connection, result: SurveyResult, plot: str, most: int = 1
) -> list[StoredSquare]:
    """The plot's next squares."""
    which = "AND name = ? AND checked IS NULL ORDER BY check_squares.id LIMIT ?"
    return _read(store, result, which, [storable(plot), most])


def last_checked(store: sqlite3.Connection, result: SurveyResult) -> StoredSquare | None:
    which = "AND checked IS NOT NULL ORDER BY checked DESC LIMIT 1"
    return next(iter(_read(store, result, which)), None)


def save_dots(store: sqlite3.Connection, square_id: int, dots: Floats) -> None:
    query = "UPDATE check_squares SET dots = ? WHERE id = ?"
    store.execute(query, [json.dumps(dots.tolist()), square_id])


def mark(store: sqlite3.Connection, run_id: int, square_id: int, *, checked: bool) -> None:
    query = f"SELECT coalesce(max(checked), 0) + 1 FROM ({_SQUARES})"
    turn = store.execute(query, [run_id]).fetchone()[0] if checked else None
    store.execute("UPDATE check_squares SET checked = ? WHERE id = ?", [turn, square_id])


def _read(
    store: sqlite3.Connection, result: SurveyResult, which: str, values: Sequence[object] = ()
) -> list[StoredSquare]:
    names = _names(result)
    return [
        StoredSquare(
            row["id"],
            names[row["name"]],
            SpotSquare(
                row["ground"],
                (row["x1"], row["y1"], row["x2"], row["y2"]),
                row["chance"],
                row["share_left"],
            ),
            None if row["dots"] is None else np.reshape(json.loads(row["dots"]), (-1, 2)),
            row["checked"] is not None,
        )
        for row in store.execute(f"{_SQUARES} {which}", [result.run_id, *values])
    ]


def _names(result: SurveyResult) -> dict[str, str]:
    return {storable(plot.name): plot.name for plot in result.plots}
