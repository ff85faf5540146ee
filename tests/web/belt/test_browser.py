import re
import time
from dataclasses import replace
from datetime import datetime, timedelta

import pytest

from leafscope.belt.settings import LineSettings
from leafscope.web.belt.line import BeltOptions
from tests.web.browsing import expect, fits_a_phone
from tests.web.rig import MARKUP, HandCamera, bunch, scene, until


def test_the_belt(page, options, served):
    camera, verdict = options.belt.source, page.locator("#board strong")
    page.goto("/")
    camera.show(bunch(6))
    expect(verdict).to_have_text("Qualified")
    expect(page.locator("canvas[data-frame]")).to_be_visible()

    page.get_by_label("Unqualified from this many stems").fill("6")
    page.keyboard.press("Enter")
    expect(page.locator("#limit-now")).to_have_text("Limit now: 6")
    camera.show(bunch(6))
    expect(verdict).to_have_text("Unqualified")
    expect(page.locator("#failed-bunches li")).to_have_text([re.compile(r"6 stems\s*Limit 6")])
    until(lambda: page.locator("#failed-bunches img").evaluate("picture => picture.naturalWidth"))
    expect(page.locator(".chart .striped")).to_have_count(1)
    bunches = served.json("/api/runs/1/events", kind="bunch")
    assert [(b["limit"], b["verdict"]) for b in bunches] == [(8, "qualified"), (6, "unqualified")]

    camera.unplug()
    expect(verdict).to_have_text("Camera lost")
    expect(page.locator(".last-verdict").first).to_contain_text("Unqualified · 6 stems")
    expect(page.locator("canvas")).to_be_hidden()
    assert served.json("/api/health")["status"] == "degraded"
    page.get_by_role("link", name="中文").click()
    expect(verdict).to_have_text("相机断开")
    camera.show(bunch(2))
    expect(verdict).to_have_text("合格")
    assert fits_a_phone(page)

    page.context.set_offline(True)
    expect(page.locator("#offline")).to_be_visible()
    expect(page.locator("canvas")).to_be_hidden()
    page.context.set_offline(False)
    expect(page.locator("#offline")).to_be_hidden()
    page.errors[:] = [error for error in page.errors if "DISCONNECTED" not in error]


class TestTwoCameras:
    @pytest.fixture
    def clock(self, monkeypatch):
        """It stands an hour before a change of shift, until the test moves it on."""
        real, change = (
            time.time,
            (datetime.now() + timedelta(hours=1)).replace(second=0, microsecond=0),
        )
        clock = type("Clock", (), {"ahead": 0, "change": change})
        monkeypatch.setattr(time, "time", lambda: real() + clock.ahead)
        return clock

    @pytest.fixture
    def options(self, options, models, clock, tmp_path):
        named = {"Line 1": 8, f"二号 {MARKUP}": 4}
        belts = [
            BeltOptions(
                HandCamera(name, tmp_path), models.stems, LineSettings(name=name, limit=limit)
            )
            for name, limit in named.items()
        ]
        shifts = sorted([clock.change.time(), (clock.change + timedelta(hours=12)).time()])
        return replace(options, belt=belts, shifts=tuple(shifts))

    def test_a_shift_changes_while_both_are_judging(self, page, options, served, clock):
        first, second = (belt.source for belt in options.belt)
        page.goto("/")
        for stems in [5] + [9] * 25:
            first.show(bunch(stems))
        second.show(bunch(5))
        counts = page.locator(".belt-tiles .stat:first-child")
        expect(counts).to_have_text([re.compile(r"26\s*bunches"), re.compile(r"1\s*bunch judged")])

        clock.ahead = 3700
        first.show(bunch(5))
        second.show(scene())
        until(lambda: served.json("/api/belt/cameras")[1]["frames"] == 2)
        clock.ahead += 2
        second.show(scene())
        expect(page.locator(".board strong")).to_have_text(["Qualified", "Camera blind"])
        expect(counts).to_have_text([re.compile(r"^\s*1\s*bunch"), re.compile(r"^\s*0\s*bunches")])
        assert served.json("/api/health")["causes"] == ["belt.picture-black"]

        page.get_by_role("link", name="Line 1").click()
        served.http.put("/api/belt/limit?camera=Line 1", json={"limit": 7}).raise_for_status()
        expect(page.get_by_label("Unqualified from this many stems")).to_have_value("7")
        assert [line["limit"] for line in served.json("/api/belt/cameras")] == [7, 4]
        first.show(bunch(7))
        expect(page.locator("#board strong")).to_have_text("Unqualified")
        assert fits_a_phone(page)
        page.evaluate("document.documentElement.style.fontSize = '200%'")
        lines_and_fit = """word => { const range = new Range(); range.selectNodeContents(word);
            return [range.getClientRects().length,
                word.offsetWidth <= word.parentNode.clientWidth];
        }"""
        assert page.locator("#board strong").evaluate(lines_and_fit) == [1, True]

        page.get_by_role("link", name="Shift before").click()
        expect(page.locator("#failed-bunches img")).to_have_count(24)
        page.get_by_role("link", name="Older bunches").click()
        expect(page.locator("#failed-bunches img")).to_have_count(1)
        table = served.http.get(page.get_by_role("link", name="bunches.csv").get_attribute("href"))
        assert (table.text.count("\n"), table.text.count("unqualified")) == (27, 25)
        page.get_by_role("link", name="All shifts").click()
        expect(page.locator(".shift-list tbody td:nth-child(3)")).to_have_text(["2", "26"])
        page.locator(".shift-list tbody a").last.click()
        page.get_by_role("link", name="Open the report").click()
        expect(page.locator("figure img")).to_have_count(24)
        assert served.json("/api/belt")["state"] == "watching"
