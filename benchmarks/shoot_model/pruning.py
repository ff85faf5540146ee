"""Taking out the channels that the others can stand in for.

The network is trained narrow, and saved in its usual shape with zeros for what was taken out.
Exporting to INT8 leaves those out again.
"""

import torch
from torch import nn

from leafscope.networks.network import Network

_BODY = "backbone.body"
_INNER_WIDTHS = {"2.0": 144, "3.0": 256, "3.1": 256, "3.2": 256, "3.3": 192, "3.4": 192, "3.5": 192}


def _links():
    """The layers that write a map, those that read it, and how many of its channels stay."""
    yield [f"{_BODY}.conv_stem", f"{_BODY}.bn1"], [f"{_BODY}.blocks.0.0.conv"], 16
    for place, width in _INNER_WIDTHS.items():
        block = f"{_BODY}.blocks.{place}"
        yield [f"{block}.pw_exp", f"{block}.dw_mid"], [f"{block}.pw_proj.conv"], width
    yield ["neck.top"], ["neck.ups.0.0.conv", "head.levels.2.0.conv"], 80
    yield ["neck.blends.0"], ["neck.ups.1.0.conv", "head.levels.1.0.conv"], 80
    # The coarsest level hardly ever finds a shoot.
    for level, width in (("head.levels.1", 64), ("head.levels.2", 16)):
        yield [f"{level}.0"], [f"{level}.1.class_output", f"{level}.1.box_output"], width


def _most_telling(covariance, uses, count):
    """One at a time, the channel that explains most of what the readers still miss."""
    left, kept = covariance.clone(), []
    for _ in range(count):
        gains = (left * (uses @ left)).sum(0) / (left.diag() + 1e-6)
        gains[kept] = -1
        kept.append(best := int(gains.argmax()))
        left -= left[:, best].outer(left[best]) / (left[best, best] + 1e-6)
    return sorted(kept)


def _keep_outputs(layer, kept):
    for name, values in layer.state_dict(keep_vars=True).items():
        if values.ndim and "." not in name:
            values.data = values.data[kept]
    if isinstance(layer, nn.Conv2d) and layer.groups > 1:
        layer.groups = len(kept)


def _input_of(reader, network, pixels):
    seen = []
    hook = reader.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    network(pixels)
    hook.remove()
    return seen[0].transpose(0, 1).flatten(1).double()


@torch.no_grad()
def narrow(network, pixels):
    """Each reader is refitted by least squares, so the network works about as it did."""
    network.eval()
    for writers, names, width in _links():
        readers = [network.get_submodule(name) for name in names]
        values = _input_of(readers[0], network, pixels)
        covariance, mean = values.cov(), values.mean(1)
        kernels = torch.cat([each.weight.transpose(0, 1).flatten(1) for each in readers], 1)
        kept = _most_telling(covariance, (kernels @ kernels.T).double(), width)
        own = covariance[kept][:, kept] + 1e-4 * torch.eye(width)
        shares = torch.linalg.solve(own, covariance[kept]).T
        for name, reader in zip(names, readers, strict=True):
            offset = reader.weight.sum((2, 3)) @ (mean - shares @ mean[kept]).float()
            if reader.bias is None:
                _, norm, *_ = network.get_submodule(name.removesuffix(".conv")).children()
                norm.running_mean -= offset
            else:
                reader.bias += offset
            reader.weight.data = torch.einsum("oiyx,ik->okyx", reader.weight, shares.float())
        for writer in writers:
            for layer in network.get_submodule(writer).modules():
                _keep_outputs(layer, kept)


def widened(narrowed):
    network = Network(narrowed.spec, 1).eval()
    whole = network.state_dict()
    for name, values in narrowed.state_dict().items():
        whole[name].zero_()[tuple(map(slice, values.shape))] = values
    return network
