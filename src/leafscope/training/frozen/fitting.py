"""Training the ensemble. Teachers each leave out a fold, and are scored on it; students then learn
from every photo, and from the teachers' boxes on the unlabelled ones."""

import math
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from leafscope.core.detections import Detections
from leafscope.core.messages import Message
from leafscope.evaluation.predicting import predict
from leafscope.networks.frozen import FrozenBackbone
from leafscope.networks.network import Network
from leafscope.training.data.dataset import TrainingDataset
from leafscope.training.frozen.bank import Encoded
from leafscope.training.frozen.encoding import Encoder
from leafscope.training.frozen.members import Member, alone, train_member
from leafscope.training.frozen.schedule import Schedule, Stage, in_turns, side_by_side
from leafscope.training.frozen.unlabelled import count_alike, pseudo_labelled
from leafscope.training.loop.checkpoints import AtomicCheckpoints, read_checkpoint
from leafscope.training.loop.learner import Row
from leafscope.training.loop.logbook import draw_batch, draw_curves, write_metrics
from leafscope.training.loop.machine import pick_accelerator
from leafscope.training.losses.loss import PARTS
from leafscope.training.session import Session
from leafscope.training.torch_engine import as_model

_LEAST_STEPS = 20
_WEIGHTS = {"encode": 5, "teach": 6, "label": 3, "study": 5}
_MOST_FOR_SCORING = 0.3
"""Of the time left. Where large photos would take more, only some of them are scored."""


def fit_ensemble(session: Session, unlabelled: Sequence[Path]) -> Network:
    network = session.first_network().to(pick_accelerator(session.settings)).eval()
    with session.decoded() as photos:
        session.keep_plan()
        draw_batch(session.folder, photos, session.plan.card.names)
        _Ensemble(network, session, photos).fit(unlabelled)
    return network


class _Ensemble:
    def __init__(self, network: Network, session: Session, photos: TrainingDataset) -> None:
        assert isinstance(network.backbone, FrozenBackbone)
        self.network, self.session, self.plan = network, session, session.plan
        self.encoder = Encoder(network.backbone, photos, self.plan)
        self.members = [Member(network, index) for index in range(self.plan.spec.members)]
        teachers = len(set(self.plan.folds) - {None}) or math.ceil(len(self.members) * 2 / 3)
        self.teachers = range(len(self.members))[:teachers]
        self.students = range(len(self.members))[teachers:]
        self.trained: list[int] = []
        self.history: list[Row] = []
        self.is_finished = False
        if session.folder.checkpoint.exists():
            saved = read_checkpoint(session.folder.checkpoint)
            network.load_state_dict(saved["state_dict"], strict=False)
            self.trained, self.history, self.is_finished = saved["ensemble"]
        elif not self.plan.start_from:
            self.encoder.set_statistics()

    def fit(self, unlabelled: Sequence[Path]) -> None:
        if self.is_finished:
            return
        session, say = self.session, self.session.listener.begin
        weights = {name: w for name, w in _WEIGHTS.items() if unlabelled or name != "label"}
        schedule = Schedule(session.listener, session.began + session.seconds, weights)

        say(Message("training.encoding"))
        labelled = self.encoder.labelled(schedule.begin("encode"))
        splits = session.dataset.splits
        schedule.keep_back(
            self.encoder.seconds_to_detect(splits.get("val", []) + splits.get("test", []))
        )
        say(Message("training.teaching", count=len(labelled)))
        self._train(self.teachers, labelled, schedule.begin("teach"))
        confidence = self._cross_validate(schedule) if self.plan.folds else None

        teachers, guessed = [self.members[index] for index in self.teachers], []
        if unlabelled:
            say(Message("training.labelling"))
            unseen = self.encoder.unlabelled(unlabelled, len(labelled), schedule.begin("label"))
            guessed = pseudo_labelled(unseen, teachers, labelled, self.plan.card, confidence)
        say(Message("training.studying", count=len(labelled) + len(guessed)))
        self._train(self.students, labelled + guessed, schedule.begin("study"))
        if guessed and confidence:
            count_alike(self.members, teachers, guessed, self.plan.card, confidence)
        draw_curves(session.folder, self.history)
        self.is_finished = True
        self._save()

    def _train(self, indices: range, pictures: Sequence[Encoded], stage: Stage) -> None:
        for together, turn in in_turns([n for n in indices if n not in self.trained], stage):
            for epochs in side_by_side(partial(self._train_one, pictures, turn), together):
                # Of the members' curves, the latest is kept.
                self.history = epochs
            self.trained += together
            write_metrics(self.session.folder, self.history)
            self._save()

    def _train_one(self, pictures: Sequence[Encoded], turn: Stage, index: int) -> list[Row]:
        own = [picture for picture in pictures if picture.fold != index]
        recipe = self.plan.recipe
        per_epoch = math.ceil(len(own) / recipe.batch)
        steps = per_epoch * (self.plan.request.epochs or recipe.epochs)

        def progress_after(done: int) -> float:
            return min(turn.share_done(done / steps), done / min(steps, _LEAST_STEPS))

        member, seed = self.members[index], [self.plan.seed, index]
        losses = train_member(member, own, recipe, seed, progress_after)
        seconds = round(time.monotonic() - self.session.began, 1)
        means = [np.mean(losses[n : n + per_epoch], 0) for n in range(0, len(losses), per_epoch)]
        return [
            {"epoch": epoch, "seconds": seconds, **dict(zip(PARTS, mean.tolist(), strict=True))}
            for epoch, mean in enumerate(means, 1)
        ]

    def _cross_validate(self, schedule: Schedule) -> float:
        """Score each photo with the teacher that left it out, and return their confidence."""
        session = self.session
        session.listener.begin(Message("training.cross-validating"))
        rows = [
            row
            for row, fold in enumerate(self.plan.folds)
            if fold in self.teachers and not session.train[row].model_labelled
        ]
        seconds = self.encoder.seconds_to_detect([session.train[row] for row in rows])
        affordable = _MOST_FOR_SCORING * schedule.seconds_left / seconds
        if affordable < 1:
            rows.sort(key=lambda row: not len(session.train[row].boxes))
            rows = rows[: max(len(self.teachers), int(affordable * len(rows)))]
        preds: dict[int, Detections] = {}
        for teacher in self.teachers:
            own = [row for row in rows if self.plan.folds[row] == teacher]
            model = as_model(alone(self.network, teacher), self.plan.card)
            for row, found in zip(
                own, predict(model, [session.train[n] for n in own]), strict=True
            ):
                preds[row] = found
                session.listener.advance(schedule.progress)
        rows.sort()
        return session.save_held_out([session.train[n] for n in rows], [preds[n] for n in rows])

    def _save(self) -> None:
        """All but the backbone's own weights, which never change."""
        fixed = {f"backbone.{name}" for name, _ in self.network.backbone.named_parameters()}
        tensors = {k: v for k, v in self.network.state_dict().items() if k not in fixed}
        saved = {"state_dict": tensors, "ensemble": [self.trained, self.history, self.is_finished]}
        AtomicCheckpoints().save_checkpoint(saved, self.session.folder.checkpoint)
