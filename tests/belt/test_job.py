import contextlib
import gc
import itertools
import json
import sys

import numpy as np
import pytest

from leafscope.belt.job import BeltJob
from leafscope.belt.judging.judge import BeltJudge
from leafscope.belt.rule import Rule
from leafscope.core.arrays import as_rgb
from leafscope.inference.video.frames import Frame
from leafscope.inference.video.recordings import ArraySource
from leafscope.inference.video.sources import open_source
from leafscope.inference.video.writer import write_video
from leafscope.records.events import read_events
from leafscope.records.mqtt import Broker
from leafscope.records.recorder import Outputs
from leafscope.records.store import open_store
from leafscope.simulate.belt import SimulatedBelt
from tests.inference.video.rigs import Camera, SquareFinder, noisy, pan, running, strip, wait_until
from tests.records.brokers import Mosquitto

COUNTS = [3, 9, 0, 8, 7, 12]


def stored(kind="bunch", run=1):
    with open_store() as store:
        return list(read_events(store, run, kind))


def judged(frames, out, finder=None, **settings):
    BeltJob(ArraySource(frames, fps=10), finder or SquareFinder(), Outputs(out), **settings).run()
    return stored()


@pytest.mark.parametrize("turns", range(4))
def test_each_bunch_is_judged_once_whichever_way_the_belt_runs(tmp_path, turns):
    bunches = judged([np.rot90(frame, turns) for frame in pan(strip(COUNTS))], tmp_path)
    assert [bunch["stems"] for bunch in bunches] == COUNTS
    assert [bunch["verdict"][:4] for bunch in bunches[:4]] == ["qual", "unqu", "unde", "unqu"]
    assert all(bunch["frames"] >= 12 for bunch in bunches)


def test_a_belt_that_stops_and_backs_up_counts_nothing_twice(tmp_path):
    lefts = [*range(0, 200, 8), *[200] * 150, *range(200, 100, -8), *range(104, 580, 8)]
    bunches = judged(pan(strip(COUNTS), lefts), tmp_path)
    assert sorted(bunch["stems"] for bunch in bunches) == sorted(COUNTS)


def test_a_hand_over_a_stopped_belt_counts_nothing_twice(tmp_path):
    before, after = np.split(np.array(pan(strip(COUNTS))), [19])
    frames = [*before, *[np.zeros_like(before[0])] * 30, before[-1], *after]
    assert sorted(bunch["stems"] for bunch in judged(frames, tmp_path)) == sorted(COUNTS)


def test_a_long_stop_on_a_bad_view_does_not_outvote_the_other_frames(tmp_path):
    row = strip([9])
    dusty = pan(row, [104])[0].copy()
    dusty[:44, :, 0] = 0
    frames = [*pan(row, range(0, 104, 8)), *[dusty] * 100, *pan(row, range(104, 220, 8))]
    assert [bunch["stems"] for bunch in judged(frames, tmp_path)] == [9]


def test_the_event_and_its_snapshot_come_while_the_bunch_is_in_view(tmp_path):
    frames, heard = pan(strip([9, 3])), []
    source, finder = ArraySource(frames, fps=10), SquareFinder()

    def listen(record):
        has_snapshot = record["snapshot"] and (tmp_path / record["snapshot"]).exists()
        heard.append((finder(frames[job.monitor.frames]).counts()["stem"], has_snapshot))

    job = BeltJob(source, finder, Outputs(tmp_path, on_event=listen))
    job.run()
    assert heard == [(12, True), (3, None)]


def test_a_bunch_that_hangs_over_the_side_can_fail_but_cannot_pass(tmp_path):
    bunches = judged(pan(strip([3, 9], top=60)), tmp_path)
    assert [(b["whole"], b["rate"], b["verdict"]) for b in bunches] == [
        (False, None, "undetermined"),
        (False, None, "unqualified"),
    ]


def test_bunches_cut_by_a_videos_ends_are_left_out_and_whole_ones_kept(tmp_path):
    bunches = judged(pan(strip(COUNTS), range(180, 300, 8)), tmp_path)
    assert [bunch["stems"] for bunch in bunches] == COUNTS[1:4]


def test_each_record_keeps_the_limit_that_judged_it(tmp_path):
    outputs = Outputs(tmp_path, on_event=lambda record: setattr(job, "limit", 5))
    job = BeltJob(ArraySource(pan(strip([6, 6])), fps=10), SquareFinder(), outputs)
    job.run()
    assert [(b["limit"], b["verdict"]) for b in stored()] == [(8, "qualified"), (5, "unqualified")]


