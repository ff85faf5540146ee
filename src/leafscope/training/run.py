"""A training run from start to end: read, plan, fit, export."""

import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from leafscope.core.files.outputs import remove_drafts
from leafscope.core.messages import Message
from leafscope.datasets.dataset import Dataset
from leafscope.datasets.leaks.seen import without_seen
from leafscope.datasets.preparing import for_learning
from leafscope.inference.limits import weakness
from leafscope.inference.model_file import ModelCard
from leafscope.training.finishing import export_run
from leafscope.training.frozen.fitting import fit_ensemble
from leafscope.training.frozen.unlabelled import other_photos
from leafscope.training.listener import Listener
from leafscope.training.loop.fitting import fit_network
from leafscope.training.loop.machine import keep_freed_memory, pick_accelerator
from leafscope.training.plan import Plan
from leafscope.training.planning import check_same_photos, make_plan
from leafscope.training.run_folder import RunFolder
from leafscope.training.session import Session
from leafscope.training.settings import TrainSettings
from leafscope.training.student.fitting import fit_student
from leafscope.training.student.planning import with_student


@dataclass(frozen=True)
class PreparedTraining:
    data: Path
    folder: RunFolder
    settings: TrainSettings
    listener: Listener
    began: float

    def run(self, plan: Plan | None) -> ModelCard:
        """Go on with `plan`, or with None begin a run."""
        pick_accelerator(self.settings)
        if plan:
            dataset = self.photos_of(plan)
            unlabelled = _unlabelled(plan, dataset)
            remove_drafts(self.folder.path)
        else:
            use_all = self.settings.cross_validate
            dataset, folds = for_learning(self.data, use_all=use_all, progress=self._heed_stop)
            plan = make_plan(self.settings, self.data, dataset, folds)
            unlabelled = _unlabelled(plan, dataset)
            plan = with_student(plan, dataset, unlabelled)
        session = self._session(plan, dataset)
        for note in (*plan.notes, *_note_on_unlabelled(plan, unlabelled)):
            self.listener.note(note)
        keep_freed_memory()
        if plan.teaching:
            network, session = fit_student(session, plan.teaching.teacher, unlabelled)
        elif plan.spec.is_frozen:
            network = fit_ensemble(session, unlabelled)
        else:
            network = fit_network(session)
        self.listener.begin(Message("training.exporting"))
        card = export_run(network.cpu(), session)
        shutil.rmtree(self.folder.teacher, ignore_errors=True)
        if cause := weakness(card):
            self.listener.note(Message("training.weak", cause=cause))
        return card

    def assist(self) -> None:
        """The part of any process but the first."""
        deadline = time.monotonic() + 600
        while time.monotonic() < deadline and (
            not self.folder.path.exists() or self.folder.is_empty()
        ):
            time.sleep(1)
        plan = self.folder.read_plan()
        keep_freed_memory()
        fit_network(self._session(plan, self.photos_of(plan)), is_first=False)

    def photos_of(self, plan: Plan) -> Dataset:
        """The dataset, divided as it was when the run began."""
        dataset, _ = for_learning(self.data, use_all=bool(plan.folds), progress=self._heed_stop)
        check_same_photos(plan, dataset)
        return dataset

    def _session(self, plan: Plan, dataset: Dataset) -> Session:
        dataset = without_seen(dataset, plan.card.trained_on)
        clock = self.began, plan.fitting_seconds
        return Session(plan, dataset, self.folder, self.settings, self.listener, *clock)

    def _heed_stop(self, done: int, total: int) -> None:
        self.listener.advance(0)


def _unlabelled(plan: Plan, dataset: Dataset) -> list[Path]:
    folder = plan.request.unlabelled
    return other_photos(folder, dataset) if folder and plan.uses_unlabelled else []


def _note_on_unlabelled(plan: Plan, photos: list[Path]) -> list[Message]:
    if not plan.request.unlabelled:
        return []
    if plan.uses_unlabelled:
        return [Message("training.unlabelled", count=len(photos))]
    return [Message("training.unlabelled-unused", name=plan.card.network)]
