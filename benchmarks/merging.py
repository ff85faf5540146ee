"""Merging takes the same time per box, from 10,000 boxes to 100,000."""

import time

import numpy as np

from leafscope.core.detections import Detections
from leafscope.inference.merging import merge_tiles
from leafscope.inference.tiling import plan_grid

OBJECTS_PER_TILE, BOXES_PER_OBJECT = 25, 8


def tile_of_boxes(random):
    corners = np.repeat(random.uniform(0, 600, (OBJECTS_PER_TILE, 2)), BOXES_PER_OBJECT, axis=0)
    boxes = np.hstack([corners, corners + 40]) + random.normal(0, 2, (len(corners), 4))
    return Detections.of(boxes, random.random(len(boxes)), np.zeros(len(boxes)), ["shoot"])


for columns in (5, 10, 25, 50):
    grid = plan_grid(576 * columns + 64, 576 * 10 + 64, (640, 640), 0.1)
    per_tile = [tile_of_boxes(np.random.default_rng(tile)) for tile in range(len(grid))]
    seconds = []
    for _ in range(5):
        began = time.process_time()
        merge_tiles(per_tile, grid, 0.5)
        seconds.append(time.process_time() - began)
    count = sum(map(len, per_tile))
    print(
        f"{count:7,} boxes: {min(seconds) * 1e3:4.0f} ms, {min(seconds) / count * 1e6:.1f} µs each"
    )