def test_snapshots_keep_within_their_quota_and_the_newest_stay(tmp_path):
    bunches = judged(pan(strip([9] * 8)), tmp_path, quota_mb=0.02)
    files = sorted((tmp_path / "snapshots").iterdir())
    assert 0 < sum(file.stat().st_size for file in files) <= 20_000
    assert files == [tmp_path / bunch["snapshot"] for bunch in bunches[-len(files) :]]
    assert len(files) < 8


def test_many_frames_outvote_a_detector_that_misses_stems_and_bunches():
    belt, random = SimulatedBelt(6, seed=5, fps=2), np.random.default_rng(1)
    judge, results = BeltJudge(), []
    for index, grey in enumerate(belt.frames()):
        labels = belt.labels(index)
        found = Rule().apply(labels[random.random(len(labels)) > 0.03])
        results += judge.watch(Frame(as_rgb(grey), index, index / belt.fps), found)
    assert [each.tally.stems for each in results] == [bunch.stems for bunch in belt.bunches]


def test_a_crash_at_any_frame_of_a_file_changes_no_record(tmp_path, monkeypatch):
    write_video(tmp_path / "belt.mp4", pan(strip(COUNTS)), 10)

    def run(out, frames_before_crash):
        finder, calls = SquareFinder(), itertools.count()

        class Crashing(SquareFinder):
            def __call__(self, pixels):
                if next(calls) == frames_before_crash:
                    raise MemoryError
                return finder(pixels)

        outputs = Outputs(tmp_path / out, store=tmp_path / f"{out}.sqlite")
        with contextlib.suppress(MemoryError):
            return BeltJob(open_source(tmp_path / "belt.mp4"), Crashing(), outputs).run()

    expected = run("clean", None)
    monkeypatch.setattr("leafscope.records.journal._SAVE_EVERY_SECONDS", 0)
    starts = next(n for n in range(99) if run("crashed", 1 + n % 5))
    assert starts > 20
    assert run("crashed", 0).total == expected.total
    lines = [(tmp_path / out / "events.jsonl").read_text() for out in ("clean", "crashed")]
    assert lines[0] == lines[1]
    assert [json.loads(line)["stems"] for line in lines[0].splitlines()] == COUNTS


class Line:
    """A belt that the test moves, one step for each frame that the job has seen."""

    def __init__(self):
        self.row, self.left = strip(COUNTS), 0

    def picture(self):
        return noisy(self.row[:, self.left : self.left + 160])

    def run_to(self, end, job):
        for left in [*range(self.left, end, 12), end, end]:
            self.left, seen = left, job.monitor.frames
            wait_until(lambda seen=seen: job.monitor.frames > seen)


def test_an_outage_and_a_restart_on_a_stream_lose_and_double_nothing(tmp_path):
    line = Line()
    with Camera("http", line.picture) as camera, Mosquitto(tmp_path) as broker:
        outputs = Outputs(tmp_path / "out", mqtt=Broker(broker.address))
        with broker.subscriber("belt/bunch") as heard:
            job = BeltJob(open_source(camera.address), SquareFinder(), outputs)
            with running(job):
                line.run_to(150, job)
                camera.cut()
                wait_until(lambda: job.monitor.outage)
                assert job.monitor.picture() is None
                camera.restore()
                line.run_to(290, job)
            job = BeltJob(open_source(camera.address), SquareFinder(), outputs)
            with running(job) as summaries:
                line.run_to(570, job)
            wait_until(lambda: len(heard) >= len(COUNTS))
    assert [bunch["stems"] for bunch in stored()] == COUNTS
    assert heard == stored()
    assert ("belt.shut-down", True) in [(g["reason_code"], g.get("stopped")) for g in stored("gap")]
    assert summaries[0].total.gaps >= 1
    with open_store() as store:
        written = "".join(store.iterdump()).encode()
    written += b"".join(file.read_bytes() for file in (tmp_path / "out").glob("*.*"))
    assert b"s3cret" not in written and b"/live" not in written


def test_memory_is_flat_over_20000_frames(tmp_path):
    row = strip([2, 9, 4], pitch=1500, width=100, height=56, top=4)
    lap = pan(row, range(0, 4500, 12), width=100)
    found, frames, blocks = {}, itertools.cycle(lap), []

    class Remembering(SquareFinder):
        def __call__(self, pixels):
            if (key := pixels.tobytes()) not in found:
                found[key] = super().__call__(pixels)
            return found[key]

    def measure(done):
        if done in (2000, 20_000):
            gc.collect()
            blocks.append(sys.getallocatedblocks())

    source = ArraySource(itertools.islice(frames, 20_000), fps=1)
    job = BeltJob(source, Remembering(), Outputs(tmp_path), quota_mb=0.05)
    assert job.run(measure).total.bunches == 160
    # A track left behind by each bunch would be over 2,000, and one number a frame 18,000.
    assert blocks[1] - blocks[0] < 800
