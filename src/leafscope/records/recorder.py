"""Everything that a run of `scout` or `belt` writes to, opened and closed together."""

import itertools
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from leafscope.inference.model_file import BUNDLED
from leafscope.inference.video.frames import Finder, Frame, Outage, Source
from leafscope.inference.video.monitor import Monitor
from leafscope.inference.video.writer import VideoWriter
from leafscope.records.camera_runs import CameraRequest, CameraRun, claim_run
from leafscope.records.events import Journal, Listener, Record
from leafscope.records.mqtt import Broker, Connection
from leafscope.records.runs import JobName
from leafscope.records.store import open_store


@dataclass(frozen=True)
class Outputs:
    folder: Path
    """If it holds another run's results, a numbered folder beside it is used."""
    store: Path | None = None
    mqtt: Broker | None = None
    video: bool = False
    on_event: Listener = lambda record: None
    """Called in the job's thread, once an event is safely stored."""
    notify: Callable[[str], object] = lambda message: None
    """Called, from any thread, with news of the camera and the broker."""


@dataclass(frozen=True)
class Recorder:
    store: sqlite3.Connection
    run: CameraRun
    folder: Path
    journal: Journal
    monitor: Monitor
    outputs: Outputs
    video: VideoWriter | None

    def film(self, frame: Frame) -> None:
        """Add what the monitor shows to the annotated video, where a photo lasts one second."""
        if self.video and (picture := self.monitor.picture()) is not None:
            self.video.write(picture, frame.index if frame.image else frame.time)

    def announce(self, trouble: Outage) -> None:
        self.monitor.show_outage(trouble)
        if trouble.end is None:
            self.outputs.notify(f"Lost {self.run.source}: {trouble.reason}. Trying again.")
        else:
            self.outputs.notify(f"Gap of {trouble.end - trouble.start:.1f} s: {trouble.reason}.")


@contextmanager
def record_run(
    job: JobName,
    source: Source,
    detector: Finder | None,
    outputs: Outputs,
    monitor: Monitor,
    stopping: threading.Event,
    *,
    identity: str | None = None,
) -> Iterator[Recorder]:
    model = None
    if detector:
        model = detector.path.stem if detector.path.parent == BUNDLED else str(detector.path)
        if source.kind == "live":
            # A model's first call compiles it, which the camera would not wait for.
            detector(np.zeros((64, 64, 3), np.uint8))
    request = CameraRequest(
        job,
        source.label,
        source.kind,
        identity,
        model,
        monitor.simulated,
        outputs.folder,
        outputs.video,
    )
    with ExitStack() as stack:
        store = stack.enter_context(open_store(outputs.store))
        run = stack.enter_context(claim_run(store, request, stopping))
        assert run.folder
        listeners = [outputs.on_event]
        if outputs.mqtt:
            words = {"running": True}, {"running": False}
            connection = Connection(outputs.mqtt, f"{job}/status", *words, outputs.notify)
            stack.callback(connection.close)

            def publish(record: Record) -> None:
                # A queue could deliver these late. They have a connection of their own.
                if record["event"] != "nozzles":
                    connection.send(f"{job}/{record['event']}", record)

            listeners.insert(0, publish)
        video = None
        if outputs.video:
            video = stack.enter_context(closing(VideoWriter(_unused_video_name(run.folder))))
        journal = Journal(store, run, listeners)
        yield Recorder(store, run, run.folder, journal, monitor, outputs, video)


def _unused_video_name(folder: Path) -> Path:
    names = itertools.chain(["annotated.mp4"], (f"annotated-{n}.mp4" for n in itertools.count(2)))
    return next(folder / name for name in names if not (folder / name).exists())
