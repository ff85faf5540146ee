"""The Lightning module: one step of learning, its schedule, and the EMA of the weights."""

import math
import time
from copy import deepcopy
from typing import Any

import torch
from lightning.pytorch import LightningModule
from torch import Tensor, nn
from torch.optim.swa_utils import get_ema_multi_avg_fn
from torch.utils.data import DataLoader

from leafscope.inference.engines.base import usable_cores
from leafscope.networks.backbones import PretrainedBackbone
from leafscope.networks.network import Network
from leafscope.training.data.augmentation import TrainingSample
from leafscope.training.data.dataset import Batch, EpochSampler, Moment, TrainingDataset, collate
from leafscope.training.loop.machine import avoid_slow_bf16
from leafscope.training.loop.optimisers import make_optimiser, set_lr
from leafscope.training.losses.agreement import disagreement, outputs_when_turned
from leafscope.training.losses.loss import PARTS, DetectionLoss
from leafscope.training.plan import Plan

Row = dict[str, float | None]
"""One epoch's figures."""
_CLASSIC_STEP = 64
_LONGEST_GRADIENT = 10
_AGREEING_FROM = 0.35
_HELD_OUT_UNTIL = 0.8
"""With no val, one fold is scored at this point of the run, and learned from then on."""


class Learner(LightningModule):
    def __init__(
        self, network: Network, plan: Plan, dataset: TrainingDataset, began: float, allowed: float
    ) -> None:
        super().__init__()
        self.plan, self.dataset = plan, dataset
        if plan.recipe.train_stem and isinstance(network.backbone, PretrainedBackbone):
            network.backbone.thaw()
        self.network = network.train()
        if plan.recipe.adjusting:
            network.backbone.requires_grad_(False)
        self.ema = deepcopy(network).requires_grad_(False).eval()
        self.loss = DetectionLoss(
            plan.spec.box_loss, plan.spec.strides, favour_small=plan.recipe.favour_small
        )
        self.epochs_done = self.batches_done = 0
        self.progress = 0.0
        self.history: list[Row] = []
        self._began, self._allowed_seconds = began, allowed
        self._epoch_losses: list[Tensor] = []

    @property
    def seconds(self) -> float:
        """Spent on this run, before a resume too."""
        return time.monotonic() - self._began

    @property
    def batches_per_step(self) -> int:
        recipe = self.plan.recipe
        return max(1, round(_CLASSIC_STEP / recipe.batch)) if recipe.classic else 1

    @property
    def batches_per_epoch(self) -> int:
        together = self.plan.recipe.batch * self.trainer.world_size
        return self.dataset.per_epoch(together) // together

    def train_dataloader(self) -> DataLoader[TrainingSample]:
        batch, processes = self.plan.recipe.batch, self.trainer.world_size
        places = range(self.global_rank, self.batches_per_epoch * batch * processes, processes)
        # On a CPU the network wants every core, and augmentation is a small part of a step.
        spare = 0 if self.device.type == "cpu" else usable_cores() // self.trainer.num_devices - 1
        workers = min(8, max(0, spare))
        return DataLoader(
            self.dataset,
            batch,
            sampler=EpochSampler(places, self._moment),
            collate_fn=collate,
            num_workers=workers,
            persistent_workers=workers > 0,
            pin_memory=self.device.type == "cuda",
        )

    def _moment(self) -> Moment:
        # Mosaic stops for the last ten epochs, or the last quarter of a short run.
        last_share = min(0.25, 10 / (self.plan.epochs or 100))
        is_ending = self.progress >= 1 - last_share - 1e-9
        return Moment(self.epochs_done, is_ending, self.held_out_at(self.progress))

    def held_out_at(self, progress: float) -> tuple[int, ...]:
        folds = self.plan.folds if progress < _HELD_OUT_UNTIL - 1e-9 else ()
        return tuple(row for row, fold in enumerate(folds) if fold == 0)

    def on_train_start(self) -> None:
        self._averaged = [
            [each for each in network.state_dict().values() if each.is_floating_point()]
            for network in (self.ema, self.network)
        ]

    def on_fit_start(self) -> None:
        if self.device.type == "cpu":
            avoid_slow_bf16(self.network)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        is_trained = self.plan.spec.is_pretrained or self.plan.start_from is not None
        return make_optimiser(self.network, self.plan.recipe, is_trained)

    def training_step(self, batch: Batch) -> Tensor:
        recipe = self.plan.recipe
        warmup_batches = max(
            recipe.warmup_epochs * self.batches_per_epoch, 100 if recipe.classic else 20
        )
        # A short run would otherwise be over before it was warm.
        warmup = min(1, max((self.batches_done + 1) / warmup_batches, self.progress / 0.3))
        set_lr(self.trainer.optimizers[0], recipe, self.progress, warmup)
        for module in self.network.modules():
            if isinstance(module, nn.BatchNorm2d):
                # At a fixed pace, a short run would end with its starting statistics half in place.
                module.momentum = max(0.03, 10 / (self.batches_done + 10))
                if recipe.adjusting:
                    module.eval()

        outputs = self.network(batch.pixels)
        parts: Tensor = self.loss(*outputs, batch.labels, tuple(batch.pixels.shape[1:3]))
        self._epoch_losses.append(parts.detach())
        total = (parts * parts.new_tensor(recipe.gains)).sum()
        # The moving average of a new network has nothing to teach at first.
        if recipe.agreement and (self.plan.start_from or self.progress > _AGREEING_FROM):
            wanted = outputs_when_turned(self.ema, batch.in_true_light, self.batches_done)
            total = total + recipe.agreement * disagreement(outputs, wanted)
        # Lightning averages over batches and processes, and the recipes' lr expects a sum.
        return total * len(batch.pixels) * self.batches_per_step * self.trainer.world_size

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        # Clipping spreads one overflowed gradient to every weight, so that step is left out.
        if not nn.utils.clip_grad_norm_(self.network.parameters(), _LONGEST_GRADIENT).isfinite():
            optimizer.zero_grad(set_to_none=True)

    def optimizer_step(self, *arguments: Any, **options: Any) -> None:
        super().optimizer_step(*arguments, **options)
        steps = self.batches_done // self.batches_per_step + 1
        if self.plan.recipe.classic:
            share = 1 - 0.9999 * (1 - math.exp(-steps / 2000))
        elif self.plan.recipe.adjusting:
            # The mean of the whole run, in which the first weights count as twenty steps.
            share = 1 / (steps + 20)
        else:
            # Remembers the same share of the run, whatever its length.
            share = min(1, max(0.0005, 1 / (self.plan.recipe.averaged_share * steps)))
        get_ema_multi_avg_fn(1 - share)(*self._averaged, None)

    def on_train_batch_end(self, *_: object) -> None:
        self.batches_done += 1
        epochs = self.plan.epochs
        progress = self.batches_done / (epochs * self.batches_per_epoch) if epochs else 0.0
        if self.plan.request.minutes:
            by_clock = self.seconds / self._allowed_seconds
            progress = self.trainer.strategy.broadcast(max(progress, by_clock))
        self.progress = min(1.0, progress)
        self.trainer.should_stop = self.progress == 1

    def close_epoch(self) -> Row:
        """Add the epoch to the history, and return its row."""
        self.epochs_done += 1
        losses = torch.stack(self._epoch_losses).mean(0).tolist()
        self._epoch_losses.clear()
        self.history.append(
            {
                "epoch": self.epochs_done,
                "seconds": round(self.seconds, 1),
                "progress": self.progress,
                **dict(zip(PARTS, losses, strict=True)),
            }
        )
        return self.history[-1]

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["leafscope"] = {"batches": self.batches_done, "history": self.history}

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        stored = checkpoint["leafscope"]
        self.batches_done, self.history = stored["batches"], stored["history"]
        last = stored["history"][-1]
        self.epochs_done, self.progress = last["epoch"], last["progress"]
        self._began -= last["seconds"]
