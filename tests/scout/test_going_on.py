import json
import signal
import subprocess
import sys

import cv2
import numpy as np
import pytest

from leafscope.inference.video.recordings import ArraySource
from leafscope.inference.video.sources import open_source
from leafscope.inference.video.writer import write_video
from leafscope.records.camera_runs import read_run
from leafscope.records.events import read_events
from leafscope.records.store import open_store
from leafscope.scout.output.report import write_walk
from leafscope.scout.walks import read_walk
from tests.inference.video.rigs import Camera, pan, strip
from tests.scout.rigs import finder, job_of, rows, scout, walk_plot
from tests.systems import posix_only

DOTS = [0, 1, 0, 0, 1, 1, 0]
WALKER = """
import sys
from leafscope.cli.running import run_job
from tests.scout.rigs import job_of
job = job_of(sys.argv[1], sys.argv[2])
run_job(job, lambda: print(job.counts.total(), flush=True) or "")
"""


@pytest.fixture
def video(tmp_path):
    write_video(tmp_path / "a.mp4", pan(strip(DOTS)), 10)
    return tmp_path / "a.mp4"


def walk(run_id=1):
    with open_store() as store:
        return read_walk(store, read_run(store, run_id))


def test_a_walk_that_is_stopped_again_and_again_counts_each_leaf_once(tmp_path, video):
    for last in (*range(3, 75, 7), None):
        job = job_of(video, tmp_path / "out")
        job.run(lambda done, job=job, last=last: done == last and job.stop())
        stored = walk()
        assert (stored.run.status, job.result.run) == ("stopped" if last else "done", 1)
        assert stored.result.complete == job.result.complete == (not last)
        assert ("did not reach" in (tmp_path / "out/report.html").read_text("utf-8")) == bool(last)
    unbroken = scout(video, tmp_path / "out")
    assert (unbroken.run, unbroken.leaves, unbroken.diseased) == (2, 7, 3)
    assert (job.result.leaves, job.result.frames) == (7, unbroken.frames)
    assert len(rows(tmp_path / "out/leaves.csv")) == 7


def test_a_failed_walk_says_why_keeps_its_report_and_goes_on(tmp_path):
    class Failing(type(finder())):
        def __call__(self, pixels):
            if pixels[0, 0, 2] == 2 and not (tmp_path / "mended").exists():
                raise OSError("the card was pulled")
            return super().__call__(pixels)

    walk_plot(tmp_path / "walk", 0, [1, 1, 1, 1])
    with pytest.raises(OSError):
        scout(tmp_path / "walk", tmp_path / "out", Failing(), check_pictures=False)
    run = walk().run
    assert (run.status, str(run.cause)) == ("failed", "the card was pulled")
    assert run.settings["source"] == [str(tmp_path / "walk")]
    assert len(rows(tmp_path / "out/leaves.csv")) == 10
    (tmp_path / "mended").touch()
    result = scout(tmp_path / "walk", tmp_path / "out", Failing(), check_pictures=False)
    assert (result.run, result.photos, result.leaves) == (1, 4, 20)


@posix_only
@pytest.mark.parametrize(("name", "status"), [("SIGKILL", "interrupted"), ("SIGHUP", "done")])
def test_a_kill_or_a_closed_terminal_loses_no_leaf_that_was_shown(tmp_path, name, status):
    view = strip([0, 1, 1], width=8)
    with Camera("http", lambda: view) as camera:
        command = [sys.executable, "-c", WALKER, camera.address, tmp_path / "out"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            assert "3\n" in process.stdout
            process.send_signal(getattr(signal, name))
            process.communicate()
    stored = walk()
    assert (stored.run.status, stored.result.leaves, stored.result.diseased) == (status, 3, 2)
    with open_store() as store:
        write_walk(store, stored, tmp_path / "out")
    assert len(rows(tmp_path / "out/leaves.csv")) == 3


def test_after_a_crash_at_any_frame_the_leaves_are_those_of_an_unbroken_walk(tmp_path, video):
    def leaves(run_id):
        with open_store() as store:
            events = read_events(store, run_id, "leaf")
            return [json.dumps(leaf | {"id": 0, "run": 0}) for leaf in events]

    def crash(done):
        assert walk(2).result.leaves == job.counts.total()
        if done == last:
            raise SystemExit

    scout(video, tmp_path / "unbroken")
    for last in (9, 23, 24, 50, 71):  # noqa: B007
        job = job_of(video, tmp_path / "out")
        job._end = lambda *_: None  # A crash stores nothing more.
        with pytest.raises(SystemExit):
            job.run(crash)
    scout(video, tmp_path / "out")
    assert leaves(2) == leaves(1)


@pytest.mark.parametrize("size", [(320, 192), (120, 72), (240, 108)])
def test_a_change_of_resolution_counts_no_leaf_twice(tmp_path, size):
    frames = pan(strip(DOTS))
    frames[30:50] = [
        cv2.resize(each, size, interpolation=cv2.INTER_NEAREST) for each in frames[30:50]
    ]
    result = scout(ArraySource(frames, fps=10), tmp_path)
    assert (result.leaves, result.diseased) == (7, 3)


def test_a_blurred_stretch_neither_loses_nor_doubles_the_leaves_in_view(tmp_path):
    frames = pan(strip([1, 0], width=40), [0] * 5 + [2, 4, 6, 8] * 3 + [8] * 5)
    frames[5:17] = [cv2.GaussianBlur(each, (0, 0), 3) for each in frames[5:17]]
    result = scout(ArraySource(frames, fps=10), tmp_path)
    assert (result.leaves, result.set_aside) == (2, {"defocused": 12})


def test_videos_count_apart_unless_they_are_parts_of_one_recording(tmp_path):
    frames = pan(strip([1, 0], width=40), np.arange(20))
    for name in "a.mp4", "b.mp4":
        write_video(tmp_path / name, frames[:10] if name == "a.mp4" else frames[10:], 10)
    assert scout(open_source(tmp_path), tmp_path / "out").leaves == 4
    source = open_source(tmp_path)
    source._opened[0].start, source._opened[1].start = 2e9, 2e9 + 1
    assert scout(source, tmp_path / "out").leaves == 2
