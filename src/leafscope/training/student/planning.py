"""Whether a frozen network gets a student, and how the student sees the photos."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from leafscope.core.boxes import sides
from leafscope.core.messages import Message
from leafscope.datasets.dataset import Dataset, Sample
from leafscope.datasets.folds import without_scoring
from leafscope.datasets.leaks.seen import fingerprint
from leafscope.inference.tiling import whole_strides
from leafscope.training.choices import BUNDLED_START
from leafscope.training.data.framing import Framing, choose_framing, object_shares
from leafscope.training.frozen.shaping import QUICK_SIZE
from leafscope.training.notes import notes_on
from leafscope.training.plan import Plan, Teaching
from leafscope.training.recipes import STUDENT_RECIPE
from leafscope.training.student.labelling import has_views
from leafscope.training.weights import read_description

_LEAST_VIEWS = 40
_OBJECT_SIZE = 56
"""Pixels. With fewer, the student loses to its teacher."""
_SIZES, _CROPS = (256, 640), (128, 256)
_SCORED_BOXES = 150
_TEACHERS = 4


def with_student(plan: Plan, dataset: Dataset, unlabelled: Sequence[Path]) -> Plan:
    """The plan of a student in place of a slow frozen network that the user did not ask for."""
    is_quick = plan.card.size == QUICK_SIZE and not plan.card.tiling
    if not plan.spec.is_frozen or is_quick or plan.request.network or plan.start_from:
        return plan
    if not has_views(unlabelled, plan.framing, _LEAST_VIEWS):
        advice = Message("training.slow-without-unlabelled", count=_LEAST_VIEWS)
        return plan.model_copy(update={"notes": (*plan.notes, advice)})
    train, (spec, bundled) = dataset.splits["train"], read_description(BUNDLED_START)
    is_seen = [fingerprint(sample) in bundled.trained_on for sample in train]
    folds = without_scoring(plan.folds, train, is_seen)
    if folds and 0 not in folds:
        return plan
    framing = _framing(plan, train)
    card = plan.card.model_copy(
        update={
            "network": bundled.network,
            "strides": spec.strides,
            "size": framing.size,
            "tiling": framing.tiling,
            "trained_on": tuple(sorted({*bundled.trained_on, *plan.card.trained_on})),
            "credits": bundled.credits,
            "data": plan.card.data | ({"scored_by": "left-to-teacher"} if folds else {}),
        }
    )
    teachers = len(set(plan.folds) - {None}) or _TEACHERS
    teacher = plan.model_copy(update={"spec": plan.spec.but(members=teachers), "notes": ()})
    asked = plan.request.model_dump(include={"lr", "batch"}, exclude_none=True)
    return plan.model_copy(
        update={
            "spec": spec,
            "recipe": STUDENT_RECIPE.but(**asked),
            "card": card,
            "start_from": BUNDLED_START,
            "folds": folds,
            "notes": (Message("training.chose-student"), *notes_on(card, framing.crop, dataset)),
            "teaching": Teaching(teacher=teacher, crop=framing.side),
        }
    )


def _framing(teacher: Plan, train: Sequence[Sample]) -> Framing:
    size, scale = teacher.request.size, teacher.request.scale
    if teacher.card.tiling:
        framing = choose_framing(train, size, True, scale, large_tiles=True)
    else:
        longest = np.median([max(sample.width, sample.height) for sample in train])
        wanted = float(min(longest, _OBJECT_SIZE / np.median(object_shares(train))))
        framing = Framing(size or whole_strides(np.clip(wanted, *_SIZES)), None)
    lengths = [sides(sample.boxes).max(axis=1) * framing.scale_for(sample) for sample in train]
    crop = whole_strides(np.clip(1.4 * np.percentile(np.concatenate(lengths), 90), *_CROPS))
    if framing.tiling:
        return replace(framing, size=size or crop, crop=size or crop)
    return replace(framing, crop=min(crop, framing.size))


def left_to_teacher(plan: Plan, train: Sequence[Sample]) -> list[Sample]:
    """The labelled photos that score the student: as many folds as make a fair score."""
    scored: list[Sample] = []
    for fold in sorted({fold for fold in plan.folds if fold is not None}):
        if sum(len(sample.boxes) for sample in scored) < _SCORED_BOXES:
            pairs = zip(train, plan.folds, strict=True)
            scored += [sample for sample, own in pairs if own == fold and not sample.model_labelled]
    return scored
