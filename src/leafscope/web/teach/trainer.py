"""Running a project's trainings, one at a time, and judging each when it ends."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any

from leafscope.core.errors import LeafscopeError
from leafscope.core.messages import Message, message_of
from leafscope.inference.limits import weakness
from leafscope.inference.model_file import bundled_models
from leafscope.records.store import open_store
from leafscope.teach import trainings
from leafscope.teach.judging import Rival, by_square, judge_training
from leafscope.teach.projects import Project, set_proposer
from leafscope.teach.trainings import Training, TrainingRequest
from leafscope.training.run_folder import RunFolder
from leafscope.web.errors import ConflictError
from leafscope.web.services import Services
from leafscope.web.tasks import Task

_KIND = "training"
_NICENESS = 10
_LOW_PRIORITY = getattr(subprocess, "BELOW_NORMAL_PRIORITY_CLASS", 0)


def can_train() -> bool:
    return all(map(find_spec, ("torch", "lightning", "timm", "onnx", "safetensors")))


@dataclass
class Live:
    """The training that is running."""

    training: int
    stage: Message = field(default_factory=lambda: Message("teach.copying-labels"))
    percent: int = 0
    notes: list[Message] = field(default_factory=list)


class Trainer:
    def __init__(self, services: Services, on_new_proposer: Callable[[int], object]) -> None:
        self._services, self._models = services, services.models
        self._on_new_proposer = on_new_proposer
        self._lock = threading.Lock()
        self._live: Live | None = None

    @property
    def live(self) -> Live | None:
        task = self._services.tasks.of(_KIND, None)
        return self._live if task and task.is_running else None

    @property
    def starting_points(self) -> list[str]:
        """The bundled models that know real crops. They come with weights to train on."""
        offered = (name for name in bundled_models() if name in self._models.names)
        return [name for name in offered if not self._models.card(name).simulated]

    def model_of(self, training: Training) -> str | None:
        """None until it is done, and once its file has gone."""
        file = RunFolder(training.folder).model
        return self._models.name_of(file) if training.status == "done" and file.exists() else None

    def start(self, project: Project, request: TrainingRequest) -> Training:
        if request.start_from and request.start_from not in (names := self.starting_points):
            raise LeafscopeError(
                Message("teach.no-such-model", name=request.start_from, names=names)
            )
        with self._lock, open_store(self._services.store) as store:
            self._require_free()
            earlier = map(self.model_of, trainings.list_trainings(store, project.id))
            previous = next(filter(None, earlier), project.proposer)
            training = trainings.begin_training(store, project, request, previous)
            self._launch(training)
        return training

    def resume(self, training: Training) -> None:
        with self._lock, open_store(self._services.store) as store:
            if training.status != "done":
                self._require_free()
                trainings.set_status(store, training.id, "running")
                self._launch(training)

    def stop(self, training: Training) -> None:
        """One that ends only because the server does is not `stopped`, and goes on with it."""
        with self._lock, open_store(self._services.store) as store:
            trainings.set_status(store, training.id, "stopped")
            task = self._services.tasks.of(_KIND, None)
            if task and self._live and self._live.training == training.id:
                task.cancel()

    def resume_interrupted(self) -> None:
        with open_store(self._services.store) as store, suppress(LeafscopeError):
            for training in trainings.running_trainings(store)[-1:]:
                self.resume(training)

    def _require_free(self) -> None:
        if not can_train():
            raise LeafscopeError(Message("core.needs-training-extra"))
        if self.live:
            raise ConflictError(Message("teach.already-training"))

    def _launch(self, training: Training) -> None:
        training.inputs.mkdir(parents=True, exist_ok=True)
        worker = [sys.executable, "-m", "leafscope.web.teach.worker"]
        has_belt = self._models.in_use("belt") is not None  # Its frames cannot wait.
        with training.log.open("ab") as log:
            process = subprocess.Popen(
                [*worker, str(self._services.store), str(training.id)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                creationflags=_LOW_PRIORITY if has_belt else 0,
            )
        if has_belt and sys.platform != "win32":
            os.setpriority(os.PRIO_PROCESS, process.pid, os.nice(0) + _NICENESS)
        live = self._live = Live(training.id)
        self._services.tasks.start(
            _KIND,
            None,
            lambda task: self._follow(task, process, training, live),
            100,
            lambda: process.stdin and process.stdin.close(),
        )

    def _follow(
        self, task: Task, process: "subprocess.Popen[bytes]", training: Training, live: Live
    ) -> None:
        latest: dict[str, Any] = {}
        with process:
            for line in process.stdout or ():
                latest |= json.loads(line)
                live.percent = task.done = latest.get("done", 0)
                live.stage = Message.from_json(latest.get("stage", live.stage))
                live.notes = [Message.from_json(note) for note in latest.get("notes", ())]
        with open_store(self._services.store) as store:
            try:
                if latest.get("outcome") == "done":
                    live.stage = Message("teach.judging")
                    self._finish(store, training, live.notes)
                elif latest.get("outcome") != "stopped" and not task.stop.is_set():
                    crash = Message("teach.training-crashed", file=training.log)
                    raise LeafscopeError(Message.from_json(latest.get("cause", crash)))
            except (LeafscopeError, OSError) as error:
                trainings.set_status(store, training.id, "failed", message_of(error))
                raise

    def _finish(self, store: sqlite3.Connection, training: Training, notes: list[Message]) -> None:
        run, start = RunFolder(training.folder), training.request.start_from
        name = self._models.name_of(run.model)
        verdict = judge_training(
            store,
            training,
            self._models.card(name),
            by_square(store, training, run.read_held_out()),
            seen_before=self._models.card(start).trained_on if start else (),
            rival=self._rival(store, training),
        )
        verdict.notes = notes
        # Proposals that were kept flatter the old model, which could otherwise stay for ever.
        is_worse = verdict.comparison and verdict.comparison.outcome == "worse"
        if not (is_worse and weakness(self._models.card(name))):
            set_proposer(store, training.project, name)
        trainings.set_status(store, training.id, "done", verdict=verdict)
        shutil.rmtree(training.unlabelled, ignore_errors=True)
        self._on_new_proposer(training.project)

    def _rival(self, store: sqlite3.Connection, training: Training) -> Rival | None:
        name = training.previous
        if name is None or name not in self._models.names:
            return None
        for earlier in trainings.list_trainings(store, training.project):
            if self.model_of(earlier) == name:
                held_out = by_square(store, earlier, RunFolder(earlier.folder).read_held_out())
                taught = {lesson.square for lesson in trainings.read_lessons(store, earlier.id)}
                return Rival(name, self._models.detector(name), held_out, taught)
        return Rival(name, self._models.detector(name))
