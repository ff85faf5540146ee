"""What the forms of several tabs do alike, in Chromium."""

import pytest

from tests.web.browsing import expect, photo
from tests.web.rig import scene, until
from tests.web.teach.making import new_project


@pytest.mark.parametrize("address", ["/photos", "/survey", "/scout", "/teach/1"])
def test_a_zip_file_is_not_sent_and_the_page_says_to_unpack_it(page, served, address):
    new_project(served, {"a.png": scene(1)})
    sent = []
    page.on("request", lambda request: sent.append(request.url))
    page.goto(address)
    archive = {"name": "photos.zip", "mimeType": "application/zip", "buffer": b"PK"}
    page.set_input_files("#files", [archive, photo("b.png", scene(2))])
    if address == "/teach/1":
        until(lambda: page.wait_for_timeout(20) or sent.count(f"{served.address}{address}") == 2)
    expect(page.locator("#passed-over b")).to_have_text("1 × ZIP")
    expect(page.get_by_text("Unpack the archive first")).to_be_visible()
    assert not any("photos.zip" in url for url in sent)


@pytest.mark.parametrize("address", ["/survey", "/scout"])
def test_the_chosen_files_cannot_be_cleared_while_they_are_sent(page, address):
    page.route("**/files?*", lambda route: None)
    page.goto(address)
    page.set_input_files("#files", [photo("a.png", scene(1)), photo("b.png", scene(2))])
    page.locator("#start").click()
    expect(page.locator("#clear")).to_be_disabled()
    page.get_by_role("button", name="Cancel").click()
    page.locator("#clear").click()
    expect(page.locator("#chosen")).to_be_hidden()


def test_a_second_press_before_the_answer_does_nothing(page, served):
    page.goto("/teach")
    page.get_by_label("Project name").fill("Rust")
    page.locator("#new-project").evaluate("form => { form.requestSubmit(); form.requestSubmit(); }")
    page.wait_for_url("**/teach/1")
    assert len(served.json("/api/teach/projects")) == 1
