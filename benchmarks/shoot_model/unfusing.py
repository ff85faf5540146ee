"""Turning a model file's fused convolutions back into a network that can be trained."""

import re
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from leafscope.networks.network import Network

# A batch norm makes a kernel's size irrelevant to the output, but not to the learning rate.
_DENSE_RMS, _DEPTHWISE_RMS = 0.05, 0.2


def _fused_convolutions(path: Path) -> dict[str, tuple[Tensor, Tensor]]:
    """Kernel and bias, by the name of the convolution in the network."""
    graph = onnx.load(path).graph
    stored = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
    fused = {}
    for node in graph.node:
        if node.op_type != "Conv":
            continue
        if node.name.startswith("/backbone/"):
            name = re.sub(r"blocks\.\d/", "", node.name).replace("/", ".")[1 : -len(".Conv")]
        else:
            name = re.sub(r"\.0$", ".conv", node.input[1].removesuffix(".weight"))
            name = name.removeprefix("network.")
        kernel, bias = (torch.tensor(stored[each]).float() for each in node.input[1:])
        fused[name] = kernel, bias
    return fused


@torch.no_grad()
def load_fused(network: Network, path: Path, pixels: Tensor) -> None:
    """Make `network` compute what the file does, with norms that fit these pictures."""
    fused, modules, hooks = _fused_convolutions(path), list(network.named_modules()), []
    for place, (name, conv) in enumerate(modules):
        if not isinstance(conv, nn.Conv2d):
            continue
        kernel, bias = fused[name]
        if conv.bias is not None:
            conv.weight.copy_(kernel)
            conv.bias.copy_(bias)
            continue
        size = _DEPTHWISE_RMS if conv.groups > 1 else _DENSE_RMS
        gain = kernel.square().mean((1, 2, 3)).sqrt() / size
        conv.weight[gain > 0] = (kernel / gain[:, None, None, None])[gain > 0]

        def fit(norm, inputs, gain=gain, bias=bias):
            variance, mean = torch.var_mean(inputs[0], (0, 2, 3))
            norm.running_mean.copy_(mean)
            norm.running_var.copy_(variance)
            norm.weight.copy_(gain * (variance + norm.eps).sqrt())
            norm.bias.copy_(gain * mean + bias)

        norm = next(m for _, m in modules[place:] if isinstance(m, nn.BatchNorm2d))
        hooks.append(norm.register_forward_pre_hook(fit))
    network.eval()(pixels)
    for hook in hooks:
        hook.remove()
