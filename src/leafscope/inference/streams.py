"""Running a picture's tiles on an engine's streams."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from leafscope.core.arrays import Pixels
from leafscope.core.detections import Detections
from leafscope.inference.engines.base import Runner
from leafscope.inference.loading import LoadedModel
from leafscope.inference.tiling import Grid


class Streams:
    """Any number of threads may share one."""

    def __init__(self, model: LoadedModel) -> None:
        self._model = model
        self._pool = ThreadPoolExecutor(model.engine.streams, "tiles")
        self._local = threading.local()
        self._alone, self._alone_lock = _Stream(model, alone=True), threading.Lock()

    def start(
        self, pixels: Pixels, grid: Grid, lowest: float, *, alone: bool
    ) -> Callable[[], list[Detections]]:
        """A function that waits for each tile's raw boxes. `alone`: no other picture follows."""
        tiles, batch = range(len(grid)), self._model.engine.batch
        if alone and len(grid) == 1:
            with self._alone_lock:
                found = self._alone.detect(pixels, grid, tiles, lowest)
            return lambda: found
        batches = [
            self._pool.submit(self._detect, pixels, grid, tiles[first : first + batch], lowest)
            for first in tiles[::batch]
        ]
        return lambda: [found for each in batches for found in each.result()]

    def _detect(self, pixels: Pixels, grid: Grid, tiles: range, lowest: float) -> list[Detections]:
        if not hasattr(self._local, "stream"):
            self._local.stream = _Stream(self._model, alone=False)
        stream: _Stream = self._local.stream
        return stream.detect(pixels, grid, tiles, lowest)


class _Stream:
    """A runner and the input buffer that it reuses."""

    def __init__(self, model: LoadedModel, *, alone: bool) -> None:
        self._model, self._is_alone = model, alone
        self._run: Runner | None = None
        self._buffer: Pixels = np.empty(0, np.uint8)

    def detect(self, pixels: Pixels, grid: Grid, tiles: range, lowest: float) -> list[Detections]:
        self._run = self._run or self._model.engine.runner(alone=self._is_alone)
        if self._buffer.shape != (len(tiles), *grid.shape, 3):
            self._buffer = np.empty((len(tiles), *grid.shape, 3), np.uint8)
        for slot, tile in enumerate(tiles):
            grid.cut(pixels, tile, self._buffer[slot])
        outputs = self._run(self._buffer)
        return [
            self._model.decode([output[slot] for output in outputs], grid.shape, lowest)
            for slot in range(len(tiles))
        ]
