"""A loss for disagreeing with the moving average, which sees each crop turned and in plain light.

The network's boxes change with a mere mirroring, which is why `--thorough` gains. This teaches
it to give the same ones.
"""

import torch
from torch.nn import functional

from leafscope.networks.heads import BINS
from leafscope.networks.network import by_cell

_SIDES_AFTER = {"mirror": [2, 1, 0, 3], "flip": [0, 3, 2, 1], "transpose": [1, 0, 3, 2]}


def _turned(maps, turn):
    """Pictures × rows × columns × anything. Each turn is its own inverse."""
    return maps.transpose(1, 2) if turn == "transpose" else maps.flip(2 if turn == "mirror" else 1)


@torch.no_grad()
def outputs_from_another_side(network, pixels, step):
    """Logits and distances for `pixels`, found in one of their seven other turns."""
    turns = [turn for bit, turn in enumerate(_SIDES_AFTER) if (step % 7 + 1) >> bit & 1]
    for turn in turns:
        pixels = _turned(pixels, turn)
    levels = []
    for level in network.head(network.levels(pixels.contiguous())):
        logits, bins = (each.permute(0, 2, 3, 1) for each in level)
        bins = bins.unflatten(3, (4, BINS))
        for turn in reversed(turns):
            logits, bins = _turned(logits, turn), _turned(bins, turn)[:, :, :, _SIDES_AFTER[turn]]
        levels.append([each.flatten(3).permute(0, 3, 1, 2).float() for each in (logits, bins)])
    return [by_cell(kind) for kind in zip(*levels, strict=True)]


def disagreement(outputs, wanted):
    """In scores, and in the sides of the boxes that score well."""
    scores = wanted[0].sigmoid()
    by_score = functional.binary_cross_entropy_with_logits(
        outputs[0].float(), scores, reduction="sum"
    )
    likely = scores[..., 0] > 0.05
    own, others = (each[1][likely].float().unflatten(1, (4, BINS)) for each in (outputs, wanted))
    by_side = -(others.softmax(2) * own.log_softmax(2)).sum(2).mean(1)
    weights = scores[..., 0][likely]
    return (by_score + 3 * by_side @ weights) / scores.sum().clamp(min=1)
