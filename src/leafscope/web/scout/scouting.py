"""Scouting walks: the one that the page has started, and those in the records."""

import sqlite3
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from leafscope.core.errors import LeafscopeError
from leafscope.core.images import find_images
from leafscope.inference.video.frames import Source
from leafscope.inference.video.sources import open_source
from leafscope.records.camera_runs import CameraRun
from leafscope.records.events import Record, read_events
from leafscope.records.recorder import Outputs
from leafscope.scout.findings import Findings
from leafscope.scout.job import ScoutJob
from leafscope.scout.leaves import healthy_classes
from leafscope.web.errors import ForbiddenError
from leafscope.web.files.folders import OUTSIDE, Folders
from leafscope.web.live_view import LiveView
from leafscope.web.services import Services
from leafscope.web.tasks import Task

VIDEO_SUFFIXES = (".mp4", ".mov", ".m4v", ".mkv", ".avi", ".webm", ".mts", ".ts")


@dataclass(frozen=True)
class ScoutOptions:
    model: str
    camera: Source | None = None
    healthy: Sequence[str] = ()


@dataclass(frozen=True)
class Walk:
    job: ScoutJob
    task: Task
    view: LiveView

    def so_far(self) -> Record:
        """With the leaves that are still in view."""
        return replace(self.job.findings, counts=self.job.counts).as_record()


class Scouting:
    def __init__(self, services: Services, options: ScoutOptions | None) -> None:
        self.has_model = options is not None
        if options:
            self._detector = services.models.detector(services.models.add(options.model))
            healthy_classes(self._detector.names, options.healthy)  # Refuses a misspelt name.
            self.camera, self._healthy = options.camera, options.healthy
        self._outputs = Outputs(services.out / "scout", services.store, notify=services.notify)
        self._tasks = services.tasks
        self.walk: Walk | None = None

    def start(self, source: Source | None) -> Task:
        """With no source, on the camera."""
        chosen = source or self.camera
        if chosen is None:
            raise LeafscopeError("there is no camera. Start leafscope with --scout SOURCE")
        job = ScoutJob(chosen, self._detector, self._outputs, healthy=self._healthy)
        task = self._tasks.start(
            "scout", None, lambda own: job.run(own.advance_to), chosen.length, job.stop
        )
        self.walk = Walk(job, task, LiveView(job.monitor))
        return task


def open_recording(folders: Folders, text: str) -> Source:
    """A video, or a folder of photos. Never a camera or an address."""
    path = folders.allowed(text)
    if path.is_dir() and not all(map(folders.hold, find_images([path]))):
        raise ForbiddenError(f"this folder holds a link that leads {OUTSIDE}")
    if not path.is_dir() and not (path.is_file() and path.suffix.lower() in VIDEO_SUFFIXES):
        raise LeafscopeError("choose a video, or a folder of photos")
    return open_source(Path(path))


def findings_of(store: sqlite3.Connection, run: CameraRun) -> Record:
    """Its summary or, for a walk that has not ended, what its leaves add up to."""
    if summary := next(read_events(store, run.id, "summary"), None):
        return summary
    leaves = [(leaf["class"], leaf["diseased"]) for leaf in read_events(store, run.id, "leaf")]
    counts = Counter(name for name, _ in leaves)
    healthy = frozenset(name for name, is_diseased in leaves if not is_diseased)
    return Findings(tuple(counts), healthy, counts, frames=run.frames).as_record()
