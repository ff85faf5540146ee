"""Joining the tiles' boxes, so that each object is reported once."""

from collections.abc import Sequence

import numpy as np

from leafscope.core.arrays import Floats, Ints
from leafscope.core.boxes import centres, intersect, iou
from leafscope.core.detections import Detections
from leafscope.inference.spatial_hash import nearby_pairs
from leafscope.inference.suppression import suppress
from leafscope.inference.tiling import Grid

# A network places a side, or a centre, no more exactly than this many pixels.
_SLACK = 4
_SAME_OBJECT_IOU = 0.4
_OUTWARDS = np.array([-1, -1, 1, 1], np.float32)


def merge_tiles(
    per_tile: Sequence[Detections], grid: Grid, nms_iou: float, sure: float = 0
) -> Detections:
    """Take each tile's raw boxes, in the tile's own pixels, and give the photo's, best first.

    Boxes that score at least `sure` shape one another, so all of them must be given. One below it
    changes no better box. Raising the confidence then only takes boxes away.
    """
    names = per_tile[0].names
    tile = np.repeat(np.arange(len(grid)), [len(found) for found in per_tile])
    boxes = np.concatenate([found.boxes for found in per_tile]) + np.tile(grid.tiles[tile, :2], 2)
    found = Detections(
        intersect(boxes, grid.tiles[tile]),
        np.concatenate([found.scores for found in per_tile]),
        np.concatenate([found.classes for found in per_tile]),
        names,
    )
    rows = suppress(found.boxes, found.scores, tile * len(names) + found.classes, nms_iou)
    if len(grid) == 1:
        return found[rows]
    found = _stitch(found[rows], tile[rows], grid, sure)
    return found[suppress(found.boxes, found.scores, found.classes, nms_iou)]


def _stitch(found: Detections, tile: Ints, grid: Grid, sure: float) -> Detections:
    """Make one box of those that several tiles give an object. `found` is best first."""
    views, reach = grid.views[tile], found.boxes
    cut_sides = np.abs(found.boxes - views) <= _SLACK
    if not grid.overlap:
        # The pieces share no pixel, so each is taken to go on a little past its seam.
        views = views + _SLACK * _OUTWARDS
        reach = np.where(cut_sides, views, found.boxes)
    links = _twins(reach, found.classes, tile, views)

    # Only the tile with the best view of a box speaks for it. Were both to, objects in an
    # overlap would have two chances of passing the confidence, and counts would rise there.
    middle, core = centres(found.boxes), grid.cores[tile] + _SLACK * _OUTWARDS
    keep = np.asarray(((middle >= core[:, :2]) & (middle <= core[:, 2:])).all(axis=1))
    is_own, is_cut = keep.tolist(), np.asarray(cut_sides.any(axis=1)).tolist()
    boxes = found.boxes.copy()
    first_doubtful = int(np.sum(found.scores >= sure))
    sure_links = [link for link in links if link[1] < first_doubtful]
    for pieces in _objects(sure_links, tile.tolist()):
        pieces.sort(key=lambda row: (not is_own[row], row))
        # Tiles may each leave an object to the other. But where all of them see only the rim of
        # one that lies beyond them, it is a further tile's.
        first, cores = pieces[0], core[pieces]
        is_theirs = is_own[first] or bool(
            ((middle[first] >= cores[:, :2].min(0)) & (middle[first] <= cores[:, 2:].max(0))).all()
        )
        keep[pieces], keep[first] = False, is_theirs
        if is_cut[first]:
            parts = found.boxes[[row for row in pieces if not is_cut[row]][:1] or pieces]
            boxes[first] = *parts[:, :2].min(axis=0), *parts[:, 2:].max(axis=0)
    doubtful_links = sorted(link[::-1] for link in links if link[1] >= first_doubtful)
    for worse, better in doubtful_links:
        if keep[better]:
            keep[worse] = False
        elif is_cut[worse]:
            parts = boxes[[worse, better]]
            boxes[worse] = *parts[:, :2].min(axis=0), *parts[:, 2:].max(axis=0)
    return Detections(boxes, found.scores, found.classes, found.names)[keep]


def _twins(boxes: Floats, classes: Ints, tile: Ints, views: Floats) -> list[list[int]]:
    """Pairs of rows, the lesser first, from two tiles that show one object. Closest first."""
    pairs = np.column_stack(nearby_pairs(boxes, classes))
    pairs = pairs[tile[pairs[:, 0]] != tile[pairs[:, 1]]]
    first, second = pairs.T
    # Two tiles' boxes of one object agree on the strip that both tiles see; neighbours do not.
    strip = intersect(views[first], views[second])
    agreement = iou(intersect(boxes[first], strip), intersect(boxes[second], strip))
    surest = np.argsort(-agreement, kind="stable")[: np.sum(agreement > _SAME_OBJECT_IOU)]
    twins: list[list[int]] = pairs[surest].tolist()
    return twins


def _objects(links: list[list[int]], tile: list[int]) -> list[list[int]]:
    """Follow the links in order, but never join two boxes that one tile told apart."""
    groups: dict[int, frozenset[int]] = {}
    for a, b in links:
        joined = groups.get(a, frozenset([a])) | groups.get(b, frozenset([b]))
        if len({tile[row] for row in joined}) == len(joined):
            groups.update(dict.fromkeys(joined, joined))
    return [list(group) for group in set(groups.values())]
