"""Make the three files of tea-shoots, by training on from an earlier model of shoots.

python benchmarks/shoot_model/make.py DATA START.safetensors TEACHER.onnx OUT

docs/shoot-model.md gives the two files that the bundled model was made from.
"""

import argparse
import copy
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from agreement import disagreement, outputs_from_another_side
from crops import SIDE, Canopy, batch
from pruning import narrow, widened
from small_buds import lift_small
from torch import nn
from torch.optim.swa_utils import AveragedModel, update_bn

from leafscope import Detector
from leafscope.datasets.preparing import for_training
from leafscope.inference.model_file import Tiling
from leafscope.training.export import precision
from leafscope.training.export.delivery import calibrate
from leafscope.training.export.exporting import to_onnx
from leafscope.training.export.precision import export
from leafscope.training.loop.machine import keep_freed_memory, mixed_precision
from leafscope.training.loop.optimisers import make_optimiser
from leafscope.training.losses.loss import DetectionLoss
from leafscope.training.recipes import RECIPES
from leafscope.training.weights import load_network, save_weights

RECIPE = replace(RECIPES["leafscope"], lr=0.002, weight_decay=0.06, backbone_lr_share=0.75, batch=8)
STEPS, AGREEING_FROM, AVERAGED_AT = 6000, 2100, (3000, 4500, 6000)
LR_SHARES = {-1: 0, 49: 1, 2500: 1, STEPS: 2 / 9}
"""By step, with straight lines between. To go on to zero only fits the training photos."""
EMA_STEPS = 400
SMALL_LIFT = 1.4
"""With this, val gets as many boxes under 20 px as it has labels of that size."""
# Both overlap by 64 px. A GPU takes eight tiles at once, and cannot fit them to the photo.
CPU_TILING, GPU_TILING = Tiling(size=1536, overlap=1 / 24), Tiling(size=1024, overlap=1 / 16)


def in_float32(conv, x):
    with torch.autocast("cpu", enabled=False):
        return nn.Conv2d.forward(conv, x.float()).to(x.dtype)


def train(network, canopies, steps):
    """The mean of a few moving averages. Another number of steps scales the whole schedule."""
    ema = copy.deepcopy(network).requires_grad_(False).eval()
    mean = AveragedModel(ema)
    for conv in network.train().modules():
        # oneDNN's bf16 gradients of these take several times as long as its float32 ones.
        is_depthwise = isinstance(conv, nn.Conv2d) and conv.groups > 1
        if is_depthwise and (conv.kernel_size[0] > 3 or conv.stride[0] > 1):
            conv.forward = partial(in_float32, conv)
    optimiser = make_optimiser(network, RECIPE, True)
    loss = DetectionLoss("ciou", network.strides, favour_small=True)
    for step in range(steps):
        lr_share = np.interp(step * STEPS / steps, list(LR_SHARES), list(LR_SHARES.values()))
        for group in optimiser.param_groups:
            group["lr"] = group["peak"] * float(lr_share)
        changed, plain, labels = batch(canopies, step, RECIPE.batch)
        with mixed_precision(changed.device):
            outputs = network(changed)
            parts = loss(*outputs, labels, (SIDE, SIDE))
            total = (parts * torch.tensor(RECIPE.gains)).sum()
            if step >= AGREEING_FROM * steps // STEPS:
                total = total + disagreement(outputs, outputs_from_another_side(ema, plain, step))
        total.backward()
        if nn.utils.clip_grad_norm_(network.parameters(), 1.0).isfinite():
            with mixed_precision(changed.device):
                optimiser.step()
        optimiser.zero_grad()
        latest, share = network.state_dict(), min(1, max(1 / EMA_STEPS, 8 / (step + 1)))
        for name, value in ema.state_dict().items():
            if value.is_floating_point():
                value.lerp_(latest[name], share)
        if step + 1 in (each * steps // STEPS for each in AVERAGED_AT):
            mean.update_parameters(ema)
        if step % 250 == 0:
            print(step, parts.detach().numpy().round(3), flush=True)
    update_bn((batch(canopies, [9, n], 12)[0] for n in range(24)), mean.module)
    return mean.module.eval()


def bundle(network, card, data, out):
    """Each model file is exported from the weights as they are shipped, and scored as it is."""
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
    teacher, (network, card) = Detector(options.teacher), load_network(options.start)
    canopies = [Canopy.of(each, teacher) for each in for_training(options.data).splits["train"]]
    narrow(network, batch(canopies, 10**6, 24)[0])
    # A bud is a few pixels wide, so the layers that `leafscope train` freezes learn too.
    network.backbone.frozen = []
    network = network.requires_grad_(True).to(memory_format=torch.channels_last)
    network = train(network, canopies, options.steps)
    lift_small(network, (batch(canopies, [8, n], 12)[0] for n in range(10)), SMALL_LIFT)
    bundle(widened(network), card, options.data, options.out)


if __name__ == "__main__":
    main()
