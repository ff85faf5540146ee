import json
from datetime import date, datetime, timedelta
from pathlib import Path

import pytest
import shapely

from leafscope.records.surveys import PlotRecord, open_survey, save_plots
from leafscope.simulate.flight import Patch, fly, grow_field
from leafscope.survey.picking.history import read_history
from tests.survey.scenes import START, counted, dot_survey, write_dots


def record(store, densities, *, every=2, name="A", east=120, model="m", start=0, source="s"):
    survey = open_survey(
        store, Path(source), model, model=model, model_digest=model, simulated=False
    )
    outline = shapely.to_geojson(shapely.box(east, 30, east + 0.001, 30.001))
    for flight, density in enumerate(densities):
        flown = (START + timedelta(days=start + every * flight)).isoformat()
        bounds = density * 0.8, density * 1.25
        plot = PlotRecord(name, flown, outline, 9, 22, density, *bounds, 50, "unknown", None, None)
        save_plots(store, survey, [plot])


def test_steady_growth_gives_the_day_and_its_range(store):
    record(store, [10, 20, 30])
    forecast = read_history(store)[0].forecast
    assert forecast.growth == 5
    assert (forecast.earliest, forecast.day, forecast.latest) == (
        date(2026, 4, 12),
        date(2026, 4, 14),
        date(2026, 4, 16),
    )
    assert read_history(store, threshold=35)[0].forecast.day == date(2026, 4, 11)


def test_only_flights_since_the_picking_count(store):
    record(store, [40, 55, 70, 10, 20, 30])
    assert read_history(store)[0].forecast.day == date(2026, 4, 20)


@pytest.mark.parametrize(
    ("densities", "note"),
    [
        ([10, 20], "needs 3 flights; it has 2"),
        ([40, 55, 70, 10], "since it was picked; it has 1"),
        ([30, 29, 28], "no clear rise"),
        ([30, 40, 32], "no clear rise"),
        ([0, 0, 0], "no clear rise"),
        ([10, 10.1, 10.2], "More than 30 days"),
        ([30, 45, 60], "Above the threshold on 2026-04-10"),
    ],
)
def test_no_day_is_made_up(store, densities, note):
    record(store, densities)
    forecast = read_history(store)[0].forecast
    assert forecast.day is None
    assert note in forecast.note


def test_a_change_of_model_is_not_growth(store):
    record(store, [10, 10])
    record(store, [30], model="better", start=4)
    assert "counted in the same way" in read_history(store)[0].forecast.note


def test_a_flight_run_again_replaces_itself_and_a_namesake_elsewhere_does_not(store):
    record(store, [10, 20])
    record(store, [12], source="the same flight")
    record(store, [77], east=121, source="another estate")
    got = {h.name: [flight.density for flight in h.flights] for h in read_history(store)}
    assert got == {"A (site 1)": [12, 20], "A (site 2)": [77]}


def test_a_folder_of_several_days_gives_each_its_own_result(store, tmp_path):
    for day, density in ((6, 15), (8, 25), (10, 35)):
        field = grow_field([Patch("A", 0, 0, 6, 4, density)], patchiness=0)
        shots = fly(field.plots, 2, 2, size=(684, 456), start=datetime(2026, 4, day, 9))
        for number, shot in enumerate(shots):
            write_dots(tmp_path / f"{day}-{number}.jpg", field, shot)
    survey = counted(dot_survey(store, tmp_path, field))
    survey.record(survey.result())
    densities = [flight.density for flight in read_history(store)[0].flights]
    assert densities == pytest.approx([15, 25, 35], rel=0.2)


def test_the_command(store, leafscope, tmp_path):
    record(store, [10, 20, 30], name="=东坡$1$")
    done = leafscope("survey", "history", "--json", "--out", tmp_path)
    assert json.loads(done.stdout)["plots"][0]["ready_on"] == "2026-04-14"
    assert "'=东坡$1$" in (tmp_path / "history.csv").read_text(encoding="utf-8")
    assert (tmp_path / "history.png").read_bytes().startswith(b"\x89PNG")
