"""Kill each long-running command at random moments, start it again, and compare the outcome.

python -m tests.faults.kills --kills 100
"""

import argparse
import json
import os
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from leafscope.core.images import write_image
from leafscope.inference.video.writer import write_video
from leafscope.simulate.belt import SimulatedBelt
from leafscope.simulate.canopy import draw_canopy
from tests.shapes import LIGHT, write_shapes


def query(folder, statement):
    with closing(sqlite3.connect(folder / "records.sqlite", timeout=30)) as store:
        return store.execute(statement).fetchall()


class Job:
    """`folder` holds all that one attempt writes."""

    def command(self, folder):
        arguments = [*self.arguments, "--out", folder / "out"]
        store = f"LEAFSCOPE_STORE={folder / 'records.sqlite'}"
        return ["env", store, sys.executable, "-m", "leafscope", *map(str, arguments)]

    def start(self, folder):
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(self.command(folder), **pipes)

    def finish(self, folder):
        """Run to the end. Gives the seconds from the first message, when the work begins."""
        with self.start(folder) as process:
            messages, began = process.stderr.readline(), time.monotonic()
            messages += process.stderr.read()
        assert process.returncode == 0, messages
        return time.monotonic() - began

    def assert_intact(self, folder):
        if (folder / "records.sqlite").exists():
            assert query(folder, "PRAGMA integrity_check") == [("ok",)]


class Training(Job):
    share = 0.12

    def __init__(self, inputs):
        data = write_shapes(inputs / "shapes", (8, 4, 2))
        self.arguments = ["train", data, "--network", LIGHT, "--size", 64]
        self.arguments += ["--batch", 2, "--epochs", 4, "--device", "cpu", "--resume"]

    def assert_intact(self, folder):
        from leafscope.training.loop.checkpoints import read_checkpoint

        for checkpoint in folder.glob("out/checkpoint.ckpt"):
            assert read_checkpoint(checkpoint)["state_dict"]

    def outcome(self, folder):
        from safetensors.numpy import load_file

        assert (folder / "out/model.onnx").exists()
        weights = load_file(folder / "out/weights.safetensors")
        epochs = [line.split(b",")[0] for line in (folder / "out/metrics.csv").read_bytes().split()]
        return epochs, {name: value.tobytes() for name, value in weights.items()}


class Watching(Job):
    share = 0.44

    def __init__(self, inputs):
        for number in range(16):
            write_image(inputs / f"flight/{number}.jpg", draw_canopy(448, 320, 9, number).pixels)
        self.arguments = ["survey", "watch", inputs / "flight", "--footprint", "0.45x0.32"]
        self.arguments += ["--model", "demo-shoots", "--idle", 0.5]

    def outcome(self, folder):
        photos = query(folder, "SELECT name, count, boxes FROM survey_photos ORDER BY name")
        assert len(photos) == 16
        return photos, (folder / "out/photos.csv").read_bytes()


class Belt(Job):
    share = 0.44

    def __init__(self, inputs):
        belt = SimulatedBelt(6, seed=3, fps=2)
        write_video(inputs / "belt.mp4", belt.frames(), belt.fps)
        self.arguments = ["belt", "run", inputs / "belt.mp4", "--model", "demo-belt"]

    def outcome(self, folder):
        stored = [body for (body,) in query(folder, "SELECT body FROM camera_events ORDER BY id")]
        lines = (folder / "out/events.jsonl").read_text(encoding="utf-8").splitlines()
        assert len(stored) == len(lines) == 6
        return [(each["time"], each["stems"]) for each in map(json.loads, stored + lines)]


JOBS = (Training, Watching, Belt)


def kill_and_restart(job, scratch, kills, seed, expected, seconds):
    """Returns how many attempts came to their end, each with the `expected` outcome."""
    chance, attempts = random.Random(seed), 0
    while kills:
        folder, attempts = scratch / f"attempt-{attempts}", attempts + 1
        while kills:
            with job.start(folder) as process:
                # Most moments are drawn from the work, or they would nearly all fall on imports.
                if chance.random() < 0.9:
                    process.stderr.readline()
                try:
                    process.wait(chance.uniform(0, 0.8) * seconds)
                    assert process.returncode == 0, process.stderr.read()
                    break
                except subprocess.TimeoutExpired:
                    process.kill()
            kills -= 1
            job.assert_intact(folder)
            if chance.random() < 0.15:
                break
        job.finish(folder)
        assert job.outcome(folder) == expected, f"{folder} differs from an unbroken run"
    return attempts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    for kind in JOBS:
        with tempfile.TemporaryDirectory() as name:
            scratch, kills = Path(name), round(options.kills * kind.share)
            job = kind(scratch)
            seconds = job.finish(scratch / "unbroken")
            expected = job.outcome(scratch / "unbroken")
            attempts = kill_and_restart(job, scratch, kills, options.seed, expected, seconds)
            print(f"{kind.__name__}: {kills} kills in {attempts} runs, all intact", flush=True)


if __name__ == "__main__":
    main()
