"""What a run leaves and shows as it goes: checkpoints, figures, curves and progress."""

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np
from lightning.pytorch import Callback

from leafscope.core.detections import Detections
from leafscope.core.drawing import annotate
from leafscope.core.errors import LeafscopeError
from leafscope.core.images import write_image
from leafscope.core.plots import figure, save_figure
from leafscope.core.tables import write_csv
from leafscope.datasets.dataset import Sample
from leafscope.evaluation.calibration import break_even_confidence
from leafscope.evaluation.metrics import score
from leafscope.evaluation.predicting import match_model
from leafscope.training.loop.learner import Learner
from leafscope.training.losses.loss import PARTS
from leafscope.training.run_folder import RunFolder
from leafscope.training.torch_engine import as_model

_VALIDATIONS = 5
_COLUMNS = ("epoch", "seconds", *PARTS, "val_map50", "val_map50_95", "val_count_error")


class Listener(Protocol):
    def say(self, message: str) -> None: ...

    def advance(self, progress: float) -> None:
        """How much of the run is done, from 0 to 1."""


class Logbook(Callback):
    def __init__(
        self, learner: Learner, folder: RunFolder, val: Sequence[Sample], listener: Listener
    ) -> None:
        self.learner, self.folder, self.val, self.listener = learner, folder, val, listener

    def on_train_start(self, *_: object) -> None:
        if self.learner.global_rank == 0:
            self._draw_a_batch()

    def on_train_batch_end(self, *_: object) -> None:
        if self.learner.global_rank == 0:
            self.listener.advance(self.learner.progress)

    def on_train_epoch_end(self, *_: object) -> None:
        learner = self.learner
        before = (learner.history[-1]["progress"] or 0) if learner.history else 0
        row = learner.close_epoch()
        if not all(math.isfinite(row[part] or 0) for part in PARTS):
            raise LeafscopeError(
                "training diverged: the loss is not a number. Try another --recipe"
            )
        is_due = int(learner.progress * _VALIDATIONS) > int(before * _VALIDATIONS)
        if learner.global_rank == 0:
            if is_due:
                self._validate(row)
            self._write_figures(
                with_curves=learner.progress == 1 or (is_due and learner.seconds > 120)
            )
            self.listener.say(_line(row))
        learner.trainer.save_checkpoint(self.folder.checkpoint)

    def _validate(self, row: dict[str, float | None]) -> None:
        model = as_model(self.learner.averaged, self.learner.plan.card)
        matches = match_model(model, self.val)
        figures = score(matches, break_even_confidence(matches)).figures
        row.update({f"val_{key}": value for key, value in figures.items()})

    def _write_figures(self, with_curves: bool) -> None:
        history = self.learner.history
        write_csv(self.folder.metrics, _COLUMNS, (map(row.get, _COLUMNS) for row in history))
        if not with_curves:
            return
        with figure(12, 3) as drawn:
            for axes, key in zip(drawn.subplots(1, 4), (*PARTS, "val_map50"), strict=True):
                known = [(row["epoch"], row[key]) for row in history if row.get(key) is not None]
                axes.plot(*zip(*known, strict=True), marker=".")
                axes.set(title=key.replace("_", " "), xlabel="epoch")
            save_figure(drawn, self.folder.path / "losses.png")

    def _draw_a_batch(self) -> None:
        names, drawn = self.learner.plan.card.names, []
        for place in range(16):
            scene = self.learner.pictures[0, place, False]
            truth = Detections.of(scene.boxes, np.ones(len(scene.boxes)), scene.classes, names)
            captions = [names[index] if len(names) > 1 else "" for index in truth.classes]
            picture = annotate(scene.pixels, truth, captions=captions, longest=400)
            drawn.append(np.pad(picture, ((2, 2), (2, 2), (0, 0))))
        rows = [np.hstack(drawn[start : start + 4]) for start in range(0, 16, 4)]
        write_image(self.folder.path / "batch.jpg", np.vstack(rows))


def _line(row: dict[str, float | None]) -> str:
    seconds, progress = row["seconds"] or 0, row["progress"] or 1
    shown = [key for key in (*PARTS, "val_map50") if row.get(key) is not None]
    figures = "  ".join(f"{key} {row[key]:.3f}" for key in shown)
    return f"epoch {row['epoch']}  {figures}  {seconds * (1 / progress - 1) / 60:.1f} min left"
