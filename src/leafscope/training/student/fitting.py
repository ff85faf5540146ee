"""Training a teacher and then its student, within one run's time."""

import shutil
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from leafscope.core.detections import Detections
from leafscope.core.images.reading import upright_size
from leafscope.core.messages import Message
from leafscope.datasets.dataset import Sample
from leafscope.evaluation.calibration import break_even_confidence
from leafscope.evaluation.held_out import read_held_out, write_held_out
from leafscope.evaluation.metrics import score
from leafscope.evaluation.predicting import predict
from leafscope.networks.network import Network
from leafscope.training.frozen.fitting import fit_ensemble
from leafscope.training.frozen.schedule import Stage
from leafscope.training.frozen.unlabelled import LENIENCE
from leafscope.training.listener import Part
from leafscope.training.loop.fitting import fit_network
from leafscope.training.plan import Plan
from leafscope.training.run_folder import RunFolder
from leafscope.training.session import Session
from leafscope.training.student.labelling import label_views
from leafscope.training.student.planning import left_to_teacher
from leafscope.training.torch_engine import as_model

_TAUGHT, _JUDGED, _LABELLED = 0.27, 0.29, 0.41
"""How much of the time has gone when the teacher has learned, been scored, and labelled."""
_SECONDS_A_VIEW, _MOST_VIEWS = 1.5, 600
"""The student needs about that long to learn from one."""
_MOST_JUDGED = 40
_MOST_LOSS = 0.05
"""In mAP50. The teacher's is that of single detectors, so the ensemble is better still."""


def fit_student(
    session: Session, plan: Plan, unlabelled: Sequence[Path]
) -> tuple[Network, Session]:
    """The network to deliver, and its session. `plan` is the teacher's."""
    session.keep_plan()
    session.folder.teacher.mkdir(exist_ok=True)
    teaching = replace(
        session,
        plan=plan,
        folder=RunFolder(session.folder.teacher),
        listener=Part(session.listener, 0, _TAUGHT),
        seconds=_TAUGHT * session.seconds,
    )
    teacher = fit_ensemble(teaching, [])
    if not teaching.folder.held_out.exists():
        _score_on_val(teacher, teaching, _stage(session, _TAUGHT, _JUDGED))
    studying = _with_views(session, _labelled_views(teacher, teaching, unlabelled, session))
    student = fit_network(studying)

    judged = _held_out(teaching, studying.dataset.splits["val"])
    by_student = list(predict(as_model(student, session.plan.card), list(judged)))
    large, small = (
        score(session.matched(list(judged), preds), 1).figures["map50"] or 0
        for preds in (list(judged.values()), by_student)
    )
    if small >= large - _MOST_LOSS:
        return student, studying
    session.listener.note(Message("training.kept-teacher", large=large, small=small))
    shutil.copyfile(teaching.folder.held_out, session.folder.held_out)
    return teacher, replace(teaching, folder=session.folder)


def _stage(session: Session, start: float, end: float) -> Stage:
    return Stage(session.listener, (start, end), time.monotonic(), (end - start) * session.seconds)


def _score_on_val(teacher: Network, teaching: Session, stage: Stage) -> None:
    """On as many of its photos as there is time for."""
    val = [sample for sample in teaching.dataset.splits["val"] if len(sample.boxes)][:_MOST_JUDGED]
    model = as_model(teacher, teaching.plan.card)
    preds: list[Detections] = []
    while stage.share_done(len(preds) / len(val)) < 1 or not preds:
        preds += predict(model, [val[len(preds)]])
    teaching.save_held_out(val[: len(preds)], preds)


def _held_out(teaching: Session, samples: Sequence[Sample]) -> dict[Sample, Detections]:
    """The teacher's boxes on those of `samples` that have scored it."""
    scored = teaching.held_out()
    return {sample: scored[sample] for sample in samples if sample in scored}


def _labelled_views(
    teacher: Network, teaching: Session, unlabelled: Sequence[Path], session: Session
) -> list[Sample]:
    folder, card = teaching.folder.path / "views", teaching.plan.card
    if not (file := folder / "boxes.json").exists():
        session.listener.begin(Message("training.labelling"))
        scored = teaching.held_out()
        own = break_even_confidence(teaching.matched(list(scored), list(scored.values())))
        card = card.model_copy(update={"confidence": LENIENCE * own})
        wanted = max(2, round(min(_MOST_VIEWS, session.seconds / _SECONDS_A_VIEW)))
        stage, seed = _stage(session, _JUDGED, _LABELLED), session.plan.seed
        found = label_views(teacher, card, unlabelled, folder, stage, wanted=wanted, seed=seed)
        write_held_out(file, found, card.names, card.confidence)
    # By name, since the run may have moved before a resume.
    views = {folder / path.name: found for path, found in read_held_out(file).items()}
    return [
        Sample(path, *upright_size(path), found.boxes, found.classes, model_labelled=True)
        for path, found in views.items()
    ]


def _with_views(session: Session, views: list[Sample]) -> Session:
    """The student's session, in which the photos that score it are its val split."""
    splits, scored = dict(session.dataset.splits), left_to_teacher(session.plan, session.train)
    splits["train"] = [*views, *(sample for sample in session.train if sample not in scored)]
    splits["val"] = scored or splits["val"]
    return replace(
        session,
        plan=session.plan.model_copy(update={"folds": ()}),
        dataset=replace(session.dataset, splits=splits),
        listener=Part(session.listener, _LABELLED, 1),
        began=time.monotonic(),
        seconds=(1 - _LABELLED) * session.seconds,
    )
