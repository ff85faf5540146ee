"""Training one member of the ensemble on encoded pictures."""

from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy

import numpy as np
import torch
from torch import Tensor, nn

from leafscope.networks.frozen import EnsembleHead, EnsembleNeck
from leafscope.networks.network import Network, by_cell
from leafscope.networks.spec import PATCH
from leafscope.training.frozen.bank import STEPS_PER_UNIT, Encoded, stacked
from leafscope.training.loop.machine import mixed_precision
from leafscope.training.loop.optimisers import make_optimiser, set_lr
from leafscope.training.losses.loss import DetectionLoss
from leafscope.training.recipes import Recipe

_DROPOUT = 0.5
_WARMUP_STEPS = 15


class Member(nn.Module):
    """One tower and its predictor. It shares their weights with the network."""

    def __init__(self, network: Network, index: int) -> None:
        super().__init__()
        assert isinstance(network.neck, EnsembleNeck) and isinstance(network.head, EnsembleHead)
        self.spec = network.spec
        self.tower, self.predictor = network.neck.towers[index], network.head.predictors[index]

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def forward(self, features: Tensor, gains: Tensor | float = 1.0) -> tuple[Tensor, Tensor]:
        assert isinstance(self.tower, nn.Sequential)
        entry, *rest = self.tower
        # Only the wide first layer gains from bf16: a depthwise one learns far slower in it.
        with mixed_precision(self.device) as kind:
            scale = torch.as_tensor(gains / STEPS_PER_UNIT, dtype=kind, device=self.device)
            x = entry(features.to(kind).mul_(scale).permute(0, 3, 1, 2)).float()
        for layer in rest:
            x = layer(x)
        logits, distances = self.predictor(x)
        return by_cell((logits,)), by_cell((distances,))


def alone(network: Network, index: int) -> Network:
    """The network with only this member."""
    single = deepcopy(network, {id(network.backbone): network.backbone})
    assert isinstance(single.neck, EnsembleNeck) and isinstance(single.head, EnsembleHead)
    single.neck.towers = nn.ModuleList([single.neck.towers[index]])
    single.head.predictors = nn.ModuleList([single.head.predictors[index]])
    return single


def train_member(
    member: Member,
    pictures: Sequence[Encoded],
    recipe: Recipe,
    seed: Sequence[int],
    progress_after: Callable[[int], float],
) -> list[list[float]]:
    """Step until `progress_after` that many steps is 1, and return each step's losses."""
    random = np.random.default_rng(seed)
    optimiser = make_optimiser(member.train(), recipe, is_backbone_trained=False)
    loss = DetectionLoss(member.spec.box_loss, member.spec.strides).to(member.device)
    rows, columns, channels = pictures[0].features.shape
    batches = _batches(pictures, recipe.batch, random)
    history: list[list[float]] = []
    progress = 0.0
    while progress < 1:
        set_lr(optimiser, recipe, progress, min(1, (len(history) + 1) / _WARMUP_STEPS))
        features, labels = stacked(next(batches), member.device)
        # From our own generator, since members train side by side and PyTorch's is shared.
        kept = random.random((len(features), 1, 1, channels)) >= _DROPOUT
        outputs = member(features, torch.from_numpy(kept / (1 - _DROPOUT)))
        parts = loss(*outputs, labels, (rows * PATCH, columns * PATCH))
        optimiser.zero_grad()
        (parts * parts.new_tensor(recipe.gains)).sum().backward()
        optimiser.step()
        history.append(parts.tolist())
        progress = progress_after(len(history))
    _settle_norms(member, _batches(pictures, 32, random))
    return history


def _batches(
    pictures: Sequence[Encoded], size: int, random: np.random.Generator
) -> Iterator[list[Encoded]]:
    waiting: list[int] = []
    while True:
        while len(waiting) < size:
            waiting += random.permutation(len(pictures)).tolist()
        yield [pictures[row] for row in waiting[:size]]
        del waiting[:size]


@torch.no_grad()
def _settle_norms(member: Member, batches: Iterator[list[Encoded]]) -> None:
    """Dropout widens what the norms see, so their statistics are taken again without it."""
    for module in member.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.reset_running_stats()
            module.momentum = None
    for _ in range(6):
        member(stacked(next(batches), member.device)[0])
    member.eval()
