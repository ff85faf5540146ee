"""leafscope's side of each comparison. `against_peers.py` starts this."""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

from worker import serve

from leafscope import Detector
from leafscope.core.images.reading import read_image
from leafscope.inference.loading import load_model
from leafscope.inference.model_file import Tiling
from leafscope.inference.timing import Stopwatch


def photos(photo, model, confidence=None, tile=None):
    loaded = load_model(model, engine="openvino" if tile else None)
    stopwatch = Stopwatch(loaded.engine)
    tiling = Tiling(size=tile, overlap=0.1) if tile else None
    detector = Detector(replace(loaded, engine=stopwatch), confidence=confidence, tiling=tiling)
    list(detector.many([photo] * 2))

    def measure():
        stopwatch.seconds.clear()
        began = time.perf_counter()
        counts = [len(each.found) for each in detector.many([Path(photo)] * 10)]
        seconds = (time.perf_counter() - began) / 10
        return {"seconds": seconds, "boxes": counts[0], "network": sum(stopwatch.seconds) / 10}

    return measure


def frame(photo):
    detector, pixels = Detector(), read_image(Path(photo))[:640, :640].copy()
    for _ in range(100):
        detector(pixels)

    def measure():
        began = time.perf_counter()
        for _ in range(20):
            detector(pixels)
        return {"seconds": (time.perf_counter() - began) / 20}

    return measure


def training(data, folder, epochs):
    from leafscope.training.job import TrainJob
    from leafscope.training.settings import TrainSettings

    def measure():
        out, ends = Path(tempfile.mkdtemp(dir=folder)), []
        settings = TrainSettings(
            network="yolo11n", size=320, epochs=epochs, device="cpu", store=out / ".records.sqlite"
        )
        job = TrainJob(Path(data), out, settings)
        # Reading the photos reports too, with no progress.
        job.advance = lambda progress: progress and ends.append(time.perf_counter())
        job.run()
        return {"batch_ends": ends}

    return measure


if __name__ == "__main__":
    serve(globals())
