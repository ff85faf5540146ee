import errno
import json
import os
import subprocess
import sys

import pytest

from leafscope.belt.detect_lines import DetectLines
from leafscope.cli import printing
from leafscope.core.errors import LeafscopeError
from leafscope.inference.video.writer import write_video
from leafscope.simulate.belt import SimulatedBelt


def detect_line(image, stems):
    found = [{"class": "stem", "score": 0.9, "box": [n, 1, n + 1, 5]} for n in range(stems)]
    found.append({"class": "bunch", "score": 0.9, "box": [0, 0, 50, 50]})
    return json.dumps({"image": image, "width": 99, "height": 99, "detections": found})


def test_detects_lines_are_judged_again_without_a_model(leafscope, tmp_path):
    lines = [detect_line("=a.jpg", 4), "", detect_line("b.jpg", 5), detect_line("c.jpg", 0)]
    (tmp_path / "found.jsonl").write_text("\r\n".join(lines), "utf-16")
    done = leafscope("belt", "run", "found.jsonl", "--limit", 5, "--json", cwd=tmp_path)
    bunches = list(map(json.loads, done.stdout.splitlines()))
    assert [(b["image"], b["stems"], b["rate"], b["verdict"]) for b in bunches] == [
        ("=a.jpg", 4, 125, "qualified"),
        ("b.jpg", 5, 100, "unqualified"),
        ("c.jpg", 0, None, "undetermined"),
    ]
    assert "\n'=a.jpg," in (tmp_path / "runs/belt/bunches.csv").read_text("utf-8")
    report = json.loads(leafscope("belt", "report", "--json", cwd=tmp_path).stdout)
    assert (report["bunches"], report["share_qualified"]) == (3, 0.5)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\xb2\xe8\xd2\xb6", "UTF-8"),
        ((detect_line("a", 1) + "\n" + detect_line("b", 1)[:-9]).encode(), "line 2"),
        (detect_line("a", 1).replace("50, 50", "NaN, 50").encode(), "finite"),
        (detect_line("a", 1).replace("50, 50", "-5, 50").encode(), "x1, y1, x2, y2"),
        (b"[" * 100_000, "line 1"),
        (b"x" * 3_000_000, "longer than the limit"),
    ],
    ids=range(7),
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, content, cause):
    (tmp_path / "found.jsonl").write_bytes(content)
    with pytest.raises(LeafscopeError, match=cause):
        DetectLines(tmp_path / "found.jsonl")


def test_a_reader_that_leaves_loses_no_verdict_and_no_report(tmp_path):
    (tmp_path / "found.jsonl").write_text("\n".join(detect_line("a.jpg", n) for n in range(9)))
    command = [sys.executable, "-m", "leafscope", "belt", "run", "found.jsonl", "--json"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert process.returncode == 0
    assert (tmp_path / "runs/belt/bunches.csv").read_text("utf-8").count("a.jpg") == 9


def test_a_broken_pipe_on_windows_is_outlived_and_a_full_disk_is_not(monkeypatch):
    def fail(code):
        raise OSError(code, os.strerror(code))

    outlived = []
    monkeypatch.setattr(printing, "outlive_the_terminal", lambda: outlived.append(True))
    printing.print_now(fail, errno.EINVAL)
    with pytest.raises(OSError, match="No space"):
        printing.print_now(fail, errno.ENOSPC)
    assert outlived == [True]


def test_without_a_model_it_says_how_to_train_one(leafscope):
    assert "leafscope train" in leafscope("belt", "run", "line.mp4", status=2).stderr


def test_a_killed_run_goes_on_and_the_demo_model_counts_right(leafscope, tmp_path):
    belt = SimulatedBelt(5, seed=7, fps=2)
    write_video(tmp_path / "belt.mp4", belt.frames(), belt.fps)
    arguments = ["belt", "run", "belt.mp4", "--model", "demo-belt", "--json"]
    command = [sys.executable, "-m", "leafscope", *arguments]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        first = process.stdout.readline()
        process.kill()
    done = leafscope(*arguments, cwd=tmp_path)
    assert done.stdout.startswith(first)
    assert done.stdout == (tmp_path / "runs/belt/events.jsonl").read_text()
    bunches = list(map(json.loads, done.stdout.splitlines()))
    true = [bunch.stems for bunch in belt.bunches]
    assert [bunch["stems"] for bunch in bunches] == pytest.approx(true, abs=1)
    assert all(bunch["simulated"] for bunch in bunches)
    assert "only simulated scenes" in done.stderr
    assert "only simulated scenes" in (tmp_path / "runs/belt/report.html").read_text("utf-8")
