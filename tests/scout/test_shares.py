import numpy as np
import pytest
from scipy.stats import binomtest

from benchmarks.scout_intervals import CAREFUL, CARELESS, coverage
from leafscope.scout.verdicts.shares import share_interval

SECOND = np.array([False, True])


@pytest.mark.parametrize("sick", [0, 3, 40])
def test_with_one_leaf_a_photo_it_is_the_exact_binomial_interval(sick):
    counts = np.array([[0, 1]] * sick + [[1, 0]] * (40 - sick))
    assert share_interval(counts, SECOND, None) == pytest.approx(
        binomtest(sick, 40).proportion_ci()
    )


def test_leaves_that_come_in_groups_say_less():
    mixed, grouped = [[8, 2]] * 20, [[0, 10]] * 4 + [[10, 0]] * 16
    widths = [np.ptp(share_interval(np.array(each), SECOND, None)) for each in (mixed, grouped)]
    assert widths[1] > 1.7 * widths[0]


def test_a_model_that_calls_sick_leaves_healthy_moves_the_interval_up():
    counts, confusion = np.array([[4, 1]] * 200), np.array([[500, 0, 0], [250, 250, 0], [0, 0, 0]])
    low, high = share_interval(counts, SECOND, confusion)
    assert 0.15 < low < 0.2 and 0.4 < high < 0.5


@pytest.mark.parametrize("model", [CAREFUL, CARELESS])
@pytest.mark.parametrize(("share", "likeness"), [(0.05, 0.6), (0.4, 0.2)])
def test_the_interval_holds_the_truth(model, share, likeness):
    assert coverage(model, share, likeness, photos=30, trials=100).held >= 0.93
