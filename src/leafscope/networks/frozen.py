"""A frozen vision transformer under an ensemble of small detectors, for few photos."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor, nn

from leafscope.networks.blocks.convolution import Conv, Residual
from leafscope.networks.heads import BINS, Predictor
from leafscope.networks.pretrained import create_backbone
from leafscope.networks.spec import PATCH, NetworkSpec

FEATURE_LIMIT = 6
"""Features are standardised, and cut off at this many standard deviations."""
_GRID = 37
"""DINOv2 has learned positions for this many patches a side."""
_WIDTH, _FINE_WIDTH = 64, 48

_conv = partial(Conv, activation=nn.ReLU)
_linear = partial(Conv, activation=nn.Identity)


class FrozenBackbone(nn.Module):
    """DINOv2's first `spec.depth` layers. Three of them, joined, give one map at stride 16."""

    mean: Tensor
    gain: Tensor
    feature_mean: Tensor
    feature_gain: Tensor
    places: Tensor

    def __init__(self, spec: NetworkSpec, download: bool) -> None:
        super().__init__()
        # timm resamples the 14 px patches' kernel, so that 32 still divides a picture's sides.
        body = create_backbone(spec.timm_name, download, patch_size=PATCH, img_size=_GRID * PATCH)
        self.patches, self.blocks = body.patch_embed.proj, body.blocks[: spec.depth]
        self.class_token = nn.Parameter(body.cls_token + body.pos_embed[:, :1])
        self.positions = nn.Parameter(body.pos_embed[0, 1:].reshape(_GRID, _GRID, -1).clone())
        self.norm = nn.LayerNorm(body.embed_dim, elementwise_affine=False)
        gap = max(1, round(spec.depth / 3.5))
        self.taps = spec.depth - 2 * gap, spec.depth - gap, spec.depth
        self.channels = (3 * body.embed_dim,)
        settings = body.pretrained_cfg
        self.register_buffer("mean", torch.tensor(settings["mean"])[:, None, None])
        self.register_buffer("gain", 1 / torch.tensor(settings["std"])[:, None, None])
        self.register_buffer("feature_mean", torch.zeros(self.channels))
        self.register_buffer("feature_gain", torch.ones(self.channels))
        # Positions keep their spacing at any size, and turn back at the grid's edge. Stretched to
        # fit, as is usual, they give a crop other features than the photo that it is cut from.
        steps = (torch.arange(512) + 4) % (2 * _GRID - 2)
        self.register_buffer("places", _GRID - 1 - (steps - _GRID + 1).abs(), persistent=False)
        self.requires_grad_(False)

    def features(self, images: Tensor, top: int = 0, left: int = 0) -> Tensor:
        """Pictures × rows × columns × channels, as if cut this many patches into a photo."""
        grid = self.patches((images - self.mean) * self.gain).permute(0, 2, 3, 1)
        count, rows, columns = grid.shape[:3]
        positions = self.positions.index_select(0, self.places[top : top + rows])
        positions = positions.index_select(1, self.places[left : left + columns])
        tokens = (grid + positions).flatten(1, 2)
        tokens = torch.cat([self.class_token.expand(count, -1, -1), tokens], 1)
        tapped = []
        for layer, block in enumerate(self.blocks, 1):
            tokens = block(tokens)
            if layer in self.taps:
                tapped.append(self.norm(tokens[:, 1:]))
        return torch.cat(tapped, 2).reshape(count, rows, columns, self.channels[0])

    def standardised(self, features: Tensor) -> Tensor:
        scaled = (features - self.feature_mean) * self.feature_gain
        return scaled.clamp(-FEATURE_LIMIT, FEATURE_LIMIT)

    def forward(self, images: Tensor) -> list[Tensor]:
        return [self.standardised(self.features(images)).permute(0, 3, 1, 2)]


def _residual(width: int, *layers: nn.Module, hidden: int | None = None) -> nn.Module:
    last = _linear(hidden or width, width)
    nn.init.constant_(last.norm.weight, 0.3)
    return Residual(*layers or [_conv(width, width, 3)], last)


def _far_seeing(width: int) -> nn.Module:
    """A cell in the middle of a large object has to see its edges."""
    wide = _linear(width, width, 7, groups=width)
    return _residual(width, wide, _conv(width, 2 * width), hidden=2 * width)


def _tower(inputs: int, is_fine: bool) -> nn.Module:
    """Small on purpose: a larger one learns a few photos by heart."""
    if not is_fine:
        return nn.Sequential(_conv(inputs, _WIDTH), *(_far_seeing(_WIDTH) for _ in range(3)))
    finer = _conv(_WIDTH, 4 * _FINE_WIDTH), nn.PixelShuffle(2), _residual(_FINE_WIDTH)
    return nn.Sequential(_conv(inputs, _WIDTH), _residual(_WIDTH), *finer)


class EnsembleNeck(nn.Module):
    """Each member's tower. Their maps lie side by side in the channels of one level."""

    def __init__(self, spec: NetworkSpec, inputs: Sequence[int]) -> None:
        super().__init__()
        self.towers = nn.ModuleList(_tower(inputs[0], spec.p2) for _ in range(spec.members))
        self.width = _FINE_WIDTH if spec.p2 else _WIDTH

    def forward(self, features: list[Tensor]) -> list[Tensor]:
        return [torch.cat([tower(features[0]) for tower in self.towers], 1)]


class EnsembleHead(nn.Module):
    """The mean of the members' outputs."""

    def __init__(self, spec: NetworkSpec, width: int, classes: int) -> None:
        super().__init__()
        self.width = width
        predictors = [Predictor(classes, 32, width, width) for _ in range(spec.members)]
        for predictor in predictors:
            # Boxes begin a few cells wide, since there are few steps in which to shrink them.
            predictor.box_output.bias = nn.Parameter(-0.3 * torch.arange(float(BINS)).repeat(4))
        self.predictors = nn.ModuleList(predictors)

    def forward(self, maps: list[Tensor]) -> list[tuple[Tensor, Tensor]]:
        pairs = zip(self.predictors, maps[0].split(self.width, 1), strict=True)
        logits, distances = zip(*(predictor(x) for predictor, x in pairs), strict=True)
        return [(torch.stack(logits).mean(0), torch.stack(distances).mean(0))]
