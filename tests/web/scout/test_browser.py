import re

from tests.web.browsing import expect, fits_a_phone
from tests.web.rig import MARKUP, bunch, scene


def test_a_scouting_walk(page, options):
    page.goto("/scout")
    page.get_by_role("button", name="Start a walk").click()
    options.scout.camera.show(scene(3))
    options.scout.camera.show(bunch(0))
    expect(page.locator(".classes b")).to_have_text(["3", "1"])
    expect(page.locator(".classes tbody td").first).to_have_text(MARKUP)
    expect(page.locator("canvas[data-frame='2']")).to_be_visible()
    assert fits_a_phone(page)
    page.get_by_role("button", name="End the walk").click()
    expect(page.get_by_text("The walk has ended")).to_be_visible()
    page.get_by_role("link", name=re.compile("3 of 4 diseased")).click()
    expect(page.locator(".stat b")).to_have_text(["4", "3", "75.0%"])
    page.get_by_role("link", name="Open the report").click()
    expect(page.get_by_role("heading", name=MARKUP)).to_be_visible()
