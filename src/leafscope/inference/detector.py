"""The one way from pixels to boxes."""

import threading
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from leafscope.core.arrays import Pixels, as_rgb
from leafscope.core.boxes import area, clip
from leafscope.core.detections import Detections
from leafscope.core.errors import LeafscopeError, UnreadableImageError
from leafscope.core.images import MAX_PIXELS, read_image
from leafscope.core.resizing import resize
from leafscope.inference.engines.base import Runner
from leafscope.inference.loading import LoadedModel, load_model
from leafscope.inference.merging import merge_tiles
from leafscope.inference.model_file import Tiling
from leafscope.inference.tiling import Grid, plan_grid


@dataclass(frozen=True)
class Photo:
    path: Path
    pixels: Pixels
    found: Detections


class Detector:
    """Finds objects in a photo of any size. One detector may serve several threads.

    `tiling` replaces the model's own way of cutting photos up.
    """

    def __init__(
        self,
        model: str | Path | LoadedModel = "tea-shoots",
        *,
        confidence: float | None = None,
        device: str = "cpu",
        engine: str | None = None,
        tiling: Tiling | None = None,
    ) -> None:
        if confidence is not None and not 0 < confidence <= 1:
            raise LeafscopeError(f"the confidence must be above 0 and at most 1, not {confidence}")
        self.model = model if isinstance(model, LoadedModel) else load_model(model, device, engine)
        self.path, self.card, self.names = self.model.path, self.model.card, self.model.card.names
        self.confidence = confidence or self.card.confidence
        self.tiling = tiling or self.card.tiling
        self._streams = ThreadPoolExecutor(self.model.engine.streams, "tiles")
        self._stream = threading.local()
        self._alone = _Stream(self.model, alone=True)
        self._alone_lock = threading.Lock()

    def __call__(self, image: str | Path | Pixels, *, scale: float = 1.0) -> Detections:
        """Boxes in the pixels of `image`, best first. `scale` resamples a photo before tiling."""
        pixels = read_image(Path(image)) if isinstance(image, str | Path) else as_rgb(image)
        return self._start(pixels, scale, alone=True).finish()

    def many(self, paths: Iterable[Path]) -> Iterator[Photo | UnreadableImageError]:
        """A result for each file, in order. One photo is decoded while others are detected."""
        running: deque[tuple[Path, _Job] | UnreadableImageError] = deque()
        ahead = 1 if self.tiling else self.model.engine.streams

        def oldest() -> Photo | UnreadableImageError:
            entry = running.popleft()
            if isinstance(entry, UnreadableImageError):
                return entry
            return Photo(entry[0], entry[1].pixels, entry[1].finish())

        for path in paths:
            try:
                running.append((path, self._start(read_image(path), 1.0, alone=False)))
            except UnreadableImageError as error:
                running.append(error)
            if len(running) > ahead:
                yield oldest()
        while running:
            yield oldest()

    def _start(self, pixels: Pixels, scale: float, *, alone: bool) -> "_Job":
        height, width = pixels.shape[:2]
        side = self.tiling.size if self.tiling else self.card.size
        shape = self.model.fixed_shape or (side, side)
        if self.tiling:
            scale *= self.tiling.scale
        else:
            scale = min(shape[0] / height, shape[1] / width)
        seen = _resized(pixels, scale)
        overlap = self.tiling.overlap if self.tiling else 0
        fitted = self.model.engine.takes_any_shape and not self.model.fixed_shape
        grid = plan_grid(seen.shape[1], seen.shape[0], shape, overlap, fitted=fitted)
        tiles, batch = range(len(grid)), self.model.engine.batch
        if alone and len(grid) == 1:
            done: Future[list[Detections]] = Future()
            with self._alone_lock:
                done.set_result(self._alone.detect(seen, grid, tiles, self.confidence))
            batches = [done]
        else:
            batches = [
                self._streams.submit(self._detect, seen, grid, tiles[start : start + batch])
                for start in tiles[::batch]
            ]
        return _Job(pixels, (seen.shape[1], seen.shape[0]), grid, batches, self.card.nms_iou)

    def _detect(self, pixels: Pixels, grid: Grid, tiles: range) -> list[Detections]:
        if not hasattr(self._stream, "own"):
            self._stream.own = _Stream(self.model, alone=False)
        stream: _Stream = self._stream.own
        return stream.detect(pixels, grid, tiles, self.confidence)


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


@dataclass(frozen=True)
class _Job:
    pixels: Pixels
    seen_size: tuple[int, int]
    grid: Grid
    batches: list[Future[list[Detections]]]
    nms_iou: float

    def finish(self) -> Detections:
        per_tile = [found for batch in self.batches for found in batch.result()]
        found = merge_tiles(per_tile, self.grid, self.nms_iou)
        height, width = self.pixels.shape[:2]
        growth = np.tile(np.divide((width, height), self.seen_size, dtype=np.float32), 2)
        boxes = clip(found.boxes * growth, width, height)
        return Detections(boxes, found.scores, found.classes, found.names)[area(boxes) > 0]


def _resized(pixels: Pixels, scale: float) -> Pixels:
    height, width = pixels.shape[:2]
    if not 0 < scale**2 * width * height <= max(MAX_PIXELS, width * height) or scale < 0:
        raise LeafscopeError(f"cannot resample a {width}×{height} picture by {scale:g}")
    return resize(pixels, scale)
