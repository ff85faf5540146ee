"""Whether a frozen network gets a student, and how the student sees the photos."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from leafscope.core.boxes import sides
from leafscope.core.messages import Message
from leafscope.datasets.dataset import Dataset, Sample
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


def with_student(plan: Plan, dataset: Dataset, unlabelled: Sequence[Path]) -> Plan:
    """The plan of a student in place of a slow frozen network that the user did not ask for."""
    is_quick = plan.card.size == QUICK_SIZE and not plan.card.tiling
    if not plan.spec.is_frozen or is_quick or plan.request.network or plan.start_from:
        return plan
    if not has_views(unlabelled, plan.framing, _LEAST_VIEWS):
        advice = Message("training.slow-without-unlabelled", count=_LEAST_VIEWS)
        return plan.model_copy(update={"notes": (*plan.notes, advice)})
    train, (spec, bundled) = dataset.splits["train"], read_description(BUNDLED_START)
    if {*bundled.trained_on} & {*plan.card.trained_on}:
        return plan  # The student would be scored on photos that it knows.
    framing = _framing(plan, train)
    card = plan.card.model_copy(
        update={
            "network": bundled.network,
            "strides": spec.strides,
            "size": framing.size,
            "tiling": framing.tiling,
            "trained_on": tuple(sorted({*bundled.trained_on, *plan.card.trained_on})),
            "credits": bundled.credits,
        }
    )
    asked = plan.request.model_dump(include={"lr", "batch"}, exclude_none=True)
    return plan.model_copy(
        update={
            "spec": spec,
            "recipe": STUDENT_RECIPE.but(**asked),
            "card": card,
            "start_from": BUNDLED_START,
            "notes": (Message("training.chose-student"), *notes_on(card, framing.crop, dataset)),
            "teaching": Teaching(teacher=plan, crop=framing.side),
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
