"""Make the three files of tea-shoots, by training on from a plainly trained model.

python benchmarks/shoot_model/make.py DATA START.onnx TEACHER.onnx OUT

START is a float export of leafscope-n, and TEACHER is any model of shoots. docs/shoot-model.md
gives those that the bundled model was made from.
"""

import argparse
import copy
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from crops import SIDE, Canopy, batch
from pruning import fade, weakest_channels
from teaching import add_soft_labels
from torch import nn
from unfusing import load_fused

from leafscope import Detector
from leafscope.datasets.preparing import for_training
from leafscope.inference.loading import read_card
from leafscope.inference.model_file import Tiling
from leafscope.networks.network import Network
from leafscope.networks.spec import PRESETS
from leafscope.training.export import precision
from leafscope.training.export.delivery import calibrate
from leafscope.training.export.exporting import to_onnx
from leafscope.training.export.precision import export
from leafscope.training.loop.machine import has_bf16, keep_freed_memory
from leafscope.training.loop.optimisers import make_optimiser
from leafscope.training.losses.loss import DetectionLoss
from leafscope.training.recipes import RECIPES
from leafscope.training.weights import load_network, save_weights

RECIPE = replace(
    RECIPES["leafscope"], lr=0.002, weight_decay=0.03, backbone_lr_share=0.75, batch=12
)
STEPS, TEACHER_FROM, PRUNING_FROM, PRUNING_UNTIL = 4200, 2250, 3000, 3100
LR_SHARES = {-1: 0, 39: 1, 2000: 1, 3000: 2 / 3, STEPS: 0}
"""By step, with straight lines between."""
EMA_STEPS = 300
# Both overlap by 64 px. A GPU takes eight tiles at once, and cannot fit them to the photo.
CPU_TILING, GPU_TILING = Tiling(size=1536, overlap=1 / 24), Tiling(size=1024, overlap=1 / 16)


def in_float32(conv, x):
    with torch.autocast("cpu", enabled=False):
        return nn.Conv2d.forward(conv, x.float()).to(x.dtype)


def train(network, canopies, teacher, steps):
    """The moving average of the weights. Another number of steps scales the whole schedule."""
    ema = copy.deepcopy(network).requires_grad_(False).eval()
    for conv in network.train().modules():
        # oneDNN's bf16 gradients of these take several times as long as its float32 ones.
        is_depthwise = isinstance(conv, nn.Conv2d) and conv.groups > 1
        if is_depthwise and (conv.kernel_size[0] > 3 or conv.stride[0] > 1):
            conv.forward = partial(in_float32, conv)
    optimiser = make_optimiser(network, RECIPE, True)
    loss = DetectionLoss("ciou", network.strides, favour_small=True)
    weakest = {}
    for step in range(steps):
        if step == TEACHER_FROM * steps // STEPS:
            for canopy in canopies:
                add_soft_labels(canopy, teacher)
                canopy.focus_on_small()
        if step == PRUNING_FROM * steps // STEPS:
            weakest = weakest_channels(ema, batch(canopies, 10**6, 32)[0])
        lr_share = np.interp(step * STEPS / steps, list(LR_SHARES), list(LR_SHARES.values()))
        for group in optimiser.param_groups:
            group["lr"] = group["peak"] * max(0.01, float(lr_share))
        pixels, labels = batch(canopies, step, RECIPE.batch)
        with torch.autocast("cpu", torch.bfloat16, enabled=has_bf16("cpu")):
            outputs = network(pixels)
        parts = loss(*outputs, labels, (SIDE, SIDE))
        (parts * torch.tensor(RECIPE.gains)).sum().backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        fading_steps = max(1, PRUNING_UNTIL * steps // STEPS - step)
        fade(network, weakest, 1 - 1 / fading_steps)
        if fading_steps == 1:
            fade(ema, weakest, 0)
        latest, share = network.state_dict(), min(1, max(1 / EMA_STEPS, 8 / (step + 1)))
        for name, value in ema.state_dict().items():
            if value.is_floating_point():
                value.lerp_(latest[name], share)
        if step % 250 == 0:
            print(step, parts.detach().numpy().round(3), flush=True)
    return ema


def bundle(network, card, data, out):
    """Each model file is exported from the weights as they are shipped, and scored as it is."""
    caveats = "fixed-cameras", "small-buds", "labellers-differ"
    card = card.model_copy(update={"precision": "fp32", "caveats": caveats, "look": None})
    out.mkdir(parents=True)
    save_weights(out, network, card.model_copy(update={"tiling": GPU_TILING}), half=True)
    export(out, out / "tea-shoots.fp16.onnx", "fp16", data)
    network, card = load_network(out)[0], card.model_copy(update={"tiling": CPU_TILING})
    card = calibrate(to_onnx(network), card, for_training(data), out / "model.onnx")
    save_weights(out, network, card, half=True)
    # On three val photos, moving the tiles alone moves mAP50 by the usual limit of 0.01.
    precision.MOST_LOSS = 0.02
    export(out, out / "tea-shoots.onnx", "int8", data)
    (out / "weights.safetensors").rename(out / "tea-shoots.safetensors")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "start", "teacher", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--steps", type=int, default=STEPS)
    options = parser.parse_args()
    keep_freed_memory()
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    canopies = [Canopy.of(sample) for sample in for_training(options.data).splits["train"]]
    network = Network(PRESETS["leafscope-n"], 1)
    # A bud is a few pixels wide, so the layers that `leafscope train` freezes learn too.
    network.backbone.frozen = []
    load_fused(network.requires_grad_(True), options.start, batch(canopies, 10**6, 32)[0])
    network = network.to(memory_format=torch.channels_last)
    ema = train(network, canopies, Detector(options.teacher), options.steps)
    bundle(ema, read_card(options.start), options.data, options.out)


if __name__ == "__main__":
    main()
