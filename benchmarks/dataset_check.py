"""How the CPU time and memory of `dataset check` grow with the number of photos.

python benchmarks/dataset_check.py 1000 3000 10000

The photos are simulated: 640×480 JPEGs of random texture, with 20 boxes each, split 7:2:1.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np


def add_photo(root, number):
    chance = np.random.default_rng(number)
    folder = root / (["train"] * 7 + ["val"] * 2 + ["test"])[number % 10]
    folder.mkdir(parents=True, exist_ok=True)
    texture = chance.integers(0, 255, (48, 64, 3), np.uint8)
    cv2.imwrite(str(folder / f"{number:06}.jpg"), cv2.resize(texture, (640, 480)))
    rows = (f"0 {x:.4f} {y:.4f} 0.05 0.05\n" for x, y in chance.uniform(0.1, 0.9, (20, 2)))
    (folder / f"{number:06}.txt").write_text("".join(rows))


def measure(data, report):
    """CPU seconds and peak megabytes of the whole command, report included."""
    command = [sys.executable, "-m", "leafscope", "dataset", "check", data, "--out", report]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("the check failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", type=int, nargs="+")
    counts = sorted(parser.parse_args().counts)
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch, "data")
        for done, count in zip([0, *counts], counts, strict=False):
            for number in range(done, count):
                add_photo(data, number)
            seconds, megabytes = measure(data, Path(scratch, "report"))
            each = 1000 * seconds / count
            print(f"{count} photos: {seconds:.1f} CPU s, {each:.1f} ms each, {megabytes:.0f} MB")


if __name__ == "__main__":
    main()
