"""The four flows in real Chromium. Files, plots, classes and cameras all have markup for names."""

import csv
import io
import re
import shutil
import zipfile

import pytest

from tests.web.rig import HEIGHT, MARKUP, PHOTO_AREA, bunch, png, scene, until, write_flight

expect = pytest.importorskip("playwright.sync_api").expect

COLOUR_AT = """(canvas, [x, y]) => [...canvas.getContext("2d")
    .getImageData(canvas.width * x, canvas.height * y, 1, 1).data]"""


def photo(name, pixels):
    return {"name": name, "mimeType": "image/png", "buffer": png(pixels)}


def is_red(canvas, x, y):
    red, green, _, _ = canvas.evaluate(COLOUR_AT, [x, y])
    return red > 200 and green < 30


def fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 740})
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_trying_photos(page):
    page.goto("/photos")
    expect(page.get_by_text("No result yet")).to_be_visible()
    page.set_input_files("#files", [photo(f"{MARKUP}.png", scene(5, 3)), photo("b.png", scene(2))])
    expect(page.locator("#photo-list b")).to_have_text(["5", "2"])
    expect(page.locator("#photo-name")).to_have_text(f"{MARKUP}.png")
    expect(page.locator("#counts li")).to_have_text([f"5{MARKUP}", "0healthy"])

    canvas = page.locator("canvas[aria-busy=false]")
    canvas.focus()
    assert not is_red(canvas, 0.1, 0.3)
    for key in ["+"] * 6 + ["ArrowUp"] * 14 + ["ArrowLeft"] * 16:
        page.keyboard.press(key)
    expect(page.locator(".zoom output")).to_have_text("800%")
    until(lambda: is_red(canvas, 0.1, 0.3))
    canvas.hover()
    page.mouse.wheel(0, 2000)
    until(lambda: not is_red(canvas, 0.1, 0.3))

    page.get_by_label("Confidence").press("Home")
    expect(page.locator("#photo-list b")).to_have_text(["8", "2"])
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the results").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        counts = list(csv.reader(io.StringIO(archive.read("counts.csv").decode("utf-8-sig"))))
        assert "annotated/b.png.jpg" in archive.namelist()
    assert counts[1:] == [[f"{MARKUP}.png", "8", "0"], ["b.png", "2", "0"]]

    page.select_option("[name=model]", "stems")
    expect(page.locator("#counts li")).to_have_text(["5stem", "0bunch"])
    assert fits_a_phone(page)


def test_a_dropped_file_that_is_no_photo_is_explained(page):
    page.goto("/photos")
    page.evaluate("""() => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File(["words"], "notes.jpg"));
        document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
    }""")
    expect(page.locator("#failure")).to_contain_text("notes.jpg: not a readable JPEG")
    assert "400" in page.errors.pop()


def test_a_survey_of_uploaded_photos(page, tmp_path):
    photos, plots = write_flight(tmp_path / "card", {"Low": 5, MARKUP: 40})
    photos[-1] = photos[-1].rename(photos[-1].with_name(f"{MARKUP}.JPG"))
    page.goto("/survey")
    page.set_input_files("#files", photos)
    page.set_input_files("#boundaries", plots)
    page.get_by_text("More settings").click()
    page.get_by_label("The photos were resized").check()
    page.get_by_label("Height above the canopy").fill(str(HEIGHT))
    page.keyboard.press("Enter")

    expect(page.locator(".headline")).to_have_text(f"Pick {MARKUP} first.")
    expect(page.locator(".order p")).to_have_text([f"{MARKUP}Ready", "LowNot ready"])
    densities = [float(text) for text in page.locator(".order small b").all_inner_texts()]
    assert densities == pytest.approx([40 / PHOTO_AREA, 5 / PHOTO_AREA], rel=0.01)
    expect(page.locator(".map .photo")).to_have_count(8)
    expect(page.locator(".gallery b")).to_have_count(8)
    assert fits_a_phone(page)
    page.get_by_role("link", name=f"{MARKUP}.JPG").first.click()
    expect(page.locator("h1")).to_have_text(f"{MARKUP}.JPG")
    expect(page.locator("canvas[aria-busy=false]")).to_be_visible()
    page.goto("/survey/history")
    expect(page.locator("main h2")).to_have_text([MARKUP, "Low"])


def test_photos_appear_as_they_land_in_a_watched_folder(page, options, tmp_path):
    photos, _ = write_flight(tmp_path / "card", {"A": 7, "B": 11}, per_plot=2)
    page.goto("/survey")
    page.get_by_label("Watch a folder").check()
    page.select_option("[name=folder]", label="allowed")
    page.get_by_role("button", name="Start the survey").click()
    expect(page.get_by_text("No photo has been counted yet")).to_be_visible()
    stop = page.get_by_role("button", name="Stop watching")
    stop.focus()
    shutil.copy(photos[0], options.folders[0])
    expect(page.locator(".gallery b")).to_have_text(["7 shoots"])
    shutil.copy(photos[-1], options.folders[0])
    expect(page.locator(".gallery b")).to_have_text(["11 shoots", "7 shoots"])
    expect(stop).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("#running")).to_have_count(0)
    expect(page.locator(".headline")).to_have_text("There is no density, and so no verdict.")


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
