import re

from tests.web.browsing import expect, fits_a_phone
from tests.web.rig import MARKUP, bunch, until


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
    expect(page.locator("#failures li")).to_have_text([re.compile(r"6 stems\s*Limit 6")])
    until(lambda: page.locator("#failures img").evaluate("picture => picture.naturalWidth"))
    expect(page.locator(".chart .striped")).to_have_count(1)
    bunches = served.json("/api/runs/1/events", kind="bunch")
    assert [(b["limit"], b["verdict"]) for b in bunches] == [(8, "qualified"), (6, "unqualified")]

    camera.unplug()
    expect(verdict).to_have_text("Camera lost")
    expect(page.locator("canvas")).to_be_hidden()
    assert served.json("/api/health") == {"status": "degraded"}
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

    page.get_by_role("link", name="模型").click()
    expect(page.locator(".model dd").first).to_have_text(f"{MARKUP}, healthy")
    expect(page.locator(".model td").nth(1)).to_have_text("87.5%")
