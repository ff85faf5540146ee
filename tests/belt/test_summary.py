import csv
import time
from datetime import datetime

import pytest

from leafscope.belt.report import write_belt_report
from leafscope.belt.summary import parse_shifts
from leafscope.core.errors import LeafscopeError
from leafscope.inference.video.frames import Outage
from leafscope.records.camera_runs import CameraRequest
from leafscope.records.events import Event, iso_time, trouble_event
from leafscope.records.held_run import HeldRun
from leafscope.records.journal import Journal

pytestmark = pytest.mark.skipif(not hasattr(time, "tzset"), reason="needs to set the time zone")


@pytest.fixture(autouse=True)
def central_europe():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


def at(text):
    return datetime.fromisoformat(text).timestamp()


def bunch(when, verdict):
    body = {"time": 0, "box": [0, 0, 1, 1], "stems": 3, "limit": 8, "snapshot": None}
    return Event("bunch", body | {"verdict": verdict, "clock": iso_time(at(when))}, at(when))


def report(folder, events, **options):
    asked = CameraRequest("belt", "<b>line</b>", "live", None, None, False, folder, False)
    with HeldRun(asked) as held:
        Journal(held).save(events)
        return write_belt_report(held.store, held.run.id, folder, **options)


EVENTS = [
    ("2026-05-04 21:59", "qualified"),
    ("2026-05-04 22:00", "unqualified"),
    ("2026-05-05 01:00", "undetermined"),
    ("2026-05-05 05:40", "qualified"),
]


def test_a_night_shift_spans_midnight_and_a_gap_is_shared_out(tmp_path):
    gap = trouble_event(Outage(at("2026-05-05 05:50"), "cut", at("2026-05-05 06:05")))
    summary = report(tmp_path, [*(bunch(*event) for event in EVENTS), gap])
    rows = csv.DictReader((tmp_path / "shifts.csv").read_text("utf-8-sig").splitlines())
    assert [(r["shift"], r["bunches"], r["share_qualified"], r["gap_seconds"]) for r in rows] == [
        ("2026-05-04 14:00 to 22:00", "1", "1.0", "0"),
        ("2026-05-04 22:00 to 06:00", "3", "0.5", "600.0"),
        ("2026-05-05 06:00 to 14:00", "0", "", "300.0"),
    ]
    assert (summary.total.gaps, summary.total.gap_seconds, len(summary.hours)) == (1, 900, 5)
    assert "&lt;b&gt;line" in (tmp_path / "report.html").read_text("utf-8")


def test_since_and_other_shifts(tmp_path):
    options = {"since": at("2026-05-04 22:00"), "shifts": parse_shifts("18:00, 5:30")}
    summary = report(tmp_path, [bunch(*event) for event in EVENTS], **options)
    assert {name: shift.bunches for name, shift in summary.shifts.items()} == {
        "2026-05-04 18:00 to 05:30": 2,
        "2026-05-05 05:30 to 18:00": 1,
    }


def test_the_hour_that_autumn_repeats_is_two_hours(tmp_path):
    twice = [bunch(f"2026-10-25 02:30+0{offset}:00", "qualified") for offset in (2, 1)]
    assert list(report(tmp_path, twice).hours) == [
        "2026-10-25 02:00+02:00",
        "2026-10-25 02:00+01:00",
    ]


def test_bad_shifts_are_refused():
    with pytest.raises(LeafscopeError, match="06:00,14:00"):
        parse_shifts("6am")
