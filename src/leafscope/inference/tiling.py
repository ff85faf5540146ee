"""Laying tiles over a photo."""

import math
from dataclasses import dataclass

import numpy as np

from leafscope.core.arrays import Floats, Pixels

STRIDE = 32
PADDING = 114


def whole_strides(length: float) -> int:
    return math.ceil(length / STRIDE) * STRIDE


@dataclass(frozen=True)
class Grid:
    shape: tuple[int, int]
    """Every tile's height and width. Those at the right and bottom may reach past the photo."""
    overlap: int
    tiles: Floats
    """Each tile as a box."""
    views: Floats
    """The same, but without end on the sides that no other tile lies beyond."""
    cores: Floats
    """The part of each view that is nearer its middle than any other's. They cover all, once."""

    def __len__(self) -> int:
        return len(self.tiles)

    def cut(self, pixels: Pixels, tile: int, buffer: Pixels) -> None:
        """Copy a tile into an engine's input: the only copy that its pixels go through."""
        left, top, right, bottom = self.tiles[tile].astype(int)
        view = pixels[top:bottom, left:right]
        height, width = view.shape[:2]
        buffer[:height, :width] = view
        buffer[height:] = PADDING
        buffer[:, width:] = PADDING


def _spans(length: int, size: int, overlap: int, fitted: bool) -> tuple[Floats, Floats, Floats]:
    count = max(1, math.ceil((length - overlap) / (size - overlap)))
    if fitted:
        size = min(size, whole_strides((length + (count - 1) * overlap) / count))
    starts = np.arange(count, dtype=np.float32) * (size - overlap)
    tiles = np.stack([starts, starts + size], axis=1)
    views = tiles.copy()
    views[0, 0], views[-1, 1] = -np.inf, np.inf
    return tiles, views, views + np.array([overlap / 2, -overlap / 2], np.float32)


def _crossed(columns: Floats, rows: Floats) -> Floats:
    across, along = np.tile(columns, (len(rows), 1)), np.repeat(rows, len(columns), axis=0)
    return np.stack([across[:, 0], along[:, 0], across[:, 1], along[:, 1]], axis=1)


def plan_grid(
    width: int, height: int, shape: tuple[int, int], overlap: float, *, fitted: bool = True
) -> Grid:
    """The fewest tiles of at most `shape` that cover the photo; if `fitted`, no larger than needed.

    The overlap is rounded up to whole strides, so that neighbours lay the same cells over the
    pixels that they share and see an object there alike.
    """
    shared = min(whole_strides(round(overlap * min(shape))), min(shape) - STRIDE)
    columns = _spans(width, shape[1], shared, fitted)
    rows = _spans(height, shape[0], shared, fitted)
    tiles, views, cores = map(_crossed, columns, rows)
    return Grid((int(tiles[0, 3]), int(tiles[0, 2])), shared, tiles, views, cores)
