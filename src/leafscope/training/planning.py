"""Making every choice that a request leaves open."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from leafscope.core.boxes import iou
from leafscope.core.errors import LeafscopeError
from leafscope.core.messages import Message, setting
from leafscope.datasets.dataset import Dataset, Sample
from leafscope.datasets.folds import Folds
from leafscope.datasets.leaks.seen import fingerprint
from leafscope.inference.model_file import ModelCard
from leafscope.inference.spatial_hash import nearby_pairs
from leafscope.training.choices import choose_start
from leafscope.training.data.framing import choose_framing, median_object
from leafscope.training.notes import notes_on
from leafscope.training.plan import Plan
from leafscope.training.recipes import QAT_EPOCHS, QAT_LR_SHARE, RECIPES
from leafscope.training.settings import Request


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


def make_plan(request: Request, data: Path, dataset: Dataset, folds: Folds) -> Plan:
    if request.qat and not request.start_from:
        raise LeafscopeError(Message("training.qat-needs-a-run"))
    train = dataset.splits["train"]
    start = choose_start(request, train)
    spec, earlier = start.spec, start.earlier
    recipe = RECIPES[request.recipe or "leafscope"]
    recipe = replace(recipe, batch=request.batch or recipe.batch)
    size, tiles, scale = request.size, request.tiles, request.scale
    if request.qat and earlier:
        recipe = replace(recipe, lr=recipe.lr * QAT_LR_SHARE, epochs=QAT_EPOCHS)
        size = size or earlier.size
        tiles = earlier.tiling is not None if tiles is None else tiles
        scale = scale or (earlier.tiling.scale if tiles and earlier.tiling else None)

    # Large tiles spend less on overlaps, but change what attention and group norms see.
    is_local = spec.neck == spec.head == "light" and spec.attention == "none" and not spec.gam
    framing = choose_framing(train, size, tiles, scale, large_tiles=is_local)
    seen = earlier.trained_on if earlier else ()
    card = ModelCard(
        names=dataset.names,
        network=start.name,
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
            "scored_by": "held-out" if folds else "val",
        },
    )
    return Plan(
        request=Request(**request.model_dump(include=set(Request.model_fields))),
        spec=spec,
        recipe=recipe,
        card=card,
        data=data.absolute(),
        data_digest=digest_of(dataset),
        start_from=start.weights,
        folds=folds,
        notes=(*start.notes, *notes_on(card, dataset)),
    )


def check_same_photos(plan: Plan, dataset: Dataset) -> None:
    if digest_of(dataset) != plan.data_digest:
        raise LeafscopeError(Message("training.other-photos"))


def check_same_request(plan: Plan, request: Request) -> None:
    chosen = plan.request.model_copy(update={"cross_validate": bool(plan.folds)})
    for key, field in Request.model_fields.items():
        asked, began = getattr(request, key), getattr(chosen, key)
        if asked is not None and asked != began:
            code = "training.began-without" if began is None else "training.began-with"
            raise LeafscopeError(Message(code, name=setting(field.alias or key), value=began))
