import io

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from torch import nn

from leafscope.training.export.int8_preparation import (
    WEIGHT_LEVELS,
    drop_dead_channels,
    equalise,
    round_weights,
)

PICTURES = list(np.random.default_rng(0).integers(0, 256, (4, 24, 24, 3), "u1"))


class Uneven(nn.Sequential):
    """Dense, depthwise and grouped convolutions, whose first map's channels differ thirtyfold."""

    def __init__(self):
        torch.manual_seed(0)
        layers = nn.Conv2d(3, 8, 3), nn.Conv2d(8, 8, 3, groups=8), nn.Conv2d(8, 8, 1)
        super().__init__(*(x for c in layers for x in (c, nn.ReLU())), nn.Conv2d(8, 4, 3, groups=2))
        self[0].weight.data.abs_().mul_(torch.logspace(0, 1.5, 8)[:, None, None, None])

    def forward(self, pixels):
        return super().forward(pixels.float().permute(0, 3, 1, 2) / 255)


class UnevenSum(Uneven):
    def forward(self, pixels):
        x = self[0](pixels.float().permute(0, 3, 1, 2) / 255)
        return self[6](x + self[4](x.relu()))


def exported(network):
    file, example = io.BytesIO(), (torch.from_numpy(PICTURES[0][None]),)
    with pytest.warns(DeprecationWarning):
        torch.onnx.export(network, example, file, input_names=["pixels"], dynamo=False)
    return onnx.load_from_string(file.getvalue())


@pytest.fixture
def model():
    return exported(Uneven())


def outputs(model):
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return np.concatenate([session.run(None, {"pixels": each[None]})[0] for each in PICTURES])


def kernels(model):
    return [onnx.numpy_helper.to_array(t) for t in model.graph.initializer if len(t.dims) == 4]


def test_equalising_evens_out_the_channels_and_changes_no_output(model):
    before = outputs(model)
    equalise(model, PICTURES)
    np.testing.assert_allclose(outputs(model), before, atol=1e-5)
    strengths = kernels(model)[0].sum(axis=(1, 2, 3))
    assert strengths.max() / strengths.min() < 2


def test_channels_are_evened_out_on_both_sides_of_a_sum():
    network = UnevenSum()
    network[4] = nn.Conv2d(8, 8, 3, padding=1, groups=8)
    network[6] = nn.Conv2d(8, 8, 3, groups=8)
    model = exported(network)
    before = outputs(model)
    equalise(model, PICTURES)
    np.testing.assert_allclose(outputs(model), before, atol=1e-5)
    strengths = kernels(model)[0].sum(axis=(1, 2, 3))
    assert strengths.max() / strengths.min() < 3


def test_a_dead_channel_is_dropped_back_through_a_depthwise_convolution(model):
    depthwise = [node for node in model.graph.node if node.op_type == "Conv"][1]
    for tensor in model.graph.initializer:
        if tensor.name in depthwise.input:
            values = onnx.numpy_helper.to_array(tensor).copy()
            values[[1, 6]] = 0
            tensor.CopyFrom(onnx.numpy_helper.from_array(values, tensor.name))
    before = outputs(model)
    drop_dead_channels(model)
    assert [kernel.shape[:2] for kernel in kernels(model)] == [(6, 3), (6, 1), (8, 6), (4, 4)]
    np.testing.assert_allclose(outputs(model), before, atol=1e-5)


def test_rounded_kernels_lie_on_the_grid_and_keep_the_mean_output(model):
    before = outputs(model)
    round_weights(model, PICTURES)
    steps = kernels(model)[-1] / np.abs(kernels(model)[-1]).max(axis=(1, 2, 3), keepdims=True)
    np.testing.assert_allclose(steps * WEIGHT_LEVELS, np.round(steps * WEIGHT_LEVELS), atol=1e-3)
    errors = outputs(model) - before
    assert np.abs(errors.mean(axis=(0, 2, 3))).max() < 0.2 * errors.std()
