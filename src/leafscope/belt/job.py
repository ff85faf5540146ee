"""A run of the belt: frames in, one stored verdict per bunch out."""

import dataclasses
import time
from contextlib import closing
from importlib.metadata import version

import numpy as np
from pydantic import TypeAdapter

from leafscope.belt.detect_lines import DetectedFrame, DetectLines
from leafscope.belt.judge import BeltJudge, BeltState, Judged
from leafscope.belt.report import write_belt_report
from leafscope.belt.rule import (
    DEFAULT_LIMIT,
    Bunches,
    Rule,
    check_limit,
    loosening_rate,
    verdict_for,
)
from leafscope.belt.snapshots import Snapshots
from leafscope.belt.summary import DEFAULT_SHIFTS, Shifts, Summary
from leafscope.core.detections import Detections
from leafscope.core.errors import LeafscopeError
from leafscope.inference.video.frames import Finder, Frame, Item, Outage, Source, Unreadable
from leafscope.inference.video.monitor import Monitor
from leafscope.inference.video.recordings import identity_of
from leafscope.records.events import Event, iso_time, read_events, trouble_event
from leafscope.records.jobs import Job
from leafscope.records.recorder import Outputs, Recorder, record_run

_STATE = TypeAdapter(BeltState)
_CLASSES_SHOWN = ("stem", "bunch")


