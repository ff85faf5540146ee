"""Training a teacher and then its student, within one run's time."""

import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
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
from leafscope.training.frozen.unlabelled import LENIENCE, shift_scores
from leafscope.training.listener import Part
from leafscope.training.loop.fitting import fit_network
from leafscope.training.plan import Plan
from leafscope.training.run_folder import RunFolder
from leafscope.training.session import Session
from leafscope.training.student.labelling import label_views
from leafscope.training.torch_engine import as_model

_TAUGHT, _JUDGED, _LABELLED = 0.39, 0.4, 0.5
"""How much of the time has gone when the teacher has learned, been scored, and labelled."""
_SECONDS_A_VIEW, _MOST_VIEWS = 1.5, 600
"""The student needs about that long to learn from one."""
_MOST_JUDGED, _JUDGED_BOXES = 40, 150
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
    teacher = fit_ensemble(teaching, unlabelled)
    if not teaching.folder.held_out.exists():
        _score_on_val(teacher, teaching, _stage(session, _TAUGHT, _JUDGED))
    views, by_teacher = _labelled_views(teacher, teaching, unlabelled, session), teaching.held_out()
    judged = _enough_to_judge_on(list(by_teacher))
    student = fit_network(_studying(session, views, judged))

    by_student = dict(
        zip(judged, predict(as_model(student, session.plan.card), judged), strict=True)
    )
    large, small = (
        score(session.matched(judged, [found[each] for each in judged]), 1).figures["map50"] or 0
        for found in (by_teacher, by_student)
    )
    if small < large - _MOST_LOSS:
        session.listener.note(Message("training.kept-teacher", large=large, small=small))
        session.save_held_out(list(by_teacher), list(by_teacher.values()))
        return teacher, replace(teaching, folder=session.folder)
    if session.plan.folds:
        # The teacher has seen these photos, and may have passed their labels on in like ones.
        kept = by_student if small < large else by_teacher
        confidence = session.save_held_out(list(kept), list(kept.values()))
        own = break_even_confidence(session.matched(judged, list(by_student.values())))
        shift_scores(student, own, confidence)
    return student, session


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


def _labelled_views(
    teacher: Network, teaching: Session, unlabelled: Sequence[Path], session: Session
) -> list[Sample]:
    folder, card = teaching.folder.path / "views", teaching.plan.card
    if not (file := folder / "boxes.json").exists():
        session.listener.begin(Message("training.labelling-for-student"))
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


def _enough_to_judge_on(samples: Sequence[Sample]) -> list[Sample]:
    before = accumulate((len(sample.boxes) for sample in samples), initial=0)
    return [sample for sample, boxes in zip(samples, before, strict=False) if boxes < _JUDGED_BOXES]


def _studying(session: Session, views: list[Sample], judged: list[Sample]) -> Session:
    """The student's session, whose val split is `judged`."""
    others = (sample for sample in session.train if sample not in judged)
    splits = {"train": [*views, *others], "val": judged}
    return replace(
        session,
        plan=session.plan.model_copy(update={"folds": ()}),
        dataset=replace(session.dataset, splits=splits),
        listener=Part(session.listener, _LABELLED, 1),
        began=time.monotonic(),
        seconds=(1 - _LABELLED) * session.seconds,
    )
