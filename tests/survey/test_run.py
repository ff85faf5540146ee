import csv
import json
import os
import shutil
from dataclasses import replace

import pytest
import shapely

from leafscope.survey.output.exports import as_json
from leafscope.survey.output.report import claim_folder, write_outputs
from leafscope.survey.run import Source
from leafscope.survey.settings import Scale
from tests.survey.scenes import DOTS, counted, dot_survey


@pytest.fixture
def photos(dotted_flight, tmp_path):
    return shutil.copytree(dotted_flight[0], tmp_path / "photos")


def test_from_files_to_verdicts(store, dotted_flight):
    folder, field = dotted_flight
    survey = counted(dot_survey(store, folder, field))
    result = as_json(survey, survey.result())
    assert [(p["name"], p["verdict"]) for p in result["plots"]] == [
        ("<b>东坡</b>", "ready"),
        ("=1+1", "not_ready"),
    ]
    for plot, patch in zip(result["plots"], field.plots[::-1], strict=True):
        assert plot["low"] < field.true_density(patch) < plot["high"]
    first = result["photos"][0]
    assert (first["width_m"], first["height_m"]) == (1.93, 1.287)
    assert first["density"] == pytest.approx(first["count"] / first["area_m2"], rel=1e-3)
    assert (first["latitude"], first["longitude"]) == pytest.approx(
        field.position(4 / 3, 1.5), abs=1e-7
    )
    assert survey.detector.scales[0] == pytest.approx(43 / (0.1 * 684 / 1.93), rel=1e-3)


def test_without_a_scale_there_are_counts_alone(store, dotted_flight):
    survey = counted(dot_survey(store, *dotted_flight, scale=Scale()))
    result = as_json(survey, survey.result())
    assert all(p["count"] and p["density"] is p["area_m2"] is None for p in result["photos"])
    assert all(p["verdict"] == "unknown" and "--height" in p["advice"] for p in result["plots"])


def test_a_photo_is_counted_again_only_if_it_or_the_scale_changed(store, photos):
    first = counted(dot_survey(store, photos))
    shutil.copy(photos / "DJI_0001.JPG", photos / "copy.jpg")
    os.utime(photos / "DJI_0002.JPG", (0, 0))
    again = counted(dot_survey(store, photos))
    assert not again.detector.scales
    assert again.result().plots[0].estimate == first.result().plots[0].estimate

    edited = (photos / "DJI_0012.JPG").read_bytes().replace(b"Simulated", b"Different")
    (photos / "DJI_0003.JPG").write_bytes(edited)
    assert len(counted(dot_survey(store, photos)).detector.scales) == 1
    assert (
        len(counted(dot_survey(store, photos, scale=replace(DOTS, height=2))).detector.scales) == 12
    )


def test_broken_files_are_named_and_the_others_finish(store, photos):
    whole = (photos / "DJI_0001.JPG").read_bytes()
    (photos / "DJI_0001.JPG").write_bytes(whole[:4000].ljust(len(whole), b"\0"))
    (photos / "text.jpg").write_text("no picture")
    survey = counted(dot_survey(store, photos))
    assert sorted(path.name for path in survey.unreadable) == ["DJI_0001.JPG", "text.jpg"]
    assert survey.result().plots[0].photos == 11


def test_photos_of_one_name_in_two_folders_stay_apart(tmp_path):
    paths = [tmp_path / "100MEDIA" / "a.jpg", tmp_path / "101MEDIA" / "a.jpg"]
    assert list(map(Source.of(paths).name_of, paths)) == ["100MEDIA/a.jpg", "101MEDIA/a.jpg"]


@pytest.fixture
def written(store, dotted_flight, photos, tmp_path):
    (photos / "DJI_0001.JPG").rename(photos / "<img src=x>.JPG")
    (photos / "DJI_0002.JPG").rename(photos / os.fsdecode(b"caf\xe9.JPG"))
    survey = counted(dot_survey(store, photos, dotted_flight[1]))
    folder = claim_folder(survey, tmp_path / "out")
    write_outputs(folder, survey, survey.result())
    return survey, folder


def test_tables_and_maps(written, tmp_path):
    survey, folder = written
    with (folder / "plots.csv").open(encoding="utf-8-sig") as file:
        assert [row["name"] for row in csv.DictReader(file)] == ["<b>东坡</b>", "'=1+1"]
    plots, photos = (
        json.loads((folder / f"{name}.geojson").read_text())["features"]
        for name in ("plots", "photos")
    )
    outlines = {p["properties"]["name"]: shapely.geometry.shape(p["geometry"]) for p in plots}
    assert len(photos) == 12
    for photo in photos:
        footprint = shapely.geometry.shape(photo["geometry"])
        assert footprint.exterior.is_ccw
        assert outlines[photo["properties"]["plot"]].contains(footprint)
    assert claim_folder(survey, folder) == tmp_path / "out-2"


def test_the_report_in_a_browser(written):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    report, requests, errors = (written[1] / "report.html").as_uri(), [], []
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium).new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.goto(report, timeout=120_000)
        assert page.text_content(".headline") == "Pick <b>东坡</b> first."
        assert page.locator("#plots td:nth-child(2)").all_text_contents() == ["<b>东坡</b>", "=1+1"]
        assert "<img src=x>.JPG" in page.text_content("details")
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) == 8 and all(widths)
    assert [url for url in requests if not url.startswith("data:")] == [report]
    assert not errors
