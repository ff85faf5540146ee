import csv
import json
from itertools import pairwise

import numpy as np
import pytest
import rasterio
import shapely
from pyproj import Transformer

from leafscope.core.errors import LeafscopeError
from leafscope.geo.boundaries import Plot
from leafscope.survey.plan.flight_files import write_flight_files
from leafscope.survey.plan.missions import plan_flight
from leafscope.survey.settings import FlightSettings

# Places are metres from a point on the central meridian of UTM zone 21 south.
UTM, CORNER = 32721, np.array([500_000, 7_020_000])
TO_UTM = Transformer.from_crs(4326, UTM, always_xy=True)
RECTANGLE = shapely.box(0, 0, 48, 21)
LITCHI_HEADER = [
    *("latitude", "longitude", "altitude(m)", "heading(deg)", "curvesize(m)", "rotationdir"),
    *("gimbalmode", "gimbalpitchangle"),
    *(f"action{part}{number}" for number in range(1, 16) for part in ("type", "param")),
    *("altitudemode", "speed(m/s)", "poi_latitude", "poi_longitude", "poi_altitude(m)"),
    *("poi_altitudemode", "photo_timeinterval", "photo_distinterval"),
]


def in_degrees(places):
    return np.column_stack(TO_UTM.transform(*(places + CORNER).T, direction="INVERSE"))


TAKE_OFF = tuple(in_degrees(np.array([[-8, -8]]))[0, ::-1])


def planned(shape=RECTANGLE, elevation=None, take_off=TAKE_OFF, **settings):
    plot = Plot("plot", shapely.transform(shape, in_degrees))
    return plan_flight([plot], FlightSettings(0.9, **settings), elevation, take_off)


def flown(plan, folder):
    """Each mission as a pilot's app would read it: east, north, altitude, and a photo or not."""
    missions = []
    for file in sorted(write_flight_files(folder, plan).glob("litchi-*.csv")):
        rows = list(csv.DictReader(file.read_text(encoding="ascii").splitlines()))
        assert list(rows[0]) == LITCHI_HEADER
        table = np.array([list(row.values()) for row in rows], float)
        places = np.column_stack(TO_UTM.transform(table[:, 1], table[:, 0])) - CORNER
        missions.append(np.column_stack([places, table[:, 2], (table[:, 8:38:2] == 1).any(axis=1)]))
        assert 2 <= len(rows) <= 99
        assert np.linalg.norm(np.diff(missions[-1][:, :3], axis=0), axis=1).min() >= 0.6
    return missions


def traced(missions):
    legs = (leg for mission in missions for leg in pairwise(mission[:, :3]))
    return np.vstack([np.linspace(start, end, 200) for start, end in legs])


def photos_of(missions):
    points = np.vstack(missions)
    return points[points[:, 3] == 1, :3]


@pytest.fixture
def geotiff(tmp_path):
    def write(ground, cell=0.25, west=-20, unit=None, **options):
        side = round(90 / cell)
        steps = (np.arange(side) + 0.5) * cell
        grid = rasterio.Affine(cell, 0, CORNER[0] + west, 0, -cell, CORNER[1] + 70)
        profile = {"count": 1, "dtype": "float32", "crs": UTM, "transform": grid} | options
        with rasterio.open(tmp_path / "ground.tif", "w", "GTiff", side, side, **profile) as file:
            file.write(ground(*np.meshgrid(west + steps, 70 - steps)), 1)
            file.set_band_unit(1, unit or "")
        return tmp_path / "ground.tif"

    return write


def test_a_z_over_flat_ground(tmp_path):
    plan = planned(take_off=None)
    missions = flown(plan, tmp_path)
    photos = photos_of(missions)
    assert (len(photos), len(missions), plan.direction, plan.batteries) == (112, 2, 90, 1)
    assert set(photos[:, 2]) == {2.4}
    rows = photos.reshape(7, 16, 3)
    assert np.abs(np.diff(rows[:, 0, 1])) == pytest.approx(3, abs=0.01)
    assert np.diff(rows[::2, :, 0]) == pytest.approx(3, abs=0.01)
    assert np.diff(rows[1::2, :, 0]) == pytest.approx(-3, abs=0.01)
    summary = plan.as_json()
    expected = summary["metres"] / 2 + 2 * summary["waypoints"]
    assert summary["minutes"] * 60 == pytest.approx(expected, abs=4)


@pytest.mark.parametrize("direction", [0, 30, 135])
def test_rows_follow_the_direction_and_stay_inside(tmp_path, direction):
    photos = photos_of(flown(planned(direction=direction, spacing=5), tmp_path))
    assert shapely.contains_xy(RECTANGLE, *photos[:, :2].T).all()
    bearings = np.degrees(np.arctan2(*np.diff(photos[:, :2], axis=0).T)).round() % 180
    assert np.mean(bearings == direction) > 0.7


def test_missions_fit_the_battery(tmp_path):
    plan = planned(battery_minutes=3)
    assert max(mission.seconds for mission in plan.missions) <= 180
    assert plan.batteries >= plan.as_json()["minutes"] / 3 > 2
    assert len(photos_of(flown(plan, tmp_path))) == 112


