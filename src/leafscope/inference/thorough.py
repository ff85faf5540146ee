"""Test-time augmentation: several turns and sizes of a photo, and their boxes fused."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from leafscope.core.arrays import Pixels
from leafscope.core.boxes import iou
from leafscope.core.detections import Detections
from leafscope.inference.model_file import ModelCard
from leafscope.inference.spatial_hash import nearby_pairs
from leafscope.inference.suppression import suppress

LOWEST_SCORE = 0.01
"""Each view gives its boxes down to this, so that fusing does not depend on the confidence."""
_ENLARGED = 1.4
_SAME_OBJECT_IOU = 0.5


@dataclass(frozen=True)
class Turn:
    mirror: bool = False
    flip: bool = False
    transpose: bool = False
    growth: float = 1.0

    def of(self, pixels: Pixels) -> Pixels:
        if self.mirror or self.flip:
            axes = -1 if self.mirror and self.flip else int(self.mirror)
            pixels = np.asarray(cv2.flip(pixels, axes), np.uint8)
        return np.asarray(cv2.transpose(pixels), np.uint8) if self.transpose else pixels

    def undo(self, found: Detections, width: int, height: int) -> Detections:
        """From the turned picture's boxes to those of the original, whose size is given."""
        boxes = found.boxes[:, [1, 0, 3, 2] if self.transpose else [0, 1, 2, 3]]
        if self.mirror:
            boxes[:, [2, 0]] = width - boxes[:, [0, 2]]
        if self.flip:
            boxes[:, [3, 1]] = height - boxes[:, [1, 3]]
        return Detections(boxes, found.scores, found.classes, found.names)


def views_for(card: ModelCard, *, is_tiled: bool) -> list[Turn]:
    """The eight turns of a square. In tiles, half of them are also enlarged."""
    growth = _ENLARGED if is_tiled else 1.0
    if card.network == "ultralytics":
        # Its training mirrors pictures, and never turns them over.
        return [Turn(mirror, growth=each) for mirror in (False, True) for each in {1.0, growth}]
    turns = itertools.product((False, True), repeat=3)
    return [Turn(a, b, c, growth if a ^ b ^ c else 1.0) for a, b, c in turns]


def fuse(per_view: Sequence[Detections], nms_iou: float) -> Detections:
    """One box an object, best first.

    Its score is the root mean square of the views', where a miss counts 0. Their plain mean ranks
    as well, but passes fewer boxes at the model's confidence than a single view does.
    """
    view = np.repeat(np.arange(len(per_view)), [len(found) for found in per_view])
    boxes = np.concatenate([found.boxes for found in per_view])
    scores = np.concatenate([found.scores for found in per_view])
    classes = np.concatenate([found.classes for found in per_view])

    # Each box joins the surviving box that it overlaps most.
    leaders = suppress(boxes, scores, classes, max(_SAME_OBJECT_IOU, nms_iou))
    place = np.full(len(boxes), -1)
    place[leaders] = np.arange(len(leaders))
    pairs = np.column_stack(nearby_pairs(boxes, classes))
    pairs = np.vstack([pairs, pairs[:, ::-1]])
    member, leader = pairs[(place[pairs[:, 0]] < 0) & (place[pairs[:, 1]] >= 0)].T
    closest_last = np.argsort(iou(boxes[member], boxes[leader]), kind="stable")
    place[member[closest_last]] = place[leader[closest_last]]

    votes, sums = np.zeros((len(leaders), len(per_view))), np.zeros((len(leaders), 4))
    np.maximum.at(votes, (place, view), scores)
    np.add.at(sums, place, boxes * scores[:, None].astype(float))
    means = sums / np.bincount(place, scores, len(leaders))[:, None]
    agreed = np.sqrt(np.square(votes).mean(axis=1))
    fused = Detections.of(means, agreed, classes[leaders], per_view[0].names)
    return fused[suppress(fused.boxes, fused.scores, fused.classes, nms_iou)]
