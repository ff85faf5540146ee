"""Tiling and merging, with stand-in networks that are never wrong."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import ndimage

from leafscope.core.boxes import area, intersect, iou
from leafscope.core.detections import Detections
from leafscope.inference.detector import Detector
from leafscope.inference.loading import LoadedModel
from leafscope.inference.merging import merge_tiles
from leafscope.inference.model_file import ModelCard, Tiling
from leafscope.inference.thorough import fuse
from leafscope.inference.tiling import plan_grid


class EchoEngine:
    name, streams = "echo", 2

    def __init__(self, batch=1, takes_any_shape=True):
        self.batch, self.takes_any_shape = batch, takes_any_shape

    def runner(self, *, alone):
        return lambda pixels: [pixels]


def find_patches(outputs, shape, confidence):
    """An object is a patch of one red value, with no green."""
    red, green = outputs[0][..., 0], outputs[0][..., 1]
    spans = filter(None, ndimage.find_objects(np.where(green == 0, red, 0)))
    boxes = [(x.start, y.start, x.stop, y.stop) for y, x in spans]
    return Detections.of(boxes, np.full(len(boxes), 0.9), np.zeros(len(boxes)), ["thing"])


def perfect_detector(tiling, **engine):
    card = ModelCard(
        names=["thing"], network="", strides=(), size=256, object_size=9, tiling=tiling
    )
    return Detector(LoadedModel(Path(), card, EchoEngine(**engine), find_patches))


def painted(boxes, width, height):
    pixels = np.zeros((height, width, 3), np.uint8)
    for number, (x1, y1, x2, y2) in enumerate(boxes, 1):
        pixels[y1:y2, x1:x2, 0] = number
    return pixels


def scattered(random, width, height, most_iou):
    """From a tenth of a tile to more than two tiles long."""
    boxes = np.empty((0, 4), int)
    for longest in [300, 300, *[120] * 10, *[40] * 120]:
        sides = random.integers(14, longest, 2)
        corner = random.integers(0, np.array([width, height]) - sides + 1)
        box = np.append(corner, corner + sides)
        if (iou(box, boxes) <= most_iou).all():
            boxes = np.vstack([boxes, box])
    return boxes


def assert_found_once(found, boxes, tolerance):
    assert len(found) == len(boxes)
    gaps = np.abs(found.boxes[:, None] - boxes).max(axis=2)
    assert gaps.min(axis=0).max() <= tolerance


@given(
    seed=st.integers(0, 10**6),
    size=st.sampled_from([128, 192, 320]),
    overlap=st.sampled_from([0.1, 0.25, 0.5]),
    batch=st.sampled_from([1, 4]),
    fitted=st.booleans(),
)
def test_every_object_is_found_once_wherever_the_seams_fall(seed, size, overlap, batch, fitted):
    random = np.random.default_rng(seed)
    width, height = random.integers(310, 700, 2).tolist()
    boxes = scattered(random, width, height, most_iou=0)
    detector = perfect_detector(
        Tiling(size=size, overlap=overlap), batch=batch, takes_any_shape=fitted
    )
    assert_found_once(detector(painted(boxes, width, height)), boxes, tolerance=0)


@pytest.mark.parametrize("shift", range(0, 96, 7))
def test_neighbours_that_touch_at_a_seam_stay_apart(shift):
    boxes = np.array([(x, y, x + 50, y + 40) for x in range(0, 300, 50) for y in range(0, 200, 40)])
    found = perfect_detector(Tiling(size=128, overlap=0.1))(painted(boxes + shift, 400, 300))
    assert_found_once(found, boxes + shift, tolerance=0)


def test_with_no_overlap_pieces_still_join():
    boxes = np.array([(100, 100, 160, 160), (20, 110, 60, 150)])
    found = perfect_detector(Tiling(size=128, overlap=0))(painted(boxes, 256, 256))
    assert_found_once(found, boxes, tolerance=0)


@given(seed=st.integers(0, 10**6))
@example(seed=3159)  # Two tiles see the same 2 px rim of an object.
def test_objects_that_overlap_are_found_once_though_tiles_disagree_a_little(seed):
    random = np.random.default_rng(seed)
    boxes = scattered(random, 900, 700, most_iou=0.1)
    grid, per_tile = plan_grid(900, 700, (320, 320), 0.2), []
    for tile in grid.tiles:
        pieces = intersect(boxes, tile)
        pieces = pieces[area(pieces) > 0] - np.tile(tile[:2], 2)
        pieces += random.uniform(-1.5, 1.5, pieces.shape)
        scores = random.uniform(0.5, 1, len(pieces))
        per_tile.append(Detections.of(pieces, scores, np.zeros(len(pieces)), ["thing"]))
    assert_found_once(merge_tiles(per_tile, grid, 0.7), boxes, tolerance=10)


@pytest.mark.parametrize(("tiling", "scale"), [(None, 1), (Tiling(size=128, overlap=0.1), 0.5)])
def test_boxes_come_back_in_the_pixels_of_the_original(tiling, scale):
    boxes = np.array([(200, 120, 600, 400)])
    found = perfect_detector(tiling)(painted(boxes, 1024, 512), scale=scale)
    assert_found_once(found, boxes, tolerance=1)


def test_the_papers_setting_gives_its_seventy_tiles_and_fitting_them_saves_pixels():
    full, fitted = (plan_grid(5472, 3648, (640, 640), 0.1, fitted=f) for f in (False, True))
    assert len(full) == len(fitted) == 70
    assert (full.shape, fitted.shape) == ((640, 640), (576, 608))
    assert (fitted.tiles[-1, 2:] >= (5472, 3648)).all()


@given(seed=st.integers(0, 10**6), confidence=st.floats(0, 0.5))
def test_doubtful_boxes_never_change_better_ones(seed, confidence):
    random = np.random.default_rng(seed)
    boxes = scattered(random, 600, 500, most_iou=0.4)
    grid, per_tile = plan_grid(600, 500, (192, 192), 0.2), []
    for tile in grid.tiles:
        pieces = intersect(boxes, tile)
        pieces = pieces[area(pieces) > 0] - np.tile(tile[:2], 2)
        pieces += random.uniform(-5, 5, pieces.shape)
        scores = random.random(len(pieces))
        per_tile.append(Detections.of(pieces, scores, np.zeros(len(pieces)), ["thing"]))
    everything = merge_tiles(per_tile, grid, 0.5, sure=0.5)
    fewer = merge_tiles([each[each.scores >= confidence] for each in per_tile], grid, 0.5, sure=0.5)
    assert fewer.as_records() == everything[everything.scores >= confidence].as_records()


@pytest.mark.parametrize("tiling", [None, Tiling(size=128, overlap=0.2)])
def test_every_view_of_a_thorough_look_lands_on_the_same_objects(tiling):
    boxes = np.array([(90, 20, 170, 50)])
    detector = perfect_detector(tiling)
    found = detector(painted(boxes, 256, 192), thorough=True)
    assert_found_once(found, boxes, tolerance=1)
    assert found.scores == pytest.approx([0.9])
    assert len(detector(painted([], 256, 192), thorough=True)) == 0


def test_a_thorough_look_counts_about_as_many_as_one_view():
    random, places = np.random.default_rng(0), np.arange(4000) * 50
    boxes = np.column_stack([places, 0 * places, places + 30, 0 * places + 30])
    logits = random.normal(-2, 1, len(places))
    views = [1 / (1 + np.exp(-logits - random.normal(0, 0.6, len(places)))) for _ in range(8)]
    fused = fuse([Detections.of(boxes, scores, 0 * places, ["bud"]) for scores in views], 0.5)
    assert len(fused) == len(places)
    assert np.sum(fused.scores > 0.3) == pytest.approx(np.sum(np.array(views) > 0.3) / 8, rel=0.05)
