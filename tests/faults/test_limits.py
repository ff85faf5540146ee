"""Input past a stated limit is refused by a process that may use little memory and CPU time."""

import json
import shutil
import struct
import subprocess
import sys
import zipfile
import zlib

import pytest

from tests.shapes import write_shapes

pytestmark = pytest.mark.skipif(not shutil.which("prlimit"), reason="prlimit is not installed")

DEEP = 200_000
HUGE = 2 * 10**9


def refusal(*arguments):
    capped = ["prlimit", f"--data={10**9}", "--cpu=20", "env", "OPENBLAS_NUM_THREADS=1"]
    command = [*capped, sys.executable, "-m", "leafscope", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode in (1, 2) and "Traceback" not in done.stderr, done.stderr
    return done.stdout + done.stderr


def sparse(path):
    with path.open("wb") as file:
        file.truncate(HUGE)
    return path


def png_header(side):
    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    chunk = struct.pack(">I", 13) + header + struct.pack(">I", zlib.crc32(header))
    return b"\x89PNG\r\n\x1a\n" + chunk + struct.pack(">I", 0) + b"IDAT"


def test_too_many_pixels(tmp_path):
    for side in (16_000, 100_000):
        (tmp_path / f"{side}.png").write_bytes(png_header(side))
    assert refusal("detect", tmp_path, "--model", "demo-belt").count("250 megapixels") == 2


def test_label_files_that_are_too_large_or_too_deep(tmp_path):
    data = write_shapes(tmp_path / "data", (4, 1, 1))
    labels = data / "train/labels"
    sparse(labels / "train0.txt")
    sparse(labels / "train1.json")
    sparse(labels / "train2.xml")
    (labels / "train3.json").write_text('{"shapes": ' + "[" * DEEP)
    problems = json.loads(refusal("dataset", "check", data, "--json"))["problems"]
    said = {problem["file"].rpartition("/")[2]: problem["message"] for problem in problems}
    assert "limit of 8 MB" in said["train0.txt"] and "limit of 8 MB" in said["train2.xml"]
    assert "limit of 256 MB" in said["train1.json"]
    assert "nested too deeply" in said["train3.json"]


@pytest.mark.parametrize(
    ("text", "message"),
    [("names: " + "[" * DEEP, "nested too deeply"), ("#" * 2**21, "1 MB")],
    ids=["deep", "large"],
)
def test_a_description_that_is_too_large_or_too_deep(tmp_path, text, message):
    (tmp_path / "data.yaml").write_text(text)
    assert message in refusal("dataset", "check", tmp_path, "--json")


def deep_geojson(folder):
    (folder / "plots.geojson").write_text("[" * DEEP)
    return folder / "plots.geojson"


def deep_kml(folder):
    (folder / "plots.kml").write_text("<a>" * DEEP + "</a>" * DEEP)
    return folder / "plots.kml"


def swelling_kmz(folder):
    with zipfile.ZipFile(folder / "plots.kmz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("doc.kml", b" " * 2**25)
    return folder / "plots.kmz"


def vast_plot(folder):
    ring = [(120, 30), (120.05, 30), (120.05, 30.05), (120, 30.05), (120, 30)]
    (folder / "plots.geojson").write_text(json.dumps({"type": "Polygon", "coordinates": [ring]}))
    return folder / "plots.geojson"


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (deep_geojson, "nested too deeply"),
        (deep_kml, "nested too deeply"),
        (swelling_kmz, "limit of 20 MiB"),
        (vast_plot, "limit of 20,000 photos"),
    ],
)
def test_boundaries_and_routes_past_their_limits(tmp_path, write, message):
    options = "--canopy-height", 1, "--flat", "--out", tmp_path / "plan"
    assert message in refusal("survey", "plan", write(tmp_path), *options)


def test_a_table_and_a_result_file_that_are_too_large(tmp_path):
    data = write_shapes(tmp_path / "data", (2, 1, 1))
    counts, results = sparse(tmp_path / "counts.csv"), sparse(tmp_path / "results.json")
    assert "limit of 20 MB" in refusal("survey", "calibrate", data, counts)
    assert "limit of 256 MB" in refusal("evaluate", data, "--predictions", results)
