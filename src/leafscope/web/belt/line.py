"""The belt that this server watches."""

import threading
from dataclasses import dataclass, field
from pathlib import Path

from leafscope.belt.job import BeltJob
from leafscope.belt.rule import DEFAULT_LIMIT, Rule, check_limit
from leafscope.belt.summary import Shifts
from leafscope.inference.video.frames import Finder, Source
from leafscope.records.mqtt import Broker
from leafscope.records.recorder import Outputs
from leafscope.web.belt.preferences import keep_belt_limit, read_preferences
from leafscope.web.live_view import LiveView
from leafscope.web.tasks import Task, Tasks


@dataclass(frozen=True)
class BeltOptions:
    source: Source
    model: str
    confidence: float | None = None
    rule: Rule = field(default_factory=Rule)
    mqtt: Broker | None = None


class BeltLine:
    def __init__(
        self,
        options: BeltOptions,
        detector: Finder,
        outputs: Outputs,
        tasks: Tasks,
        preferences: Path,
        shifts: Shifts,
    ) -> None:
        self.source, self._rule, self._detector = options.source, options.rule, detector
        self._outputs, self._tasks, self._shifts = outputs, tasks, shifts
        self._preferences = preferences
        self._lock = threading.Lock()
        limit = read_preferences(preferences).belt_limits.get(self.source.label, DEFAULT_LIMIT)
        # Made now, so that a model without stems is refused before the server listens.
        self.job = self._new_job(limit)
        self.view = LiveView(self.job.monitor)
        self.task: Task | None = None

    def start(self) -> Task:
        with self._lock:
            job = self._new_job(self.job.limit)
            task = self._tasks.start(
                "belt", None, lambda own: job.run(own.advance_to), self.source.length, job.stop
            )
            self.job, self.view, self.task = job, LiveView(job.monitor), task
            return task

    def set_limit(self, limit: int) -> None:
        with self._lock:
            keep_belt_limit(self._preferences, self.source.label, check_limit(limit))
            self.job.limit = limit

    def _new_job(self, limit: int) -> BeltJob:
        parts = self.source, self._detector, self._outputs
        return BeltJob(*parts, limit=limit, rule=self._rule, shifts=self._shifts)
