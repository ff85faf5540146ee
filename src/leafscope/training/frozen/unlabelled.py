"""Learning from photos that have no labels: the first members label them for the rest."""

import filecmp
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from leafscope.core.boxes import clip
from leafscope.core.detections import Detections
from leafscope.core.errors import UnreadableImageError
from leafscope.core.images.reading import find_images, read_image
from leafscope.core.images.resizing import resize
from leafscope.datasets.dataset import Dataset, Sample
from leafscope.inference.decoding import CellDecoder
from leafscope.inference.model_file import ModelCard
from leafscope.inference.suppression import suppress
from leafscope.networks.spec import PATCH
from leafscope.training.data.augmentation import TrainingSample, lightly_changed
from leafscope.training.data.framing import Framing
from leafscope.training.frozen.bank import Encoded, stacked
from leafscope.training.frozen.members import Member

LENIENCE = 0.8
"""A doubtful object taught as background does more harm than a doubtful box."""
_ENOUGH = 200
_LOWEST = 0.01


def other_photos(folder: Path, dataset: Dataset) -> list[Path]:
    """Less the dataset's own: its labels say more, and what is scored must stay unseen."""
    by_size = defaultdict(list)
    for sample in dataset.samples:
        by_size[sample.image.stat().st_size].append(sample.image)
    return [
        photo
        for photo in find_images([folder])
        if not any(filecmp.cmp(photo, own, shallow=False) for own in by_size[photo.stat().st_size])
    ]


def views_of(
    photo: Path, framing: Framing, count: int, random: np.random.Generator
) -> list[TrainingSample]:
    """None of a photo that cannot be read."""
    try:
        pixels = read_image(photo)
    except UnreadableImageError:
        return []
    boxes, classes = np.zeros((0, 4), np.float32), np.zeros(0, np.int64)
    scale = framing.scale_for(Sample(photo, pixels.shape[1], pixels.shape[0], boxes, classes))
    seen = TrainingSample(resize(pixels, scale), boxes, classes)
    return [lightly_changed(seen, random, framing.side) for _ in range(count)]


@torch.no_grad()
def _detect(
    members: Sequence[Member], pictures: Sequence[Encoded], card: ModelCard, confidence: float
) -> list[Detections]:
    """The boxes of the members' mean, with one class for each object."""
    height, width = (side * PATCH for side in pictures[0].features.shape[:2])
    decode, preds = CellDecoder(card), []
    for start in range(0, len(pictures), 16):
        features, _ = stacked(pictures[start : start + 16], members[0].device)
        by_member = zip(*(member(features) for member in members), strict=True)
        logits, distances = (torch.stack(each).mean(0).cpu().numpy() for each in by_member)
        for outputs in zip(logits, distances, strict=True):
            found = decode(outputs, (height, width), confidence)
            found = replace(found, boxes=clip(found.boxes, width, height))
            preds.append(
                found[suppress(found.boxes, found.scores, 0 * found.classes, card.nms_iou)]
            )
    return preds


def pseudo_labelled(
    unseen: Sequence[Encoded],
    teachers: Sequence[Member],
    labelled: Sequence[Encoded],
    card: ModelCard,
    confidence: float | None,
) -> list[Encoded]:
    """With no `confidence` from cross-validation, the one that counts `labelled` right is taken."""
    if not unseen:
        return []
    if confidence is None:
        some = labelled[:_ENOUGH]
        boxes = sum(len(picture.labels) for picture in some)
        confidence = _confidence_for(boxes, _detect(teachers, some, card, _LOWEST))
    preds = _detect(teachers, unseen, card, LENIENCE * confidence)
    return [
        Encoded(picture.features, np.column_stack([found.classes, found.boxes]))
        for picture, found in zip(unseen, preds, strict=True)
    ]


def count_alike(
    members: Sequence[Member],
    teachers: Sequence[Member],
    unseen: Sequence[Encoded],
    card: ModelCard,
    confidence: float,
) -> None:
    """Shift the ensemble's scores, so that at `confidence` it counts as a single teacher does.

    Cross-validation chose the confidence for single teachers, and students are surer than they.
    """
    some = unseen[:_ENOUGH]
    counts = [sum(map(len, _detect([teacher], some, card, confidence))) for teacher in teachers]
    own = _confidence_for(round(np.mean(counts)), _detect(members, some, card, _LOWEST))
    for member in members:
        shift_scores(member, own, confidence)


def shift_scores(network: torch.nn.Module, old: float, new: float) -> None:
    """Afterwards it finds at the `new` confidence what it found at the `old` one."""
    shift = torch.tensor([old, new]).logit().diff().item()
    for name, bias in network.named_parameters():
        if name.endswith("class_output.bias"):
            bias.data += shift


def _confidence_for(count: int, preds: Sequence[Detections]) -> float:
    scores = np.sort(np.concatenate([[_LOWEST], *(found.scores for found in preds)]))[::-1]
    return float(scores[min(count, len(scores) - 1)].clip(max=0.99))
