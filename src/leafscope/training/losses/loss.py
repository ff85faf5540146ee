"""The detection loss: box overlap, class score and distribution focal loss."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from leafscope.inference.decoding import cell_layout
from leafscope.networks.heads import BINS
from leafscope.networks.spec import BoxLossName
from leafscope.training.losses.assignment import assign
from leafscope.training.losses.box_losses import BoxLoss

PARTS = ("box_loss", "class_loss", "dfl_loss")


def _boxes_of(bins: Tensor, centres: Tensor, strides: Tensor) -> Tensor:
    steps = torch.arange(BINS, device=bins.device, dtype=bins.dtype)
    reach = (bins.softmax(-1) @ steps) * strides[:, None]
    return torch.cat([centres - reach[..., :2], centres + reach[..., 2:]], -1)


def distribution_focal_loss(bins: Tensor, distances: Tensor) -> Tensor:
    """Cross-entropy on the two bins around each distance, averaged over the four sides."""
    steps = torch.arange(BINS, device=bins.device)
    shares = (1 - (distances.clamp(0, BINS - 1.01)[..., None] - steps).abs()).clamp(min=0)
    return -(shares * bins.log_softmax(-1)).sum(-1).mean(-1)


class DetectionLoss(nn.Module):
    def __init__(self, box_loss: BoxLossName, strides: tuple[int, ...]) -> None:
        super().__init__()
        self.box_loss = BoxLoss(box_loss)
        self.strides = strides

    def forward(
        self, logits: Tensor, distances: Tensor, labels: Tensor, shape: tuple[int, int]
    ) -> Tensor:
        """The three PARTS, before their gains."""
        centres, strides = (
            torch.tensor(array, device=logits.device) for array in cell_layout(shape, self.strides)
        )
        with torch.autocast(logits.device.type, enabled=False):
            logits, bins = logits.float(), distances.float().unflatten(2, (4, BINS))
            everywhere = _boxes_of(bins.detach(), centres, strides)
            found = assign(logits.sigmoid(), everywhere, centres, self.strides[0], labels)

            targets = torch.zeros_like(logits)
            targets[found.pictures, found.cells, labels[found.labels, 1].long()] = found.targets
            by_class = functional.binary_cross_entropy_with_logits(logits, targets, reduction="sum")

            bins, wanted = bins[found.pictures, found.cells], labels[found.labels, 2:]
            centres, strides = centres[found.cells], strides[found.cells]
            by_box = self.box_loss(_boxes_of(bins, centres, strides), wanted)
            reach = torch.cat([centres - wanted[:, :2], wanted[:, 2:] - centres], 1)
            by_side = distribution_focal_loss(bins, reach / strides[:, None])

            parts = (by_box * found.targets).sum(), by_class, (by_side * found.targets).sum()
            return torch.stack(parts) / found.targets.sum().clamp(min=1)