def test_it_climbs_wherever_it_leaves_the_boundary(tmp_path):
    notched = RECTANGLE - shapely.box(15, 6, 30, 30) - shapely.box(37, 7, 44, 14)
    path = traced(flown(planned(notched), tmp_path))
    outside = ~shapely.contains_xy(notched.buffer(0.1), *path[:, :2].T)
    assert path[outside, 2].min() == pytest.approx(10.9)


GROUNDS = {
    "slope": lambda x, y: 800 + 0.3 * x - 0.2 * y,
    "ridge between photos": lambda x, y: 800 + 3 * np.exp(-((x - 24) ** 2)),
    "terraces": lambda x, y: 800 + 2 * (np.tanh(2 * (x - 12)) + np.tanh(2 * (x - 31.2))),
    "hill on the way there": lambda x, y: 800 + 25 * np.exp(-((x + 3) ** 2 + (y + 3) ** 2) / 6),
}


@pytest.mark.parametrize("name", GROUNDS)
def test_every_leg_clears_the_canopy(geotiff, tmp_path, name):
    ground = GROUNDS[name]
    plan = planned(elevation=geotiff(ground))
    missions = flown(plan, tmp_path)
    path, photos = traced(missions), photos_of(missions)

    def clearance(points):
        return points[:, 2] + ground(-8, -8) - ground(*points[:, :2].T) - 0.9

    assert len(photos) == 112
    assert clearance(photos) == pytest.approx(1.5, abs=0.1)
    assert clearance(path).min() >= 1.25
    assert plan.least_clearance == pytest.approx(clearance(path).min(), abs=0.1)


def test_heights_in_feet_and_drift_on_a_slope(geotiff):
    plan = planned(elevation=geotiff(lambda x, y: (100 + 0.5 * y) / 0.3048, cell=2, unit="ft"))
    assert plan.take_off_height == pytest.approx(96, abs=0.01)
    assert plan.least_clearance_adrift == pytest.approx(1.5 - 0.75, abs=0.01)


def gap(x, y):
    return np.where((abs(x - 24) < 0.4) & (y > 0), -9999, 800)


@pytest.mark.parametrize(
    ("file", "options", "cause"),
    [
        ({"ground": gap, "nodata": -9999}, {}, "no height at"),
        ({"ground": gap}, {}, "no height at"),
        ({"west": -60}, {}, "no height at"),
        ({"west": -2}, {}, "take-off point"),
        ({"west": 900}, {}, "does not cover"),
        ({"cell": 30}, {}, "cells of 30 m"),
        ({"count": 3}, {}, "it is a picture"),
        ({"crs": None}, {}, "where on Earth"),
        ({}, {"take_off": None}, "give --take-off"),
        ({}, {"take_off": TAKE_OFF[::-1]}, "latitude first"),
        ({}, {"battery_minutes": 1, "speed": 0.2}, "one battery"),
        ({}, {"shape": shapely.box(0, 0, 900, 900)}, "limit of 20,000 photos"),
        ({}, {"height": 0.2}, "--height must be"),
    ],
)
def test_an_unsafe_plan_is_refused(geotiff, file, options, cause):
    with pytest.raises(LeafscopeError, match=cause):
        planned(elevation=geotiff(**{"ground": GROUNDS["slope"]} | file), **options)


def test_all_three_formats_hold_the_same_route(tmp_path):
    plan = planned(spacing=7, pitch=60)
    write_flight_files(tmp_path, plan)
    litchi = np.loadtxt(tmp_path / "litchi-01.csv", delimiter=",", skiprows=1)
    assert set(litchi[:, 7]) == {-60}

    document = json.loads((tmp_path / "qgroundcontrol-01.plan").read_text())
    assert (document["fileType"], document["version"]) == ("Plan", 1)
    assert document["mission"]["plannedHomePosition"] == [*TAKE_OFF, 0]
    items = document["mission"]["items"]
    assert [item["doJumpId"] for item in items] == list(range(1, len(items) + 1))
    assert {len(item["params"]) for item in items} == {7}
    commands = [item["command"] for item in items]
    assert (commands[0], commands[-1], commands.count(2000)) == (22, 21, 48)
    waypoints = [item for item in items if item["command"] == 16]
    assert {item["frame"] for item in waypoints} == {3}
    assert [item["params"][4:] for item in waypoints] == litchi[:, :3].tolist()

    features = json.loads((tmp_path / "route.geojson").read_text())["features"]
    assert features[1]["geometry"]["coordinates"] == litchi[:, 1::-1].tolist()
    assert write_flight_files(tmp_path, plan) != tmp_path


def test_the_command_needs_to_know_the_ground(leafscope, tmp_path):
    boundary = tmp_path / "plot.geojson"
    boundary.write_text(shapely.to_geojson(shapely.transform(RECTANGLE, in_degrees)))
    command = "survey", "plan", boundary, "--canopy-height", 0.9, "--out", tmp_path, "--json"
    assert "--flat" in leafscope(*command, status=2).stderr
    assert json.loads(leafscope(*command, "--flat").stdout)["photos"] == 112
