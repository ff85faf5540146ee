"""Joining the tiles' boxes, so that each object is reported once."""

from collections.abc import Sequence

import numpy as np

from leafscope.core.arrays import Floats, Ints, Mask
from leafscope.core.boxes import centres, intersect, iou
from leafscope.core.detections import Detections
from leafscope.inference.spatial_hash import nearby_pairs
from leafscope.inference.suppression import suppress
from leafscope.inference.tiling import Grid

# A network places a side, or a centre, no more exactly than this many pixels.
_SLACK = 4
_SAME_OBJECT_IOU = 0.4
_OUTWARDS = np.array([-1, -1, 1, 1], np.float32)


def merge_tiles(per_tile: Sequence[Detections], grid: Grid, nms_iou: float) -> Detections:
    """Take each tile's raw boxes, in the tile's own pixels, and give the photo's."""
    names = per_tile[0].names
    tile = np.repeat(np.arange(len(grid)), [len(found) for found in per_tile])
    boxes = np.concatenate([found.boxes for found in per_tile]) + np.tile(grid.tiles[tile, :2], 2)
    boxes = intersect(boxes, grid.tiles[tile])
    scores = np.concatenate([found.scores for found in per_tile])
    classes = np.concatenate([found.classes for found in per_tile])

    rows = suppress(boxes, scores, tile * len(names) + classes, nms_iou)
    # Only the tile with the best view of a box speaks for it. Were both to, objects in an
    # overlap would have two chances of passing the confidence, and counts would rise there.
    middle, core = centres(boxes[rows]), grid.cores[tile[rows]] + _SLACK * _OUTWARDS
    rows = rows[((middle >= core[:, :2]) & (middle <= core[:, 2:])).all(axis=1)]
    found = Detections(boxes[rows], scores[rows], classes[rows], names)
    if len(grid) == 1:
        return found
    found = _stitch(found, tile[rows], grid.views[tile[rows]])
    return found[suppress(found.boxes, found.scores, found.classes, nms_iou)]


def _stitch(found: Detections, tile: Ints, views: Floats) -> Detections:
    """Join the pieces of objects that seams cut. `found` is in falling order of score."""
    views = views + _SLACK * _OUTWARDS
    cut_sides = np.abs(found.boxes - views) <= 2 * _SLACK
    is_cut: Mask = np.asarray(cut_sides.any(axis=1))
    # A piece is taken to go on past its seam, so that pieces meet even with no overlap.
    reach = np.where(cut_sides, views, found.boxes)

    first, second = nearby_pairs(reach, found.classes)
    across_seam = (tile[first] != tile[second]) & (is_cut[first] | is_cut[second])
    first, second = first[across_seam], second[across_seam]
    # Two tiles' boxes of one object agree on the strip that both tiles see; neighbours do not.
    strip = intersect(views[first], views[second])
    agreement = iou(intersect(reach[first], strip), intersect(reach[second], strip))
    links = np.argsort(-agreement, kind="stable")[: np.sum(agreement > _SAME_OBJECT_IOU)]

    boxes, keep = found.boxes.copy(), np.ones(len(found), bool)
    for pieces in _objects(first[links].tolist(), second[links].tolist(), tile.tolist()):
        best = pieces[0]
        keep[pieces[1:]] = False
        whole = [row for row in pieces if not is_cut[row]]
        parts = found.boxes[whole[:1] or pieces]
        boxes[best] = *parts[:, :2].min(axis=0), *parts[:, 2:].max(axis=0)
    return Detections(boxes, found.scores, found.classes, found.names)[keep]


def _objects(first: list[int], second: list[int], tile: list[int]) -> list[list[int]]:
    """Follow links, surest first, but never join two boxes that one tile told apart."""
    groups: dict[int, frozenset[int]] = {}
    for a, b in zip(first, second, strict=True):
        joined = groups.get(a, frozenset([a])) | groups.get(b, frozenset([b]))
        if len({tile[row] for row in joined}) == len(joined):
            groups.update(dict.fromkeys(joined, joined))
    return [sorted(group) for group in set(groups.values())]
