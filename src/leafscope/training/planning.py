"""Making every choice that a request leaves open."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from leafscope.core.boxes import iou
from leafscope.core.errors import LeafscopeError
from leafscope.datasets.dataset import Dataset, Sample
from leafscope.datasets.leaks.seen import fingerprint
from leafscope.inference.model_file import ModelCard
from leafscope.inference.spatial_hash import nearby_pairs
from leafscope.inference.tiling import STRIDE
from leafscope.networks.choosing import choose_network
from leafscope.training.data.framing import choose_framing, median_object
from leafscope.training.recipes import QAT_EPOCHS, QAT_RATE_SHARE, RECIPES
from leafscope.training.settings import Plan, Request
from leafscope.training.weights import read_description

DEFAULT_NETWORK = "leafscope-n"


def digest_of(dataset: Dataset) -> str:
    """Changes with the training labels or the set of photos, but not when the folder moves."""
    digest = hashlib.sha256(repr(dataset.names).encode())
    for sample in dataset.splits["train"]:
        digest.update(repr((sample.image.name, sample.width, sample.height)).encode())
        digest.update(np.column_stack([sample.boxes, sample.classes]).round(1).tobytes())
    return digest.hexdigest()


def _nms_iou(samples: Sequence[Sample]) -> float:
    """As low as it can be, to remove the most doubles, while true neighbours stay apart."""
    overlaps = []
    for sample in samples:
        first, second = nearby_pairs(sample.boxes, sample.classes)
        closest, each = np.zeros(len(sample.boxes)), iou(sample.boxes[first], sample.boxes[second])
        np.maximum.at(closest, np.concatenate([first, second]), np.tile(each, 2))
        overlaps.append(closest)
    return round(float(np.clip(np.percentile(np.concatenate(overlaps), 98), 0.45, 0.7)), 2)


def make_plan(request: Request, data: Path, dataset: Dataset) -> Plan:
    if request.size and (request.size % STRIDE or not 64 <= request.size <= 4096):
        raise LeafscopeError(f"--size must be a multiple of {STRIDE}, from 64 to 4096")
    if request.recipe not in (None, *RECIPES):
        raise LeafscopeError(f"no recipe {request.recipe!r}. There are: {', '.join(RECIPES)}")
    if request.qat and not request.start_from:
        raise LeafscopeError("--qat fine-tunes a finished run: name it with --from RUN")

    recipe = RECIPES[request.recipe or "leafscope"]
    recipe = replace(recipe, batch=request.batch or recipe.batch)
    name = request.network or DEFAULT_NETWORK
    size, tiles, scale = request.size, request.tiles, request.scale
    if request.start_from:
        spec, earlier = read_description(request.start_from)
        if request.network and choose_network(request.network) != spec:
            raise LeafscopeError(f"{request.start_from} holds {earlier.network}: omit --network")
        name, seen = earlier.network, earlier.trained_on
        if request.qat:
            recipe = replace(recipe, rate=recipe.rate * QAT_RATE_SHARE, epochs=QAT_EPOCHS)
            size = size or earlier.size
            tiles = earlier.tiling is not None if tiles is None else tiles
            scale = scale or (earlier.tiling.scale if tiles and earlier.tiling else None)
    else:
        spec, seen = choose_network(name), ()

    train = dataset.splits["train"]
    # Large tiles spend less on overlaps, but change what attention and group norms see.
    framing = choose_framing(train, size, tiles, scale, large_tiles=name == DEFAULT_NETWORK)
    card = ModelCard(
        names=dataset.names,
        network=name,
        strides=spec.strides,
        size=framing.size,
        tiling=framing.tiling,
        object_size=round(median_object(train), 1),
        nms_iou=_nms_iou(train),
        trained_on=tuple(sorted({*seen, *map(fingerprint, train)})),
        simulated=bool(request.simulated),
        data={
            "name": dataset.root.resolve().name,
            **{f"{split}_photos": len(samples) for split, samples in dataset.splits.items()},
            "train_boxes": sum(len(sample.boxes) for sample in train),
            "leaked_photos": len(dataset.leaked),
        },
    )
    return Plan(
        request=request,
        spec=spec,
        recipe=recipe,
        card=card,
        data=data.absolute(),
        data_digest=digest_of(dataset),
    )


def check_resumable(plan: Plan, request: Request, dataset: Dataset) -> None:
    if digest_of(dataset) != plan.data_digest:
        raise LeafscopeError(
            "the training photos or labels are not those that this run began with. "
            "Put them back, or start a run with another --out"
        )
    for key, asked in request.model_dump(exclude_none=True).items():
        began = getattr(plan.request, key)
        if asked != began:
            option = "from" if key == "start_from" else key
            was = f"without --{option}" if began is None else f"with --{option} {began}"
            raise LeafscopeError(f"this run began {was}, and a resumed run keeps its settings")
