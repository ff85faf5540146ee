import cv2
import numpy as np
import pytest

from leafscope.simulate.belt import PIXELS_PER_METRE, SimulatedBelt


def test_the_picture_moves_at_the_stated_speed_and_stops_once():
    belt = SimulatedBelt(4, seed=1, stops=0)
    before, after = belt.frame(30), belt.frame(35)
    left, top, right, bottom = belt.labels(30).boxes[belt.labels(30).classes == 1][0].astype(int)
    match = cv2.matchTemplate(after, before[top:bottom, left:right], cv2.TM_CCOEFF_NORMED)
    assert (left - cv2.minMaxLoc(match)[3][0]) / PIXELS_PER_METRE == pytest.approx(0.07, abs=0.002)
    assert np.count_nonzero(np.diff(SimulatedBelt(4, seed=1).positions) == 0) == 20


def test_bunches_have_2_to_15_stems_and_the_ends_are_empty():
    belt = SimulatedBelt(200, seed=1)
    assert {bunch.stems for bunch in belt.bunches} == set(range(2, 16))
    assert len(belt.labels(0)) == len(belt.labels(len(belt.positions) - 1)) == 0
    assert np.array_equal(belt.frame(50), SimulatedBelt(200, seed=1).frame(50))
