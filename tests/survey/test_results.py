import random
from dataclasses import replace
from datetime import timedelta

import pytest
import shapely

from leafscope.simulate.flight import Patch, Shot, fly, grow_field
from leafscope.survey.ground.boundaries import Plot
from leafscope.survey.output.exports import photo_row, plot_row
from leafscope.survey.results import summarise
from leafscope.survey.settings import Rules, Scale
from tests.survey.scenes import EXACT, START, perfect_reading, perfect_survey, plots_of

SCALE = Scale(height=1.5)
PATCHES = (
    Patch("sparse", 0, 0, 10, 8, 20),
    Patch("dense", 12, 0, 22, 8, 90),
    Patch("good", 24, 0, 34, 8, 70),
    Patch("unflown", 36, 0, 46, 8, 70),
)
FIELD = grow_field(PATCHES, seed=3, patchiness=0.05)
PLOTS = plots_of(FIELD)
SHOTS = fly(PATCHES[:3], 3, 3)


def readings(shots=SHOTS):
    return [perfect_reading(FIELD, shot, SCALE) for shot in shots]


def summary(photos, plots=PLOTS):
    return summarise(photos, plots, SCALE, Rules(), EXACT)


def rows(result):
    return list(map(plot_row, result.plots))


@pytest.mark.parametrize(("pitch", "tolerance"), [(90, 0.02), (60, 0.05)])
def test_the_papers_flight_finds_the_density(pitch, tolerance):
    plot = Patch("plot", 0, 0, 48, 20, 50)
    field = grow_field([plot], origin=(-26.9, -55.1))
    got = perfect_survey(field, fly([plot], 6, 16, pitch=pitch)).plots[0]
    assert got.photos == 96
    assert got.estimate.density == pytest.approx(field.true_density(plot), rel=tolerance)


@pytest.mark.parametrize("pitch", [90, 60])
def test_overlapping_photos_count_each_shoot_once_and_none_beyond_the_boundary(pitch):
    plot, neighbour = Patch("plot", 0, 0, 6, 4, 30), Patch("neighbour", 6, 0, 9, 4, 300)
    field = grow_field([plot, neighbour])
    result = perfect_survey(field, fly([plot], 4, 8, pitch=pitch))
    got = next(found for found in result.plots if found.name == "plot")
    assert sum(len(photo.reading.found) for photo in result.photos) > 2 * got.count
    assert got.area == pytest.approx(24, rel=0.001)
    assert got.count == pytest.approx(field.true_density(plot) * 24, abs=1)


def test_picking_order():
    got = [(p.order, p.name, p.estimate.verdict) for p in summary(readings()).plots]
    assert got == [
        (1, "dense", "ready"),
        (2, "good", "ready"),
        (3, "sparse", "not_ready"),
        (None, "unflown", "unknown"),
    ]


def test_the_order_of_arrival_makes_no_difference():
    photos = readings(fly(PATCHES[:1], 5, 9))
    one, other = summary(photos), summary(random.Random(0).sample(photos, len(photos)))
    assert rows(one) == rows(other)
    assert list(map(photo_row, one.photos)) == list(map(photo_row, other.photos))


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"east": 11, "north": 30}, "outside every plot"),
        ({}, "earlier photos already show its ground"),
        ({"east": 4, "height": 12}, "10.5 m higher than the photos around it"),
        ({"east": 4, "taken": START - timedelta(days=3)}, "from an earlier flight"),
    ],
)
def test_a_stray_photo_is_reported_and_changes_nothing(change, reason):
    stray = replace(SHOTS[1], **{"taken": START + timedelta(minutes=9)} | change)
    extra = perfect_reading(FIELD, stray, SCALE, name="stray.jpg")
    result = summary([*readings(), extra])
    assert rows(result) == rows(summary(readings()))
    assert reason in next(photo.reason for photo in result.photos if photo.reading is extra)


def test_a_copy_is_left_out_even_without_a_position():
    photos = [replace(r, metadata=replace(r.metadata, position=None)) for r in readings()]
    copy = replace(photos[0], name=photos[0].name.replace(".", " (1)."))
    result = summary([copy, *photos], plots=[])
    assert result.plots[0].photos == len(photos)
    assert result.photos[1].reason == f"a copy of {photos[0].name}"
    assert {photo.reason for photo in summary(photos).photos} == {"it has no position"}


def test_a_hillside_is_not_a_stray_height():
    climbing = [
        replace(r, metadata=replace(r.metadata, above_take_off=0.7 * shot.east))
        for r, shot in zip(readings(), SHOTS, strict=True)
    ]
    result = summary(climbing)
    assert rows(result) == rows(summary(readings()))
    assert "holds only if" in result.notes[-1]


def test_an_estate_boundary_around_the_plots_takes_no_photo_from_them():
    estate = Plot("estate", shapely.union_all([plot.outline for plot in PLOTS]).envelope)
    result = summary(readings(), [*PLOTS, estate])
    assert {plot.name: plot.photos for plot in result.plots}["estate"] == len(SHOTS)
    assert {photo.plot for photo in result.photos} == {"sparse", "dense", "good"}


def test_photos_of_one_corner_are_said_to_be_so():
    result = summary(readings([Shot(1, 1, START), Shot(3, 1, START + timedelta(seconds=3))]))
    assert "sparse: the photos span only 6%" in result.notes[0]


def test_an_uncertain_height_widens_the_interval_by_its_square():
    got = perfect_survey(FIELD, SHOTS, rules=Rules(height_error=0.3)).plots[0].estimate
    assert got.high / got.density == pytest.approx(1.44, abs=0.02)


def test_no_photos_at_all():
    assert [plot.estimate.verdict for plot in summary([]).plots] == ["unknown"] * 4


def test_another_days_take_off_point_is_not_a_stray_height():
    before = [replace(s, height=9, taken=s.taken - timedelta(days=2)) for s in SHOTS]
    assert rows(summary(readings(before) + readings())) == rows(summary(readings()))


def test_without_a_scale_the_take_off_level_is_only_a_hint():
    result = summarise([perfect_reading(FIELD, SHOTS[0], Scale())], [], Scale(), Rules(), EXACT)
    assert "2.4 m above take-off, and at that level covers 3.1 m × 2.1 m" in result.notes[0]
    assert photo_row(result.photos[0])["area_m2"] is None
