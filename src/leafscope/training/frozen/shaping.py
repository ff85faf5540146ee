"""Deciding from the labels what a frozen transformer sees, and how deep it is.

Its cost is its tokens times its layers. Small objects need many tokens, and get fewer layers.
"""

from collections.abc import Sequence

import numpy as np

from leafscope.core.boxes import sides
from leafscope.core.errors import LeafscopeError
from leafscope.core.messages import Message
from leafscope.datasets.dataset import Sample
from leafscope.inference.model_file import ModelCard, Tiling
from leafscope.networks.spec import PATCH, NetworkSpec
from leafscope.training.data.framing import Framing, median_object, object_shares

_DEPTH_BY_SIZE = {256: 12, 320: 9, 384: 8, 448: 7}
_LARGEST = max(_DEPTH_BY_SIZE)
QUICK_SIZE, _QUICK_DEPTH = 192, 8
"""In INT8, a frame then takes less than twice the bundled model's time."""
_CROP = 192
_TILED_OBJECT = 2.5 * PATCH
"""What the median object is shrunk to, in tiles."""
_FINE_REACH = 12 * PATCH
"""The longest box that cells of half a patch can span."""


def frozen_framing(
    samples: Sequence[Sample], size: int | None, tiles: bool | None, scale: float | None
) -> Framing:
    shares = object_shares(samples)
    if tiles is None:
        would_shrink = np.median([max(s.width, s.height) for s in samples]) > 1.2 * _LARGEST
        tiles = bool(would_shrink and np.median(shares) * _LARGEST < 1.5 * PATCH)
    if tiles:
        scale = scale or min(1.0, round(_TILED_OBJECT / median_object(samples), 3))
        return Framing(size or _CROP, Tiling(size=_LARGEST, overlap=0.125, scale=scale))
    if scale:
        raise LeafscopeError(Message("training.scale-needs-tiles"))
    small = np.percentile(shares, 10)
    fitting = next((side for side in _DEPTH_BY_SIZE if small * side >= 2.5 * PATCH), _LARGEST)
    return Framing(size or fitting, None)


def fitted_to(spec: NetworkSpec, framing: Framing, samples: Sequence[Sample]) -> NetworkSpec:
    seen = np.concatenate([sides(s.boxes) * framing.scale_for(s) for s in samples])
    is_small = np.median(np.sqrt(seen.prod(axis=1))) < 4 * PATCH
    side = (framing.tiling or framing).size
    depth = _DEPTH_BY_SIZE[min(_DEPTH_BY_SIZE, key=lambda size: abs(size - side))]
    return spec.but(p2=bool(is_small and np.percentile(seen, 99) < _FINE_REACH), depth=depth)


def quickened(spec: NetworkSpec, framing: Framing) -> tuple[NetworkSpec, Framing]:
    """Fewer tokens and layers, if the objects are large enough to lose little by it."""
    if spec.p2 or framing != Framing(min(_DEPTH_BY_SIZE), None):
        return spec, framing
    return spec.but(depth=min(spec.depth, _QUICK_DEPTH)), Framing(QUICK_SIZE, None)


def crop_for(spec: NetworkSpec, card: ModelCard) -> int | None:
    """Small objects are learned from pieces, which hold more of them for their cost."""
    if not spec.is_frozen:
        return None
    return card.size if card.tiling else min(_CROP, card.size) if spec.p2 else None
