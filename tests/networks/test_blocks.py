import itertools

import pytest
import torch
from torch import nn
from torch.nn import functional

from leafscope.networks.blocks.attention import DeformableAttention, binarise
from leafscope.networks.blocks.carafe import Carafe
from leafscope.networks.blocks.convolution import fuse
from leafscope.networks.blocks.diverse_branch import DiverseBranch


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("groups", [1, 2])
def test_a_diverse_branch_block_fuses_exactly_at_the_borders_too(groups):
    block = nn.Sequential(DiverseBranch(8, groups)).double().eval()
    for name, value in block.state_dict().items():
        if value.is_floating_point():
            value.uniform_(0.2 if "var" in name else -1, 1)
    x = torch.randn(2, 8, 4, 5).double()
    torch.testing.assert_close(fuse(block)(x), block(x))


def test_carafe_is_the_weighted_sum_of_each_pixels_neighbourhood():
    block, x = Carafe(3), torch.randn(2, 3, 3, 4)
    nn.init.normal_(block.predict.weight, std=0.3)
    kernels = functional.pixel_shuffle(block.predict(block.compress(x)), 2).softmax(1)
    padded, expected = functional.pad(x, (2, 2, 2, 2)), torch.zeros(2, 3, 6, 8)
    for y, column, dy, dx in itertools.product(range(6), range(8), range(5), range(5)):
        weight = kernels[:, 5 * dy + dx, y, column, None]
        expected[:, :, y, column] += weight * padded[:, :, y // 2 + dy, column // 2 + dx]
    torch.testing.assert_close(block(x), expected)


def test_binarising_keeps_zero_positive_and_passes_gradients_only_near_it():
    x = torch.tensor([[[[-3.0, -0.5], [0.0, 0.5]]]], requires_grad=True)
    signs = binarise(x)
    assert signs.flatten().tolist() == [-1, -1, 1, 1]
    signs.sum().backward()
    assert x.grad.flatten().tolist() == [0, 1, 1, 1]


def test_deformable_attention_with_no_offsets_is_ordinary_attention():
    block, x = DeformableAttention(64), torch.randn(2, 64, 3, 5)
    nn.init.zeros_(block.offset[2].weight)
    heads = (f(x).reshape(2, 2, 32, 15).mT for f in (block.query, block.key, block.value))
    attended = functional.scaled_dot_product_attention(*heads).mT.reshape(x.shape)
    torch.testing.assert_close(block(x), x + block.leave(attended + block.position(block.query(x))))
