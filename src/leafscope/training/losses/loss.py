"""The detection loss: box overlap, class score and distribution focal loss."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from leafscope.inference.decoding import cell_layout
from leafscope.networks.box_losses import BoxLoss
from leafscope.networks.heads import BINS
from leafscope.training.losses.assignment import Positives, assign

PARTS = ("box_loss", "class_loss", "dfl_loss")
_USUAL_TOTAL = 6
"""What the target scores of one well-seen label's cells add up to."""


def _boxes_of(bins: Tensor, centres: Tensor, strides: Tensor) -> Tensor:
    steps = torch.arange(BINS, device=bins.device, dtype=bins.dtype)
    reach = (bins.softmax(-1) @ steps) * strides[:, None]
    return torch.cat([centres - reach[..., :2], centres + reach[..., 2:]], -1)


def distribution_focal_loss(bins: Tensor, distances: Tensor) -> Tensor:
    """Cross-entropy on the two bins around each distance, averaged over the four sides."""
    steps = torch.arange(BINS, device=bins.device)
    shares = (1 - (distances.clamp(0, BINS - 1.01)[..., None] - steps).abs()).clamp(min=0)
    return -(shares * bins.log_softmax(-1)).sum(-1).mean(-1)


def _evened(positives: Positives, count: int) -> Tensor:
    """A weight for each positive cell, greater where its label has few cells to learn it."""
    totals = positives.targets.new_zeros(count).index_add(0, positives.labels, positives.targets)
    return (_USUAL_TOTAL / totals[positives.labels].clamp(min=1)).sqrt().clamp(min=1)


class DetectionLoss(nn.Module):
    """With `favour_small`, small objects learn scores as high as large ones do."""

    def __init__(
        self, box_loss: str, strides: tuple[int, ...], *, favour_small: bool = False
    ) -> None:
        super().__init__()
        self.box_loss = BoxLoss(box_loss)
        self.strides, self.favour_small = strides, favour_small

    def forward(
        self, logits: Tensor, distances: Tensor, labels: Tensor, shape: tuple[int, int]
    ) -> Tensor:
        """The three PARTS, before their gains.

        `labels` has a row per object: picture, class, x1, y1, x2, y2.
        """
        centres, strides = (
            torch.tensor(array, device=logits.device) for array in cell_layout(shape, self.strides)
        )
        with torch.autocast(logits.device.type, enabled=False):
            logits, bins = logits.float(), distances.float().unflatten(2, (4, BINS))
            everywhere = _boxes_of(bins.detach(), centres, strides)
            margin = self.strides[0] / 2 if self.favour_small else 0
            cells = assign(logits.sigmoid(), everywhere, centres, self.strides[0], labels, margin)
            own, scores = labels[cells.labels], cells.targets
            weights = _evened(cells, len(labels)) if self.favour_small else torch.ones_like(scores)

            targets, emphasis = torch.zeros_like(logits), torch.ones_like(logits)
            places = cells.pictures, cells.cells, own[:, 1].long()
            targets[places], emphasis[places] = scores, weights
            by_class = functional.binary_cross_entropy_with_logits(
                logits, targets, emphasis, reduction="sum"
            )

            bins, boxes, weights = bins[cells.pictures, cells.cells], own[:, 2:6], weights * scores
            centres, strides = centres[cells.cells], strides[cells.cells]
            by_box = self.box_loss(_boxes_of(bins, centres, strides), boxes)
            reach = torch.cat([centres - boxes[:, :2], boxes[:, 2:] - centres], 1)
            by_side = distribution_focal_loss(bins, reach / strides[:, None])

            parts = (by_box * weights).sum(), by_class, (by_side * weights).sum()
            return torch.stack(parts) / weights.sum().clamp(min=1)
