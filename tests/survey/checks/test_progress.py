"""The estimator and the stopping rule, on made-up squares whose shoots are known."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.spot_checks import Photo, Plot, blind, doubled, first, is_wrong, until_told
from leafscope.survey.checks.progress import progress_of
from leafscope.survey.checks.tally import Tally
from leafscope.survey.result import PhotoResult
from tests.survey.scenes import boxes_at

SIZE = 1640, 1232


def photo(rng, shoots, recall=0.8):
    """Shoots come in clumps."""
    middles = rng.uniform(0, SIZE, (max(1, shoots // 4), 2))
    places = (rng.choice(middles, shoots) + rng.normal(0, 90, (shoots, 2))) % SIZE
    found = boxes_at(places[rng.random(shoots) < recall])
    return Photo(PhotoResult("", "", *SIZE, len(found)), found, places)


def plot_of(name, shoots, photos=16, spoil=lambda photo: photo, **changes):
    rng = np.random.default_rng([shoots, *name.encode()])
    return Plot(
        name, [spoil(photo(rng, rng.poisson(shoots), **changes)) for _ in range(photos)], 43
    )


@pytest.mark.parametrize("drawn", [1, 2, 3, 5])
def test_over_every_possible_draw_the_estimate_is_the_truth_whatever_the_model_expects(drawn):
    shoots, weights = np.array([0.0, 14, 3, 9, 1]), np.array([8.0, 0.5, 3, 1, 6])
    mean = 0
    for order in map(list, itertools.permutations(range(5), drawn)):
        left = weights.sum() - np.cumsum(weights[order]) + weights[order]
        chances = weights[order] / left
        mean += chances.prod() * Tally(5, 18, shoots[order], chances, left / weights.sum()).shoots
    assert mean == pytest.approx(shoots.sum())


@pytest.mark.parametrize("spoil", [lambda photo: photo, blind, doubled])
@pytest.mark.parametrize("shoots", [8, 90])
def test_the_interval_holds_the_truth(spoil, shoots):
    plot = plot_of("A", shoots, 6, spoil)
    for squares in (5, 20):
        bounds = [plot.answers(seed, squares).tally().interval() for seed in range(150)]
        assert np.mean([low <= plot.shoots <= high for low, high in bounds]) >= 0.93


@pytest.mark.parametrize(("ratio", "most_squares"), [(1.5, 10), (1 / 1.5, 10), (1.02, 30)])
def test_stopping_when_told_is_quick_and_seldom_wrong(ratio, most_squares):
    plot = plot_of("A", 90, 40)
    ends = [until_told([plot], plot.density / ratio, seed)[0] for seed in range(40)]
    assert np.median([end.checked.squares for end in ends]) <= most_squares
    assert np.mean([is_wrong(end, plot, plot.density / ratio) for end in ends]) <= 0.05
    assert ratio == 1.02 or np.mean([end.verdict != "unknown" for end in ends]) >= 0.9


def test_twenty_plots_cost_less_than_twenty_times_one_and_a_blind_spot_is_still_found():
    plots = [plot_of(str(at), (15, 140)[at % 2], 8, recall=0.9) for at in range(19)]
    plots.append(plot_of("blind", 140, 8, blind))
    alone = sum(until_told([plot], 50, 0)[0].checked.squares for plot in plots)
    ends = until_told(plots, 50, 0)
    assert sum(end.checked.squares for end in ends) < 0.75 * alone
    assert [end.verdict for end in ends] == ["not_ready", "ready"] * 10


def test_few_photos_that_differ_keep_a_plot_open_and_checking_still_stops():
    rng = np.random.default_rng(0)
    plot = Plot("A", [photo(rng, shoots) for shoots in (15, 60, 220)], 43)
    end = until_told([plot], 50, 0)[0]
    assert end.checked.low / end.area_m2 > 50 > end.low
    assert (end.verdict, end.advice.code) == ("unknown", "checks.more-photos")
    assert end.checked.squares <= 10


def test_a_blind_model_does_not_hide_that_photos_differ():
    rng = np.random.default_rng(0)
    plot = Plot("A", [blind(photo(rng, shoots)) for shoots in (5, 10, 300)], 43)
    end = progress_of([plot.plot], {"A": plot.answers(0, 36)}, 50)[0].plot
    assert end.checked.low == end.checked.high == plot.shoots
    assert end.low < 50


@pytest.mark.parametrize(("checked", "verdict"), [(1, "unknown"), (5, "ready")])
def test_what_checks_say_of_the_model_reaches_the_plots_not_yet_checked(checked, verdict):
    plots = [plot_of(str(at), 150, 8, recall=0.15) for at in range(checked + 1)]
    by_model = {"low": 18, "high": 32, "verdict": "not_ready"}
    answers = {plot.plot.name: first(plot.answers(0), 25) for plot in plots[:-1]}
    progress = progress_of([replace(plot.plot, **by_model) for plot in plots], answers, 50)
    assert (progress[-1].plot.verdict, progress[-1].is_done) == (verdict, False)
