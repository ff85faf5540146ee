import numpy as np

from leafscope.core.boxes import share_inside
from leafscope.simulate.walk import HEIGHT, NAMES, WIDTH, SimulatedWalk


def test_every_leaf_comes_wholly_into_view_and_the_walk_turns_back():
    walk = SimulatedWalk(30, seed=1)
    views = np.array([[x, y, x + WIDTH, y + HEIGHT] for x, y in walk.positions], float)
    assert share_inside(walk.leaves.boxes[:, None], views).max(axis=1).min() > 0.99
    assert np.diff(views[:, 0]).min() < 0


def test_a_leaf_labelled_rust_shows_rust():
    walk = SimulatedWalk(30, seed=1)
    pixels, labels = walk.frame(55).astype(int), walk.labels(55)
    is_orange = pixels[..., 0] > pixels[..., 1] + 40
    rusty = labels.boxes[labels.classes == NAMES.index("leaf_rust")].astype(int)
    assert is_orange.any()
    for left, top, right, bottom in rusty:
        is_orange[top:bottom, left:right] = False
    assert not is_orange[:, 40:-40].any()
