"""A scouting walk: frames in; leaves counted once, and nozzle commands, out."""

import time
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from leafscope.core.arrays import Mask
from leafscope.core.detections import Detections
from leafscope.core.drawing import PALETTE
from leafscope.core.photo_metadata import read_position
from leafscope.inference.video.frames import Finder, Frame, Outage, Source, Unreadable
from leafscope.inference.video.monitor import Monitor
from leafscope.records.events import Event, Listener, Record, iso_time, trouble_event
from leafscope.records.jobs import Job
from leafscope.records.recorder import Outputs, Recorder, record_run
from leafscope.scout.findings import Findings, Place
from leafscope.scout.leaves import Leaf, LeafCounter, healthy_classes, one_box_per_leaf
from leafscope.scout.nozzles import Nozzles, Sprayer
from leafscope.scout.report import write_scout_report


class ScoutJob(Job[Record]):
    """`run` blocks. Other threads may read `monitor`, `counts` and `opened`, and call `stop`.

    `on_nozzles` hears the decision for every frame; the records keep only the changes.
    """

    def __init__(
        self,
        source: Source,
        detector: Finder,
        outputs: Outputs,
        *,
        healthy: Sequence[str] = (),
        nozzles: Nozzles | None = None,
        on_nozzles: Listener = lambda record: None,
    ) -> None:
        super().__init__(source.length)
        self.source, self._detector, self._outputs = source, detector, outputs
        self._nozzles, self._on_nozzles = nozzles, on_nozzles
        self.findings = Findings(detector.names, healthy_classes(detector.names, healthy))
        self.monitor = Monitor(simulated=detector.card.simulated)
        self.counts: Counter[str] = Counter()
        """Leaves so far by class, those still in view included."""
        self.opened = [False] * nozzles.count if nozzles else []
        self._counter = LeafCounter()
        self._sprayer: Sprayer | None = None

    def work(self) -> Record:
        """Return the summary, with the `folder` that holds the report."""
        arguments = self.source, self._detector, self._outputs, self.monitor, self.stopping
        with record_run("scout", *arguments) as recorder:
            self.run_id = recorder.run.id
            try:
                self._follow_source(recorder)
            finally:
                # Also after a failure, so that the leaves still being followed are not lost.
                leaves = [self._leaf_event(leaf) for leaf in self._counter.finish()]
                self.findings.frames_not_followed = self._counter.tracker.frames_not_followed
                summary = self.findings.as_record() | {"simulated": self.monitor.simulated}
                last = [*self._close_nozzles(), *leaves, Event("summary", summary)]
                recorder.journal.save(last, finished=True)
            write_scout_report(recorder.store, recorder.run, recorder.folder, self.findings)
            return summary | {"run": self.run_id, "folder": str(recorder.folder)}

    def _follow_source(self, recorder: Recorder) -> None:
        with closing(self.source.read(self.stopping)) as items, ExitStack() as stack:
            if self._nozzles and self._outputs.mqtt:
                sprayer = Sprayer(self._outputs.mqtt, self._nozzles.count, self._outputs.notify)
                self._sprayer = stack.enter_context(closing(sprayer))
            for item in items:
                if isinstance(item, Frame):
                    self._take(item, recorder)
                else:
                    recorder.journal.add([*self._close_nozzles(), trouble_event(item)])
                if isinstance(item, Outage):
                    recorder.announce(item)
                elif isinstance(item, Unreadable):
                    self.findings.unreadable.append(item.message)
                self.advance_to(self.findings.frames)

    def _take(self, frame: Frame, recorder: Recorder) -> None:
        is_live = self.source.kind == "live"
        arrived = frame.clock if is_live and frame.clock else time.time()
        found = one_box_per_leaf(self._detector(frame.pixels))
        events = self._spray(frame, found, arrived)
        position = read_position(Path(frame.image)) if frame.image else None
        leaves = self._counter.watch(frame, found)
        events += [self._leaf_event(leaf, frame, position) for leaf in leaves]
        if position:
            diseased = sum(leaf.name not in self.findings.healthy for leaf in leaves)
            self.findings.places.append(Place(*position, len(leaves), diseased))
        self.findings.frames += 1
        self.counts = self.findings.counts + self._counter.still_followed()
        recorder.journal.frames = self.findings.frames
        recorder.journal.watched_until = frame.clock if is_live else None
        recorder.journal.add(events)
        self._show(frame, found)
        recorder.film(frame)

    def _show(self, frame: Frame, found: Detections) -> None:
        title = f"{self.counts.total()} leaves"
        if self.opened:
            title += " · " + "".join("■" if is_open else "□" for is_open in self.opened)
        # Healthy leaves are drawn in white, and no disease is.
        white = PALETTE.index("#ffffff")
        colours = np.where(
            self._is_diseased(found), found.classes + (found.classes >= white), white
        )
        captions = [found.names[index] for index in found.classes]
        self.monitor.show(frame.pixels, replace(found, classes=colours), captions, title)

    def _is_diseased(self, found: Detections) -> Mask:
        return np.array([found.names[i] not in self.findings.healthy for i in found.classes], bool)

    def _spray(self, frame: Frame, found: Detections, arrived: float) -> list[Event]:
        if not self._nozzles:
            return []
        if frame.image:
            self._nozzles.forget()
        diseased = found.boxes[self._is_diseased(found)]
        opened = self._nozzles.decide(diseased, frame.pixels.shape[1], frame.time)
        if self._sprayer:
            self._sprayer.command(opened, time.time() - arrived)
        place = {"image": frame.image} if frame.image else {"time": round(frame.time, 3)}
        return self._tell_nozzles(opened, {"frame": frame.index, **place}, frame.clock)

    def _close_nozzles(self) -> list[Event]:
        if not self._nozzles:
            return []
        self._nozzles.forget()
        if self._sprayer:
            self._sprayer.close_all()
        return self._tell_nozzles([False] * self._nozzles.count, {"frame": None}, None)

    def _tell_nozzles(self, opened: list[bool], place: Record, clock: float | None) -> list[Event]:
        body = {**place, "open": opened, "simulated": self.monitor.simulated}
        self._on_nozzles({"event": "nozzles", "run": self.run_id, **body})
        has_changed, self.opened = opened != self.opened, opened
        return [Event("nozzles", body, clock)] if has_changed else []

    def _leaf_event(
        self, leaf: Leaf, frame: Frame | None = None, position: tuple[float, float] | None = None
    ) -> Event:
        self.findings.add(leaf)
        best = leaf.best
        place = {"image": frame.image} if frame and frame.image else {"time": round(best.time, 3)}
        latitude, longitude = position or (None, None)
        body = {
            **place,
            "class": leaf.name,
            "diseased": leaf.name not in self.findings.healthy,
            "score": round(best.score, 4),
            "box": [round(side, 1) for side in best.box.tolist()],
            "frames": leaf.frames,
            "clock": iso_time(best.clock),
            "latitude": latitude,
            "longitude": longitude,
            "simulated": self.monitor.simulated,
        }
        return Event("leaf", body, best.clock)
