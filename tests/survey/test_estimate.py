from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from leafscope.simulate.flight import Patch, fly, grow_field
from leafscope.survey.estimate import CountError, error_on_new_site, estimate, scale_margin
from leafscope.survey.result import UsedGround
from tests.survey.scenes import EXACT, card, perfect_survey


def ground(count, area):
    return UsedGround("", "", count, area)


def judged(counts, error=EXACT, threshold=50, height_margin=0, area=2.0):
    return estimate([ground(count, area) for count in counts], error, height_margin, threshold)


def test_density_is_weighted_by_area():
    assert estimate([ground(10, 1), ground(270, 3)], EXACT, 0, 50).density == 70


def test_equal_photos_and_an_exact_model_give_students_interval_on_a_log_scale():
    counts = np.array([80, 130, 95, 160, 110, 70])
    expected = stats.ttest_1samp(counts / 2, 0).confidence_interval()
    got = judged(counts)
    share = expected.high / got.density - 1
    assert np.log([got.density / got.low, got.high / got.density]) == pytest.approx(
        [share] * 2, rel=0.02
    )


def test_identical_counts_still_leave_counting_noise():
    assert judged([100] * 4).low == pytest.approx(50 / np.exp(1.96 / 20))


@pytest.mark.parametrize(
    ("counts", "options", "verdict", "advice"),
    [
        ([150, 160, 170], {}, "ready", None),
        ([40, 50, 60], {}, "not_ready", None),
        ([0, 0, 0], {}, "not_ready", None),
        ([0, 0], {"area": 0.01}, "unknown", "very little ground"),
        ([500], {}, "unknown", "One photo"),
        ([99, 101, 102] * 3, {}, "unknown", "Fly again"),
        ([80, 160, 120], {}, "unknown", "should settle it"),
        ([120] * 30, {"error": CountError(1, 0.5, 9)}, "unknown", "spot checks"),
        ([99, 101, 102], {"error": CountError(1, 1.5, 9)}, "unknown", "spot checks"),
        ([120] * 30, {"error": CountError(1, None, 0)}, "unknown", "unmeasured"),
        ([120] * 30, {"error": CountError(1, 0.5, 2, True)}, "unknown", "spot checks"),
        ([120] * 30, {"error": CountError(1, 9, 2, True)}, "unknown", "unmeasured"),
        ([120] * 30, {"height_margin": 0.4}, "unknown", "height"),
        ([80] * 30, {"error": CountError(1.5, 0.05, 6, True)}, "ready", None),
    ],
)
def test_verdicts_and_what_would_settle_them(counts, options, verdict, advice):
    got = judged(counts, **options)
    assert got.verdict == verdict
    assert advice in str(got.advice) if advice else got.advice is None


def test_more_photos_do_not_shrink_the_models_error():
    error = error_on_new_site(card([(100, 70), (200, 150), (50, 30), (80, 60)]))
    got = judged([100] * 5000, error)
    assert got.low < 50 * 0.7 < 50 / 0.6 < got.high


def test_the_interval_holds_when_each_site_has_its_own_bias():
    rng = np.random.default_rng(0)
    held = []
    for _ in range(300):
        biases = rng.lognormal(-0.15, 0.25, 4)
        labelled = rng.poisson(120, 9)
        counted = labelled * biases[:3].repeat(3) * rng.lognormal(0, 0.1, 9)
        error = error_on_new_site(card(zip(labelled, counted.round(), strict=True)))
        got = judged(rng.poisson(100 * biases[3], 96), error, area=1)
        held.append(got.low <= 100 <= got.high)
    assert np.mean(held) >= 0.9


def test_photos_that_resemble_their_neighbours_say_less():
    rng = np.random.default_rng(0)
    flights = [judged(rng.poisson(rng.normal(100, 20, 8).repeat(12))) for _ in range(200)]
    assert np.mean([got.low <= 50 <= got.high for got in flights]) >= 0.9


@pytest.mark.parametrize("pitch", [90, 60])
def test_the_interval_holds_the_truth_over_simulated_flights(pitch):
    plot, held = Patch("plot", 0, 0, 16, 10, 50), []
    for seed in range(40):
        field = grow_field([plot], seed, patchiness=0.25)
        got = perfect_survey(field, fly([plot], 3, 4, pitch=pitch)).plots[0]
        held.append(got.low <= field.true_density(plot) <= got.high)
    assert np.mean(held) >= 0.9


def test_finding_little_never_lowers_the_ceiling():
    error = error_on_new_site(card([(28, 24), (52, 20), (96, 42), (169, 120)]))
    sparsest, little, nothing = (judged([count] * 30, error, area=1) for count in (20, 8, 0))
    assert little.high >= sparsest.high
    assert (nothing.density, nothing.high, nothing.verdict) == (0, None, "unknown")
    assert nothing.advice.code == "checks.found-little"


@pytest.mark.parametrize(
    ("changes", "confidence", "is_measured"),
    [
        ({"scores": {"val": {}, "test": {}}}, 0.5, True),
        ({"scores": {"val": {}, "test": {}}}, 0.7, False),
        ({"scores": {"val": {}}}, 0.5, False),
    ],
)
def test_an_error_applies_only_as_it_was_measured(changes, confidence, is_measured):
    error = error_on_new_site(card().model_copy(update=changes), confidence)
    assert judged([40] * 30, error).verdict == ("not_ready" if is_measured else "unknown")


def test_the_doubts_of_height_and_focal_length_are_joined_once_for_a_flight():
    footprints = [SimpleNamespace(camera_height=2, area_margin=0.08)] * 50
    assert scale_margin(footprints, 0) == 0.08
    assert scale_margin(footprints, 0.1) == pytest.approx(np.hypot(0.08, np.log(1.05**2)))
