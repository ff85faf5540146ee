"""Whether `survey watch` keeps up with a photo every 3 s, and its memory on a long flight.

The photos are simulated. It reads /proc, so it needs Linux.
Run: python -m benchmarks.survey_watch [MODEL] [pace | memory]
"""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from leafscope.simulate.flight import Patch, fly, grow_field
from leafscope.simulate.flight_photos import write_photos
from tests.survey.scenes import LOW, SMALL_FRAME

INTERVAL = 3
FULL_SIZE_PHOTOS = 20


class Watcher:
    def __init__(self, process: subprocess.Popen, share: Path) -> None:
        self.process, self.share = process, share

    def hand_over(self, photo: Path) -> None:
        photo.rename(self.share / photo.name)

    def wait_for(self, text: str) -> None:
        next(line for line in self.process.stderr if line.startswith(text))

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024


@contextmanager
def watching(home: Path, model: str, height: float) -> Iterator[Watcher]:
    (home / "share").mkdir()
    command = [sys.executable, "-m", "leafscope", "survey", "watch", "share", "--model", model]
    command += ["--height", str(height), "--store", "records.sqlite"]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=home, text=True, **pipes) as process:
        try:
            watcher = Watcher(process, home / "share")
            watcher.wait_for("Watching")
            yield watcher
        finally:
            process.kill()


def pace(home: Path, model: str) -> None:
    field = grow_field([Patch("plot", 0, 0, 15, 12, 50)])
    shots = fly(field.plots, 4, FULL_SIZE_PHOTOS // 4)
    photos = [path for path, _ in write_photos(home / "card", field, shots)]
    with watching(home, model, 1.5) as watcher:
        start, cpu, delays = time.monotonic(), watcher.cpu_seconds(), []
        for place, photo in enumerate(photos):
            due = start + INTERVAL * place
            time.sleep(max(0, due - time.monotonic()))
            watcher.hand_over(photo)
            watcher.wait_for(photo.name)
            delays.append(time.monotonic() - due)
        print(
            f"{len(photos)} photos of 20 MP, one every {INTERVAL} s: "
            f"{(watcher.cpu_seconds() - cpu) / len(photos):.2f} core-seconds each, reports "
            f"included; counted after {statistics.median(delays):.1f} s (median), "
            f"{max(delays):.1f} s at worst; {watcher.peak_megabytes():.0f} MB; "
            f"load average {os.getloadavg()[0]:.1f}"
        )


def memory(home: Path, model: str) -> None:
    # Dense, so that a small photo has as many boxes to remember as a real one.
    field = grow_field([Patch("plot", 0, 0, 12, 8, 1000)], patchiness=0)
    shots = fly(field.plots, 24, 40, height=LOW, size=SMALL_FRAME)
    with watching(home, model, LOW) as watcher:
        for number, (photo, _) in enumerate(write_photos(home / "card", field, shots), 1):
            watcher.hand_over(photo)
            if number % 96 == 0:
                watcher.wait_for(f"After {number} ")
                print(f"{number} small photos: peak {watcher.peak_megabytes():.0f} MB", flush=True)


MEASURES = {"pace": pace, "memory": memory}

if __name__ == "__main__":
    chosen = sys.argv[1] if len(sys.argv) > 1 else "demo-shoots"
    for name in sys.argv[2:] or MEASURES:
        with tempfile.TemporaryDirectory() as scratch:
            MEASURES[name](
                Path(scratch), str(Path(chosen).resolve()) if Path(chosen).exists() else chosen
            )
