"""Making every choice that a request leaves open."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from leafscope.core.boxes import iou
from leafscope.core.errors import LeafscopeError
from leafscope.core.messages import Message, setting
from leafscope.datasets.dataset import Dataset, Sample
from leafscope.datasets.folds import Folds, without_scoring
from leafscope.datasets.leaks.seen import fingerprint
from leafscope.datasets.preparing import FEW_PHOTOS
from leafscope.inference.model_file import ModelCard
from leafscope.inference.spatial_hash import nearby_pairs
from leafscope.networks.plugins import plugin_files
from leafscope.networks.spec import NetworkSpec
from leafscope.training.choices import (
    FOR_FEW,
    Start,
    choose_recipe,
    choose_start,
    whole_network_setting,
)
from leafscope.training.data.framing import Framing, choose_framing, median_object, object_shares
from leafscope.training.frozen.shaping import (
    QUICK_SIZE,
    crop_for,
    fitted_to,
    frozen_framing,
    quickened,
)
from leafscope.training.loop.machine import pick_accelerator
from leafscope.training.notes import notes_on
from leafscope.training.plan import Plan
from leafscope.training.recipes import (
    ADJUSTING_EPOCHS,
    ADJUSTING_LR_SHARE,
    FROZEN_RECIPE,
    QAT_EPOCHS,
    QAT_LR_SHARE,
    Recipe,
)
from leafscope.training.settings import Request, TrainSettings

_FITS_A_SQUARE = 0.25
_FAR_MORE = 4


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


def _only_corrects(earlier: ModelCard, dataset: Dataset) -> bool:
    boxes = sum(len(sample.boxes) for sample in dataset.splits["train"])
    is_same_task = set(dataset.names) <= set(earlier.names) and not earlier.simulated
    return is_same_task and int(earlier.data.get("train_boxes", 0)) >= _FAR_MORE * boxes


def _recipe_for(settings: TrainSettings, start: Start, dataset: Dataset) -> Recipe:
    is_few = len(dataset.splits["train"]) <= FEW_PHOTOS
    recipe = choose_recipe(settings.recipe or "leafscope")
    if start.spec.is_frozen:
        if given := whole_network_setting(settings):
            raise LeafscopeError(Message("training.not-for-frozen", name=given))
        # Many photos bear more passes before they are known by heart.
        recipe = FROZEN_RECIPE.but(epochs=FROZEN_RECIPE.epochs * (1 if is_few else 2))
    elif settings.qat:
        recipe = recipe.but(lr=recipe.lr * QAT_LR_SHARE, epochs=QAT_EPOCHS)
    elif not settings.recipe and start.earlier and _only_corrects(start.earlier, dataset):
        lr = recipe.lr * ADJUSTING_LR_SHARE
        recipe = recipe.but(lr=lr, epochs=ADJUSTING_EPOCHS, adjusting=True)
    return recipe.but(batch=settings.batch or recipe.batch, lr=settings.lr or recipe.lr)


def _shape(
    settings: TrainSettings, start: Start, train: Sequence[Sample]
) -> tuple[NetworkSpec, Framing]:
    spec, earlier = start.spec, start.earlier
    size, tiles, scale = settings.size, settings.tiles, settings.scale
    if settings.qat and earlier:
        size = size or earlier.size
        tiles = earlier.tiling is not None if tiles is None else tiles
        scale = scale or (earlier.tiling.scale if tiles and earlier.tiling else None)
    if tiles is None and settings.start_from and earlier and earlier.tiling:
        # Squares cut from large photos are small, yet the model is meant for the large photos.
        tiles = bool(np.median(object_shares(train)) < _FITS_A_SQUARE) or None
    if spec.is_frozen:
        framing = frozen_framing(train, size, tiles, scale)
        if start.name == FOR_FEW and not earlier:
            spec = fitted_to(spec, framing, train)
        may_quicken = earlier.size == QUICK_SIZE if earlier else not settings.network
        return quickened(spec, framing) if may_quicken and not size else (spec, framing)
    # Large tiles spend less on overlaps, but change what attention and group norms see.
    is_local = spec.neck == spec.head == "light" and spec.attention == "none" and not spec.gam
    return spec, choose_framing(train, size, tiles, scale, large_tiles=is_local)


def _own_files(request: Request, spec: NetworkSpec) -> dict[str, str]:
    named = [Path(text) for text in (request.network, request.recipe) if text]
    files = [file for file in named if file.suffix.lower() in (".yaml", ".yml", ".toml")]
    return {
        file.name: hashlib.sha256(file.read_bytes()).hexdigest()
        for file in [*files, *plugin_files(spec)]
    }


def make_plan(settings: TrainSettings, data: Path, dataset: Dataset, folds: Folds) -> Plan:
    if settings.qat and not settings.start_from:
        raise LeafscopeError(Message("training.qat-needs-a-run"))
    train = dataset.splits["train"]
    start = choose_start(settings, train, pick_accelerator(settings))
    spec, framing = _shape(settings, start, train)
    seen = start.earlier.trained_on if start.earlier else ()
    prints = [fingerprint(sample) for sample in train]
    folds = without_scoring(folds, train, [each in seen for each in prints])
    if folds and 0 not in folds and not settings.qat:
        raise LeafscopeError(Message("training.nothing-new", model=start.weights))
    card = ModelCard(
        names=dataset.names,
        network=start.name,
        strides=spec.strides,
        size=framing.size,
        tiling=framing.tiling,
        object_size=round(median_object(train), 1),
        nms_iou=_nms_iou(train),
        precision="int8" if spec.is_frozen and not settings.network else "fp32",
        trained_on=tuple(sorted({*seen, *prints})),
        simulated=bool(settings.simulated),
        credits=start.earlier.credits if start.earlier else (),
        data={
            "name": dataset.root.resolve().name,
            **{f"{split}_photos": len(samples) for split, samples in dataset.splits.items()},
            "train_boxes": sum(len(sample.boxes) for sample in train),
            "leaked_photos": len(dataset.leaked),
            "scored_by": "val"
            if not folds
            else "cross-validation"
            if spec.is_frozen
            else "held-out",
        },
    )
    return Plan(
        request=Request(**settings.model_dump(include=set(Request.model_fields))),
        spec=spec,
        recipe=_recipe_for(settings, start, dataset),
        card=card,
        data=data.absolute(),
        data_digest=digest_of(dataset),
        own_files=_own_files(settings, spec),
        start_from=start.weights,
        folds=folds,
        notes=(*start.notes, *notes_on(card, crop_for(spec, card), dataset)),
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
    for name, digest in _own_files(request, plan.spec).items():
        if plan.own_files.get(name, digest) != digest:
            raise LeafscopeError(Message("training.own-file-changed", file=name))
