"""Raising small buds' scores, so that one confidence counts shoots of every size evenly.

A small box is less often right than a large one, and so learns a lower score. That ranks boxes
well, but leaves an early flush, which is all buds, counted at half its number.
"""

import torch

from leafscope.networks.heads import BINS

_SMALLEST, _LARGEST = 14, 32
_LEAST_SCORE = 0.05


@torch.no_grad()
def _smallness_weights(network, batches):
    """The kernel and bias that best tell, from the finest level's features, how small a box is."""
    stem, predictor = network.head.levels[0]
    rows, smallness = [], []
    for pixels in batches:
        features = stem(network.levels(pixels)[0])
        logits, bins = (each.permute(0, 2, 3, 1) for each in predictor(features))
        likely = logits[..., 0].sigmoid() > _LEAST_SCORE
        reach = bins[likely].unflatten(1, (4, BINS)).softmax(2) @ torch.arange(float(BINS))
        sizes = (reach[:, :2] + reach[:, 2:]).prod(1).sqrt() * network.strides[0]
        rows.append(features.permute(0, 2, 3, 1)[likely])
        smallness.append((_LARGEST / sizes.clamp(_SMALLEST, _LARGEST)).log())
    known = torch.nn.functional.pad(torch.cat(rows), (0, 1), value=1).double()
    spread = known.T @ known + torch.eye(known.shape[1])
    return torch.linalg.solve(spread, known.T @ torch.cat(smallness).double()).float()


@torch.no_grad()
def lift_small(network, batches, lift):
    """A box of half the size gains `lift` × ln 2 in its logit. It costs no time in detection."""
    weights = lift * _smallness_weights(network, batches)
    output = network.head.levels[0][1].class_output
    output.weight += weights[:-1, None, None]
    output.bias += weights[-1]
