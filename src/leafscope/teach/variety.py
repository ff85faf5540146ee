"""An order of the squares in which the first few stand for all the rest."""

import itertools
import sqlite3
from collections import defaultdict
from collections.abc import Sequence

import cv2
import numpy as np

from leafscope.core.arrays import Floats, Mask, Pixels
from leafscope.records.store import transaction
from leafscope.teach.squares import JOINED

_SIDE = 96
_MOST_CHOSEN = 60
_MOST_COMPARED = 1000


def looks_of(pixels: Pixels) -> Floats:
    """The shares of its colours, and of its edges' strengths at three sizes."""
    small = cv2.resize(pixels, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    hsv = cv2.cvtColor(small, cv2.COLOR_RGB2HSV)
    colours = cv2.calcHist([hsv], [0, 1, 2], None, [12, 2, 3], [0, 180, 0, 256, 0, 256])
    shares, grey = [colours.ravel() / _SIDE**2], hsv[..., 2].astype(np.float32)
    for _ in range(3):
        edges = np.abs(cv2.Laplacian(grey, -1))
        shares.append(np.histogram(edges, (0, 4, 12, 36, 108, np.inf))[0] / edges.size / 3)
        grey = cv2.pyrDown(grey).astype(np.float32)
    # With roots, the plain distance between two of these is Hellinger's.
    return np.sqrt(np.concatenate(shares), dtype=np.float32)


def varied_order(looks: Floats, is_labelled: Mask) -> list[int]:
    """Each next row is the one that brings the others nearest to a labelled row.

    Taking the farthest row instead would ask first about the thumb over the lens.
    """
    shuffled = np.random.default_rng(0).permutation(len(looks))
    compared = shuffled[~is_labelled[shuffled]][:_MOST_COMPARED]
    apart = _distances(looks[compared], looks[compared])
    to_labelled = _distances(looks[compared], looks[is_labelled][:_MOST_COMPARED])
    nearest = to_labelled.min(axis=1, initial=apart.max(initial=0))
    chosen: list[int] = []
    for _ in range(min(_MOST_CHOSEN, len(compared))):
        gains = np.maximum(nearest - apart, 0).sum(axis=1)
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        nearest = np.minimum(nearest, apart[chosen[-1]])
    return list(dict.fromkeys([*compared[chosen].tolist(), *shuffled.tolist()]))


def arrange(store: sqlite3.Connection, project_id: int) -> None:
    """Give each square its turn. Class folders take turns, so that a small one is not last."""
    query = f"SELECT s.id, looks, state, folder_class FROM {JOINED} WHERE project = ? ORDER BY s.id"
    by_class = defaultdict(list)
    for row in store.execute(query, [project_id]):
        by_class[row["folder_class"]].append(row)
    turns = itertools.zip_longest(*map(_new_ones_in_order, by_class.values()))
    ordered = filter(None, itertools.chain.from_iterable(turns))
    with transaction(store):
        store.executemany("UPDATE teach_squares SET turn = ? WHERE id = ?", enumerate(ordered))


def _new_ones_in_order(rows: Sequence[sqlite3.Row]) -> list[int]:
    looks = np.stack([np.frombuffer(row["looks"], np.float32) for row in rows])
    order = varied_order(looks, np.array([row["state"] != "new" for row in rows]))
    return [rows[index]["id"] for index in order if rows[index]["state"] == "new"]


def _distances(a: Floats, b: Floats) -> Floats:
    squares = (a**2).sum(axis=1)[:, None] + (b**2).sum(axis=1) - 2 * a @ b.T
    distances: Floats = np.sqrt(np.maximum(squares, 0))
    return distances
