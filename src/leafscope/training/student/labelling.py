"""The teacher's boxes on views of the unlabelled photos. A view is what it sees in one pass."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, islice, product
from pathlib import Path

import numpy as np

from leafscope.core.arrays import Pixels
from leafscope.core.detections import Detections
from leafscope.core.errors import UnreadableImageError
from leafscope.core.images.reading import read_image, upright_size, write_image
from leafscope.core.images.resizing import shrink
from leafscope.inference.detector import Detector
from leafscope.inference.model_file import ModelCard
from leafscope.networks.network import Network
from leafscope.training.data.framing import Framing
from leafscope.training.frozen.schedule import Stage, side_by_side, workers
from leafscope.training.loop.machine import mixed_precision
from leafscope.training.torch_engine import as_model

_LONGEST_WHOLE = 1024
_LEAST_LABELLED = 16


def _windows(width: int, height: int, framing: Framing) -> list[tuple[slice, slice]]:
    """Rows and columns. They do not overlap, and leave out a rim that would not fill one."""
    side = int(framing.tiling.size / framing.tiling.scale) if framing.tiling else max(width, height)
    spans = (
        [slice(start, start + side) for start in range(0, max(0, length - side) + 1, side)]
        for length in (height, width)
    )
    return list(product(next(spans), next(spans)))


def has_views(photos: Sequence[Path], framing: Framing, least: int) -> bool:
    def count(photo: Path) -> int:
        with suppress(UnreadableImageError):
            return len(_windows(*upright_size(photo), framing))
        return 0

    return any(total >= least for total in accumulate(map(count, photos)))


def _views(photos: Sequence[Path], framing: Framing, wanted: int, seed: int) -> Iterator[Pixels]:
    """From as many photos as can be, since neighbours in one photo are alike."""
    random, each = np.random.default_rng(seed), math.ceil(wanted / max(1, len(photos)))
    for row in random.permutation(len(photos)):
        try:
            pixels = read_image(photos[row])
        except UnreadableImageError:
            continue
        windows = _windows(pixels.shape[1], pixels.shape[0], framing)
        for place in random.permutation(len(windows))[:each]:
            view = np.ascontiguousarray(pixels[windows[place]])
            yield view if framing.tiling else shrink(view, _LONGEST_WHOLE)


def label_views(
    teacher: Network,
    card: ModelCard,
    photos: Sequence[Path],
    folder: Path,
    stage: Stage,
    *,
    wanted: int,
    seed: int,
) -> dict[Path, Detections]:
    """Save views in `folder` until there are `wanted` or the time is up, and give their boxes."""
    model, device = as_model(teacher, card), next(teacher.parameters()).device

    def label(numbered: tuple[int, Pixels]) -> tuple[Path, Detections]:
        number, view = numbered
        write_image(file := folder / f"{number}.jpg", view)
        with mixed_precision(device):
            return file, Detector(model)(view)

    views = enumerate(islice(_views(photos, Framing(card.size, card.tiling), wanted, seed), wanted))
    found: dict[Path, Detections] = {}
    while together := list(islice(views, workers())):
        found |= side_by_side(label, together)
        if stage.share_done(len(found) / wanted) == 1 and len(found) >= _LEAST_LABELLED:
            break
    return found
