import csv
import io
import zipfile

from tests.web.browsing import expect, fits_a_phone, is_red, photo
from tests.web.rig import MARKUP, scene, until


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
