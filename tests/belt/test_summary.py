import csv
import random
import time
from collections import Counter
from datetime import datetime

import pytest

from leafscope.belt.shifts.report import BeltReport
from leafscope.belt.shifts.summary import summarise
from leafscope.belt.shifts.timetable import parse_shifts, shift_around
from leafscope.core.errors import LeafscopeError
from leafscope.core.messages import Message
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
        made = BeltReport(held.store, held.run.id, **options)
        made.write(folder)
        return made.summary


EVENTS = [
    ("2026-05-04 21:59", "qualified"),
    ("2026-05-04 22:00", "unqualified"),
    ("2026-05-05 01:00", "undetermined"),
    ("2026-05-05 05:40", "qualified"),
]


def test_a_night_shift_spans_midnight_and_a_gap_is_shared_out(tmp_path):
    gap = trouble_event(
        Outage(at("2026-05-05 05:50"), Message("video.no-frames"), at("2026-05-05 06:05"))
    )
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
    options = {"since": at("2026-05-04 22:00"), "shifts": parse_shifts("18：00，5:30")}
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


def test_totals_from_the_quarter_hours_equal_a_count_of_the_events(tmp_path):
    chance, first = random.Random(0), at("2026-03-28 00:00")
    verdicts = ["qualified", "unqualified", "undetermined"]
    made = [(first + chance.randrange(3 * 86400), chance.choice(verdicts)) for _ in range(900)]
    shifts = parse_shifts("02:30,06:07,18:00")
    asked = CameraRequest("belt", "line", "live", None, None, False, tmp_path, False)
    with HeldRun(asked) as held:
        Journal(held).save([bunch(iso_time(clock), verdict) for clock, verdict in made])
        for _ in range(20):
            since, until = sorted(chance.sample(made, 2))
            summary = summarise(held.store, held.run.id, shifts, since[0], until[0])
            counted = Counter(
                (shift_around(clock, shifts).name, verdict)
                for clock, verdict in made
                if since[0] <= clock < until[0]
            )
            totals = summary.shifts.items()
            assert (
                +Counter({(k, v): n for k, p in totals for v, n in p.verdicts.items()}) == counted
            )
            assert sum(hour.bunches for hour in summary.hours.values()) == counted.total()


def test_a_shifts_report_pages_every_failure_in_both_languages(tmp_path):
    failures = [bunch(f"2026-05-04 07:{minute:02}", "unqualified") for minute in range(50)]
    span = {"since": at("2026-05-04 06:00"), "until": at("2026-05-04 14:00")}
    report(tmp_path, [*failures, bunch("2026-05-04 14:00", "unqualified")], **span)
    pages = [(tmp_path / f"report{n}.zh.html").read_text("utf-8") for n in ("", "-2", "-3")]
    assert [page.count("<figure>") for page in pages] == [24, 24, 2]
    assert "传送带报告" in pages[0] and 'href="report-2.zh.html"' in pages[0]
