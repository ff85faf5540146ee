import csv
import json
import shutil
import subprocess
import sys

import pytest
from PIL import Image

from leafscope.inference.engines.choosing import usable_engines


def test_a_folder_with_a_bad_file_is_finished_and_saved(leafscope, trained, shapes, tmp_path):
    photo, folder, out = shapes / "test/images/test0.png", tmp_path / "in", tmp_path / "out"
    for name in ("card 1/=茶.PNG", "card 2/=茶.PNG"):
        (folder / name).parent.mkdir(parents=True)
        shutil.copy(photo, folder / name)
    (folder / "cut.png").write_bytes(photo.read_bytes()[:900])
    (folder / "._cut.png").write_bytes(b"litter")

    done = leafscope("detect", folder, "--model", trained, "--out", out, "--json", status=1)
    assert "cut.png: cut off" in done.stderr and "._cut" not in done.stderr
    assert done.stdout == (out / "detections.jsonl").read_text()
    first, second = map(json.loads, done.stdout.splitlines())
    assert list(first) == ["image", "width", "height", "detections"]
    assert list(first["detections"][0]) == ["class", "score", "box"]
    assert first["detections"] == second["detections"]
    assert len(first["detections"]) == len(
        (shapes / "test/labels/test0.txt").read_text().splitlines()
    )
    with (out / "detections.csv").open(encoding="utf-8-sig") as file:
        assert len(list(csv.DictReader(file))) == 2 * len(first["detections"])
    assert [Image.open(file).size for file in out.glob("annotated/*/*.jpg")] == [(96, 96)] * 2
    again = leafscope("detect", folder, "--model", trained, "--out", out, status=2)
    assert "already holds" in again.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--model", "absent"], "tea-shoots"),
        (["--tile", "100"], "multiple of 32"),
        (["--device", "tpu"], "cuda"),
    ],
)
def test_a_mistake_gets_a_message(leafscope, shapes, options, message):
    assert message in leafscope("detect", shapes / "test/images", *options, status=2).stderr


def test_a_name_that_the_terminal_cannot_show_is_escaped(leafscope, shapes, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    shutil.copy(shapes / "test/images/test0.png", tmp_path / "茶.png")
    assert "\\u8336.png: " in leafscope("detect", tmp_path).stdout


def without_training_extra(*arguments):
    hide = "import sys; sys.modules.update(dict.fromkeys(['torch', 'onnx', 'lightning', 'timm']))"
    code = f"{hide}; from leafscope.cli.main import main; main()"
    return subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)


def test_detection_needs_no_pytorch_and_training_names_the_extra(shapes, tmp_path):
    assert without_training_extra("detect", shapes / "test/images/test0.png").returncode == 0
    refused = without_training_extra("train", shapes, "--out", tmp_path)
    assert refused.returncode == 2
    assert refused.stderr.count("\n") == 1 and 'pip install ".[train]"' in refused.stderr


def test_benchmark_times_each_engine(leafscope, trained, shapes):
    photo = shapes / "test/images/test0.png"
    timings = json.loads(leafscope("benchmark", photo, "--model", trained, "--json").stdout)
    assert [timing["engine"] for timing in timings] == usable_engines()
    assert all(0 < timing["network"] < timing["array_to_boxes"] for timing in timings)


def test_a_second_run_does_not_read_the_pictures_of_the_first(leafscope, shapes, tmp_path):
    shutil.copy(shapes / "test/images/test0.png", tmp_path)
    leafscope("detect", tmp_path, "--out", tmp_path)
    (tmp_path / "detections.jsonl").unlink()  # As when the first is cut short.
    again = leafscope("detect", tmp_path, "--json")
    assert len(again.stdout.splitlines()) == 1 and "leafscope wrote it" in again.stderr
