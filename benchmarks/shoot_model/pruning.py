"""Switching off the channels that matter least. Exporting to INT8 then leaves them out."""

import torch

from leafscope.networks.blocks.convolution import norm_as_affine

_KEPT_IN_HEAD = 16


def _prunable(network):
    """At stride 32: each norm, what reads it and with which kernel, and how many channels stay."""
    for block in network.backbone.body.blocks[3]:
        gain = norm_as_affine(block.pw_proj.bn)[0]
        kernel = block.pw_proj.conv.weight * gain[:, None, None, None]
        yield block.dw_mid.bn, block.pw_proj, kernel, kernel.shape[1] // 2
    # This level hardly ever finds a shoot.
    stem, predictor = network.head.levels[2]
    kernel = torch.cat([8 * predictor.class_output.weight, predictor.box_output.weight])
    yield stem.norm, predictor, kernel, _KEPT_IN_HEAD


@torch.no_grad()
def weakest_channels(network, pixels):
    """For each norm's name, the channels whose changes move the next layer least."""
    names, weakest, hooks = {module: name for name, module in network.named_modules()}, {}, []
    for norm, reader, kernel, kept in _prunable(network):

        def rank(_, inputs, norm=norm, kernel=kernel, kept=kept):
            effect = inputs[0].std((0, 2, 3)) * kernel.flatten(1).norm(dim=0)
            weakest[names[norm]] = effect.argsort(descending=True)[kept:]

        hooks.append(reader.register_forward_pre_hook(rank))
    network(pixels)
    for hook in hooks:
        hook.remove()
    return weakest


@torch.no_grad()
def fade(network, weakest, share):
    """Scale these channels by `share`. Faded over many steps, they hand their work to the rest."""
    for name, channels in weakest.items():
        norm = network.get_submodule(name)
        norm.weight[channels] *= share
        norm.bias[channels] *= share
