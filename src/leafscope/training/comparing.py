"""Training several networks alike, to compare them."""

import csv
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import numpy as np

from leafscope.core.errors import LeafscopeError
from leafscope.core.messages import Message
from leafscope.core.plots import figure, save_figure
from leafscope.datasets.dataset import Dataset
from leafscope.evaluation.comparison import Entry, running_costs
from leafscope.evaluation.curves import LINE_STYLES
from leafscope.evaluation.evaluating import evaluate_model
from leafscope.inference.loading import load_model
from leafscope.networks.choosing import choose_network
from leafscope.networks.cost import cost_of
from leafscope.networks.spec import ABLATIONS, BoxLossName
from leafscope.training.losses.loss import PARTS
from leafscope.training.run_folder import RunFolder
from leafscope.training.settings import TrainSettings


def networks_to_compare(named: Sequence[str], ablation: str | None, box_losses: bool) -> list[str]:
    if ablation and ablation not in ABLATIONS:
        raise LeafscopeError(Message("training.no-such-ablation", name=ablation, known=ABLATIONS))
    networks = [*named, *(ABLATIONS[ablation] if ablation else ())]
    if box_losses:
        bases = networks or ["yolov8n"]
        networks = [f"{base},box_loss={loss}" for base in bases for loss in get_args(BoxLossName)]
    for network in networks:  # A misspelling must not wait until hours of training are done.
        choose_network(network)
    return list(dict.fromkeys(networks))


@dataclass(frozen=True)
class Contest:
    """Each network and seed has a run of its own in `out`; those already there are taken up."""

    data: Path
    out: Path
    settings: TrainSettings
    seeds: int

    def runs_of(self, network: str) -> list[RunFolder]:
        name = re.sub(r"[^\w+=,-]+", "_", network)
        return [RunFolder(self.out / name / f"seed-{seed}") for seed in range(self.seeds)]

    def enter(
        self, network: str, scored: Dataset, train: Callable[[Path, TrainSettings], object]
    ) -> Entry:
        scores = []
        for seed, run in enumerate(self.runs_of(network)):
            changes = {"network": network, "seed": seed, "resume": True}
            train(run.path, self.settings.model_copy(update=changes))
            model = load_model(run.model)
            scores.append(evaluate_model(model, scored).scores())
        cost = cost_of(run.read_plan().spec, len(model.card.names))
        costs = {"parameters": cost.parameters, "gflops": cost.gflops}
        return Entry(network, scores, costs | running_costs(model, scored.samples[0].image))

    def draw_losses(self, networks: Sequence[str]) -> None:
        with figure(14, 4, networks) as drawn:
            plots = drawn.subplots(1, len(PARTS))
            for index, network in enumerate(networks):
                histories = [_losses(run) for run in self.runs_of(network)]
                epochs = min(map(len, histories))
                mean = np.mean([history[:epochs] for history in histories], axis=0)
                for axes, part, curve in zip(plots, PARTS, mean.T, strict=True):
                    axes.plot(range(1, epochs + 1), curve, LINE_STYLES[index // 10 % 4], marker=".")
                    axes.set(title=part.replace("_", " "), xlabel="epoch")
            drawn.legend(plots[0].lines, networks, loc="outside right upper", fontsize=8)
            save_figure(drawn, self.out / "losses.png")


def _losses(run: RunFolder) -> list[list[float]]:
    with run.metrics.open(encoding="utf-8-sig", newline="") as file:
        return [[float(row[part]) for part in PARTS] for row in csv.DictReader(file)]
