"""The editor in Chromium. A scene is 384 × 256 px, and each of its cells 32 px."""

import pytest

from tests.web.browsing import expect, fits_a_phone
from tests.web.rig import MARKUP, scene
from tests.web.teach.editing import Hand
from tests.web.teach.making import new_project, save, stored_boxes


@pytest.fixture
def hand(page, served):
    """Two cells are proposed as the first class, and a third is there for a click to take."""
    new_project(served, {"a.png": scene(2, 1)}, classes=[MARKUP, "rust"], proposer="cells")
    page.goto("/teach/1/label")
    return Hand(page)


def test_one_key_deletes_the_proposals_and_spares_what_was_drawn(hand, page, served):
    hand.drag((200, 150), (100, 100))
    page.keyboard.press("d")
    hand.wait_until_saved()
    assert stored_boxes(served, 1) == [(MARKUP, [100, 100, 200, 150])]


def test_boxes_are_drawn_taken_moved_resized_reclassed_and_deleted_by_mouse(hand, page, served):
    hand.click(80, 16)
    hand.click(16, 16, button="right")
    page.get_by_role("button", name="rust").click()
    hand.drag((200, 150), (100, 100))
    hand.click(150, 120)
    hand.drag((150, 120), (160, 140))
    hand.drag((210, 170), (250, 200))
    hand.click(48, 16)
    page.keyboard.press("2")
    hand.wait_until_saved()
    boxes = [("rust", [32, 0, 64, 32]), (MARKUP, [64, 0, 96, 32]), ("rust", [110, 120, 250, 200])]
    assert stored_boxes(served, 1) == boxes

    for key in ("Delete", "Control+z", "Control+z", "Control+y"):
        page.keyboard.press(key)
    page.mouse.move(*hand.place(300, 200))
    page.mouse.wheel(0, -300)
    hand.drag((300, 210), (340, 240))
    page.keyboard.press("Enter")
    expect(page.get_by_text("Nothing is left to label")).to_be_visible()
    hand.wait_until_saved()
    assert stored_boxes(served, 1) == [*boxes, ("rust", [300, 210, 340, 240])]
    assert served.json("/api/teach/projects/1")["boxes"] == {MARKUP: 1, "rust": 3}
    for address in ("/teach", "/teach/1", "/teach/1/label?square=1", "/models"):
        page.goto(address)
        assert fits_a_phone(page), address


def test_the_keyboard_alone_does_it_all(hand, page, served):
    for key in ["n", "x", "n", "2", "ArrowDown", "Shift+ArrowRight", "Escape", "ArrowRight"]:
        page.keyboard.press(key)
    for key in ["Shift+ArrowRight", "Space", "Shift+ArrowDown", "Shift+ArrowDown", "a", "Enter"]:
        page.keyboard.press(key)
    hand.wait_until_saved()
    nudged, taken, added = served.json("/api/teach/squares/1")["labels"]
    x1, y1, x2, y2 = nudged["box"]
    assert nudged["class"] == "rust" and x1 == 32 and y1 > 0 and x2 > 64 and y2 - y1 < 32.2
    assert taken["box"] == [64, 0, 96, 32]
    assert added["box"][1] > 32 and added["box"][2] - added["box"][0] == pytest.approx(32, abs=0.2)


def test_one_finger_draws_and_two_zoom_without_drawing(hand, page, served):
    page.set_viewport_size({"width": 390, "height": 740})
    page.reload()
    hand = Hand(page)
    hand.touch([(80, 16)])
    hand.touch([(100, 100)], [(160, 180)])
    before = hand.place(0, 0)
    hand.touch([(150, 100), (250, 100)], [(100, 100), (300, 100)])
    assert hand.place(0, 0) != before
    hand.touch([(130, 140)])
    hand.touch([(130, 140)], [(150, 120)])
    hand.wait_until_saved()
    boxes = [(MARKUP, [64, 0, 96, 32]), (MARKUP, [120, 80, 180, 160])]
    assert stored_boxes(served, 1)[2:] == boxes


def test_another_browsers_boxes_are_kept_beside_ones_own(hand, page, served):
    theirs = {"class": "rust", "box": [200, 100, 260, 160]}
    save(served, served.json("/api/teach/squares/1"), [theirs], "begun")
    hand.drag((100, 100), (150, 150))
    expect(page.locator("#alert")).to_contain_text("changed in another browser")
    hand.wait_until_saved()
    assert stored_boxes(served, 1) == [("rust", theirs["box"]), (MARKUP, [100, 100, 150, 150])]
    assert "409" in page.errors.pop()


def test_naming_a_class_that_the_project_has_chooses_that_one(page, served):
    new_project(served, {"a.png": scene(1)}, classes=["healthy", "rust", "blight"])
    page.goto("/teach/1/label")
    Hand(page)
    page.get_by_label("New class").fill("Rust")
    page.keyboard.press("Enter")
    expect(page.locator("#classes [aria-pressed=true]")).to_have_attribute("data-class", "rust")