class BeltJob(Job[Summary]):
    """`run` blocks. Other threads may read `monitor`, set `limit` and call `stop`.

    Started again on the same camera, or on the same files with the same settings, it goes on with
    the same run. `detector` may be None only for `DetectLines`.
    """

    def __init__(
        self,
        source: Source,
        detector: Finder | None,
        outputs: Outputs,
        *,
        limit: int = DEFAULT_LIMIT,
        rule: Rule | None = None,
        quota_mb: float = 500,
        shifts: Shifts = DEFAULT_SHIFTS,
    ) -> None:
        super().__init__(source.length)
        self.limit = limit
        self.source, self._detector, self._outputs = source, detector, outputs
        self._rule, self._quota_bytes, self._shifts = rule or Rule(), quota_mb * 1e6, shifts
        if isinstance(source, DetectLines):
            # A file in which nothing was found, or only stems, names no class of bunch.
            if not set(source.names) <= {self._rule.stem_class, self._rule.bunch_class}:
                self._rule.check_names(source.names, source.label)
            self.monitor = Monitor(simulated=source.simulated)
        elif detector:
            self._rule.check_names(detector.names, "the model")
            self.monitor = Monitor(simulated=detector.card.simulated)
        else:
            raise LeafscopeError("judging pictures needs a model")

    @property
    def limit(self) -> int:
        """Applies to every bunch judged from now on."""
        return self._limit

    @limit.setter
    def limit(self, limit: int) -> None:
        self._limit = check_limit(limit)

    def work(self) -> Summary:
        arguments = self.source, self._detector, self._outputs, self.monitor, self.stopping
        with record_run("belt", *arguments, identity=self._identity()) as recorder:
            run, journal = recorder.run, recorder.journal
            self.run_id = run.id
            self._snapshots = Snapshots(recorder.folder, self._quota_bytes)
            self._judge = BeltJudge(_STATE.validate_json(run.state) if run.state else None)
            journal.state = lambda: _STATE.dump_json(self._judge.state).decode()
            is_live = self.source.kind == "live"
            if is_live:
                journal.save(self._events(self._judge.interrupt()))
            else:
                self._repeat_stored(recorder)
            self._unwatched_since = run.watched_until
            # A video goes back one frame, for the tracker to compare the next with.
            skip = max(0, run.frames - (self.source.kind == "video"))
            with closing(self.source.read(self.stopping, skip)) as items:
                for item in items:
                    self._take(item, recorder)
                    self.advance_to(journal.frames)
            # A file that is stopped halfway keeps its open bunches for the next start.
            is_over = is_live or not self.stopping.is_set() or self.source.identity is None
            journal.save(self._events(self._judge.interrupt()) if is_over else [], finished=is_over)
            return write_belt_report(recorder.store, run.id, recorder.folder, self._shifts)

    def _identity(self) -> str | None:
        if self.source.identity is None:
            return None
        if self.source.kind == "live":
            # A line is one run whatever its settings, but a trial must not join its real records.
            return self.source.identity + " simulated" * self.monitor.simulated
        model = self._detector and (identity_of([self._detector.path]), self._detector.confidence)
        settings = version("leafscope"), model, self.limit, dataclasses.astuple(self._rule)
        return f"{self.source.identity} {settings}"

    def _repeat_stored(self, recorder: Recorder) -> None:
        """Tell the caller, though not the broker, what earlier starts found in these files."""
        if recorder.run.frames:
            self._outputs.notify(
                f"Run {recorder.run.id} has already read {recorder.run.frames} frames of this: "
                "going on from there."
            )
        for record in read_events(recorder.store, recorder.run.id):
            self._outputs.on_event(record)

    def _take(self, item: Item, recorder: Recorder) -> None:
        journal = recorder.journal
        if isinstance(item, Unreadable):
            journal.add([trouble_event(item)])
        elif isinstance(item, Outage):
            recorder.announce(item)
            judged = self._events(self._judge.interrupt())
            journal.watched_until = item.end or item.start
            journal.add([*self._downtime(item.start), *judged, trouble_event(item)])
        elif item.index < journal.frames:
            self._judge.tracker.prime(item.pixels)
        else:
            bunches = self._rule.apply(self._detect(item))
            judge = self._judge.judge_photo if item.image else self._judge.watch
            events = self._events(judge(item, bunches), item)
            journal.frames = item.index + 1
            if self.source.kind == "live":
                journal.watched_until = item.clock
            journal.add([*self._downtime(item.clock or time.time()), *events])
            if item.pixels.size:
                self._show(item, bunches)
                recorder.film(item)

    def _detect(self, frame: Frame) -> Detections:
        if isinstance(frame, DetectedFrame):
            return frame.found
        assert self._detector
        return self._detector(frame.pixels)

    def _downtime(self, now: float) -> list[Event]:
        since, self._unwatched_since = self._unwatched_since, None
        if since is None or since >= now:
            return []
        return [trouble_event(Outage(since, "leafscope was not running", now))]

    def _events(self, judged: list[Judged], frame: Frame | None = None) -> list[Event]:
        return [self._event(each, frame) for each in judged]

    def _event(self, judged: Judged, frame: Frame | None) -> Event:
        tally, limit = judged.tally, self.limit
        verdict = verdict_for(tally.stems, limit, whole=tally.is_whole)
        snapshot = None
        if verdict == "unqualified" and judged.view:
            title = f"Unqualified: {tally.stems} stems, limit {limit}"
            title += " · simulated model" * self.monitor.simulated
            snapshot = self._snapshots.save(judged.number, judged.view, title)
        place = {"image": frame.image} if frame and frame.image else {"time": round(tally.time, 3)}
        body = {
            **place,
            "box": [round(side, 1) for side in tally.box],
            "stems": tally.stems,
            "rate": loosening_rate(tally.stems, limit) if tally.is_whole else None,
            "verdict": verdict,
            "limit": limit,
            "whole": tally.is_whole,
            "frames": tally.frames,
            "clock": iso_time(tally.clock),
            "snapshot": snapshot,
            "simulated": self.monitor.simulated,
        }
        return Event("bunch", body, tally.clock, key=str(judged.number))

    def _show(self, frame: Frame, bunches: Bunches) -> None:
        counts = dict(enumerate(bunches.counts)) if frame.image else self._judge.counts_so_far()
        captions = [""] * len(bunches.stem_boxes) + [
            f"{counts[row]} stems: {verdict_for(counts[row], self.limit)}" if row in counts else ""
            for row in range(len(bunches.boxes))
        ]
        classes = [0] * len(bunches.stem_boxes) + [1] * len(bunches.boxes)
        boxes = np.vstack([bunches.stem_boxes, bunches.boxes])
        found = Detections.of(boxes, np.ones(len(boxes)), classes, _CLASSES_SHOWN)
        title = f"{self._judge.state.judged} judged · limit {self.limit}"
        self.monitor.show(frame.pixels, found, captions, title)
