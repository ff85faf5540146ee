import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from shapely import box as rectangle

from leafscope.belt.rule import Rule, loosening_rate, verdict_for
from leafscope.core.boxes import iou
from leafscope.core.detections import Detections
from leafscope.datasets.loading.reading import load_dataset


def scene(stems, bunches, names=("stem", "bunch")):
    classes = [0] * len(stems) + [1] * len(bunches)
    return Detections.of([*stems, *bunches], np.ones(len(classes)), classes, names)


@pytest.mark.parametrize(
    ("stems", "rate", "verdict"),
    [
        (0, None, "undetermined"),
        (1, 800, "qualified"),
        (7, 114.29, "qualified"),
        (8, 100, "unqualified"),
        (10, 80, "unqualified"),
    ],
)
def test_rate_and_verdict(stems, rate, verdict):
    assert (loosening_rate(stems, 8), verdict_for(stems, 8)) == (rate, verdict)


def test_a_stem_goes_to_the_bunch_that_holds_most_of_it_and_then_to_the_smallest():
    bunches = [[0, 0, 100, 100], [90, 0, 200, 100], [10, 10, 40, 40]]
    stems = [[82, 0, 102, 9], [88, 0, 108, 9], [20, 20, 30, 30], [190, 0, 230, 9]]
    assert Rule().apply(scene(stems, bunches)).owners.tolist() == [0, 1, 2, -1]


def test_class_names_are_settable():
    found = scene([[1, 1, 2, 2]], [[0, 0, 9, 9]], names=("烟梗", "烟把"))
    assert Rule(stem_class="烟梗", bunch_class="烟把").apply(found).counts == [1]


corners = st.tuples(*[st.integers(0, 20)] * 2, *[st.integers(1, 9)] * 2)
some_boxes = st.lists(corners.map(lambda c: [c[0], c[1], c[0] + c[2], c[1] + c[3]]), max_size=8)


@given(some_boxes, some_boxes)
def test_every_held_stem_is_counted_exactly_once(stems, bunches):
    def is_held(stem):
        shared = (rectangle(*stem).intersection(rectangle(*bunch)).area for bunch in bunches)
        return round(max(shared, default=0) / rectangle(*stem).area, 2) >= 0.7

    assert sum(Rule().apply(scene(stems, bunches)).counts) == sum(map(is_held, stems))


def test_default_settings_count_the_stand_in_bunches(shared_data):
    dataset = load_dataset(shared_data / "stem-standin")
    found = {s.image.name: Rule().apply(s.as_detections(dataset.names)) for s in dataset.samples}
    exact = 0
    for row in csv.DictReader((dataset.root / "bunches.csv").read_text().splitlines()):
        true = np.array([row[key] for key in ("x1", "y1", "x2", "y2")], float)
        bunches = found[row["image"]]
        exact += bunches.counts[iou(true, bunches.boxes).argmax()] == int(row["stems"])
    assert exact >= 200
