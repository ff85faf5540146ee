import numpy as np
import pytest

from leafscope.inference.video.tracking import Tracker
from leafscope.simulate.walk import SimulatedWalk
from tests.inference.video.rigs import LeafFinder, pan, strip


def count(frames, boxes, fps=10):
    tracker, ended = Tracker(), []
    for index, (pixels, found) in enumerate(zip(frames, boxes, strict=True)):
        ended += tracker.update(pixels, np.array(found, float).reshape(-1, 4), index / fps)
    return sum(track.is_real for track in ended + tracker.end_all())


def boxes_in(frames):
    return [LeafFinder()(pixels).boxes for pixels in frames]


@pytest.mark.parametrize("fps", [2, 8])
def test_each_leaf_once_despite_misses_jitter_and_a_step_back(fps):
    walk, random = SimulatedWalk(24, seed=3, fps=fps), np.random.default_rng(0)

    def noisy(index):
        true = walk.labels(index).boxes
        kept = true[random.random(len(true)) > 0.15]
        return kept + random.normal(0, 2, kept.shape)

    assert count(walk.frames(), map(noisy, range(len(walk.positions))), fps) == 24


def test_jumps_longer_than_the_object_are_followed():
    frames = pan(strip([0] * 6, pitch=61, width=240), range(60, 520, 58), width=240)
    assert count(frames, boxes_in(frames)) == 6


def test_a_leaf_that_goes_out_of_view_and_comes_back_is_one_leaf():
    there = list(range(150, 330, 10))
    frames = pan(strip([0] * 5), there + there[::-1])
    assert count(frames, boxes_in(frames)) == 5


def test_a_flicker_is_not_an_object():
    frames = pan(strip([0]), [100] * 60)
    flickers = [[[2, 2, 20, 20]] * (index in (5, 6, 30)) for index in range(60)]
    assert count(frames, flickers) == 0


def test_an_object_that_is_taken_away_does_not_swallow_the_next():
    first, second = pan(strip([0, 0], pitch=200), [100, 300])
    frames = [first] * 5 + [np.zeros_like(first)] * 20 + [second] * 5
    assert count(frames, boxes_in(frames)) == 2
