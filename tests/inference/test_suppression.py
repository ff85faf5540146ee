import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools import mask

from leafscope.inference.suppression import suppress


def brute_force(boxes, scores, groups, limit):
    sized = np.column_stack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])
    overlaps = mask.iou(sized, sized, [0] * len(boxes))
    kept = []
    for row in sorted(range(len(boxes)), key=lambda row: -scores[row]):
        if not np.any((overlaps[row, kept] > limit) & (groups[kept] == groups[row])):
            kept.append(row)
    return kept


def random_boxes(seed, count, field, spread):
    random = np.random.default_rng(seed)
    corners = random.uniform(-field, field, (count, 2))
    sides = 30 * np.exp(random.normal(0, spread, (count, 2)))
    # Scores are rounded so that some tie.
    return (
        np.hstack([corners, corners + sides]),
        random.random(count).round(2),
        random.integers(3, size=count),
    )


@given(
    seed=st.integers(0, 10**6),
    count=st.integers(0, 400),
    field=st.sampled_from([5, 60, 600]),
    spread=st.sampled_from([0.05, 0.4, 1.5]),
    limit=st.sampled_from([0, 0.3, 0.5, 0.7]),
)
def test_hashed_suppression_equals_brute_force(seed, count, field, spread, limit):
    boxes, scores, groups = random_boxes(seed, count, field, spread)
    assert suppress(boxes, scores, groups, limit).tolist() == brute_force(
        boxes, scores, groups, limit
    )


@pytest.mark.parametrize("field", [30, 500])
def test_it_still_does_over_several_rounds(field):
    boxes, scores, groups = random_boxes(1, 4000, field, 0.4)
    assert suppress(boxes, scores, groups, 0.5).tolist() == brute_force(boxes, scores, groups, 0.5)


def test_there_is_no_cap_on_boxes():
    corners = np.mgrid[:300, :300].reshape(2, -1).T * 10.0
    boxes = np.hstack([corners, corners + 12])
    assert len(suppress(boxes, np.ones(len(boxes)), np.zeros(len(boxes), int), 0.5)) == 90_000
