from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from leafscope.core.detections import Detections
from leafscope.records import surveys
from leafscope.records.store import open_store

PHOTO = surveys.PhotoRecord("caf\udce9'.jpg", 10, 2**62, "digest", None, None, None, None, None)
PLOT = surveys.PlotRecord(
    "A'; --", "2026-04-06T09:00:00", None, 9, 22, 40, 35, 45, 50, "not_ready", None, None
)


@pytest.fixture
def store():
    with open_store() as opened:
        yield opened


def survey(store, settings="{}"):
    made_by = {"model": "m", "model_digest": "d", "simulated": True}
    return surveys.open_survey(store, Path("/flight"), settings, **made_by)


def test_the_same_source_and_settings_are_one_survey(store):
    assert survey(store) == survey(store) != survey(store, '{"height": 2}')


@pytest.mark.parametrize("count", [0, 300])
def test_boxes_come_back_bit_for_bit(store, count):
    rng, own = np.random.default_rng(0), survey(store)
    found = Detections.of(
        rng.random((count, 4)), rng.random(count), rng.integers(0, 2, count), "ab"
    )
    surveys.save_photo(store, own, PHOTO, found)
    assert surveys.known_digest(store, own, PHOTO.name, 10, 2**62) == "digest"
    assert surveys.known_digest(store, own, PHOTO.name, 10, 2**62 + 1) is None
    back = surveys.known_boxes(store, own, "digest", "ab")
    for part in ("boxes", "scores", "classes"):
        assert np.array_equal(getattr(back, part), getattr(found, part))
    assert surveys.known_boxes(store, survey(store, "other"), "digest", "ab") is None


def test_a_plot_has_one_result_a_day(store):
    times = "2026-04-06T09:00:00", None, "2026-04-07T09:00:00", "2026-04-06T08:59:00", None
    surveys.save_plots(store, survey(store), [replace(PLOT, flown=flown) for flown in times])
    past = surveys.past_plots(store)
    assert [plot.flown for plot in past] == list(times[2:])
    assert (past[0].name, past[0].simulated) == (PLOT.name, True)


def test_a_folder_belongs_to_the_last_survey_that_was_given_it(store, tmp_path):
    first, second = survey(store), survey(store, "other")
    surveys.set_folder(store, first, tmp_path, watched=True)
    assert surveys.watched_folder(store, first) == tmp_path
    surveys.set_folder(store, second, tmp_path, watched=False)
    assert surveys.watched_folder(store, first) is surveys.watched_folder(store, second) is None
