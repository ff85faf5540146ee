import json
import locale
import re

import pytest

from leafscope.core.errors import LeafscopeError
from leafscope.records.store import default_store_path
from leafscope.simulate.flight import Patch, fly, grow_field
from leafscope.simulate.flight_photos import write_photos
from leafscope.survey.settings import SurveySettings, parse_footprint
from tests.survey.scenes import LOW, SMALL_FRAME

MODEL = "--model", "demo-shoots"


@pytest.mark.parametrize("text", ["2x1.5", "2 X 1,5", "2 m × 1.5 m", "2,1.5", "2 1.5", "2*1.5"])
def test_footprints_as_people_type_them(text):
    assert parse_footprint(text) == (2, 1.5)


@pytest.mark.parametrize("text", ["", "3", "2,5", "1,9,1,3", "2x1x1", "2ftx1ft"])
def test_an_unclear_footprint_is_refused(text):
    with pytest.raises(LeafscopeError, match=r"1\.93x1\.29"):
        parse_footprint(text)


def test_calibrate_and_run(leafscope, tmp_path):
    field = grow_field([Patch("plot", 0, 0, 2, 1, 200)])
    shots = fly(field.plots, 2, 2, height=LOW, size=SMALL_FRAME)
    truths = dict(write_photos(tmp_path / "flight", field, shots))
    rows = "".join(f"{path.name},{2 * truth}\n" for path, truth in truths.items())
    (tmp_path / "counts.csv").write_text("photo,count\n" + rows)
    (tmp_path / "flight" / "broken.jpg").write_bytes(b"\xff\xd8")
    options = "--height", LOW, *MODEL, "--json"

    command = "survey", "calibrate", "flight", "counts.csv", *options
    factor = json.loads(leafscope(*command, cwd=tmp_path).stdout)["factor"]
    assert factor == pytest.approx(2, rel=0.2)
    assert "exists" in leafscope(*command, cwd=tmp_path, status=2).stderr

    command = "survey", "run", "flight", "--calibration", "calibration.json", *options
    done = leafscope(*command, cwd=tmp_path, status=1)
    result = json.loads(done.stdout)
    assert "broken.jpg" in done.stderr and "only simulated scenes" in done.stderr
    area = sum(photo["area_m2"] for photo in result["photos"])
    assert result["plots"][0]["density"] == pytest.approx(2 * sum(truths.values()) / area, rel=0.01)
    assert (tmp_path / "runs" / "survey" / "report.html").is_file()


def test_the_demo(leafscope, tmp_path):
    shown = leafscope("demo", "survey", "--out", tmp_path).stdout
    assert "simulated" in shown and "5472×3648" in shown
    counts = [tuple(map(int, pair)) for pair in re.findall(r"×\d+ +(\d+) +(\d+)", shown)]
    assert len(counts) == 18
    assert sum(abs(counted - true) for counted, true in counts) < 0.06 * sum(t for _, t in counts)
    assert "Pick Hilltop first" in shown
    report, encoding = str(tmp_path / "survey" / "report.html"), locale.getpreferredencoding()
    assert shown.strip().endswith(report.encode(encoding, "backslashreplace").decode(encoding))
    assert not default_store_path().exists()


def test_a_settings_file_takes_paths_from_its_own_folder(tmp_path):
    file = tmp_path / "estate.toml"
    file.write_text('footprint = "2x1.5"\nplots = "plots.kml"\npitch = -90\ndate = 2026-04-06\n')
    settings = SurveySettings.load(file, threshold="70")
    assert (settings.plots, settings.pitch, settings.threshold) == (tmp_path / "plots.kml", 90, 70)
    with pytest.raises(LeafscopeError, match="only one of height, footprint and canopy_height"):
        SurveySettings.load(file, height=2)
    file.write_text('plots = "folders"')
    assert SurveySettings.load(file).plots == "folders"


def test_a_settings_file_finds_a_training_run_in_its_own_folder(tmp_path):
    for name in ("mine", "tea-shoots"):
        (tmp_path / name).mkdir()
    (tmp_path / "mine/model.onnx").touch()
    for name, meant in ("mine", str(tmp_path / "mine")), ("tea-shoots", "tea-shoots"):
        (tmp_path / "estate.toml").write_text(f'model = "{name}"')
        assert SurveySettings.load(tmp_path / "estate.toml").model == meant
