import shutil

import numpy as np
import pytest
import torch
from PIL import Image

from leafscope.training.heat_maps import METHODS, draw_heat_maps, first_component, heat_map
from leafscope.training.weights import load_network
from tests.shapes import draw_shapes


@pytest.mark.parametrize("method", METHODS)
def test_heat_is_higher_inside_the_labelled_boxes(trained, method):
    (network, card), random = load_network(trained), np.random.default_rng(5)
    means = []
    for _ in range(16):
        pixels, rows = draw_shapes(random, side=64)
        heat, inside = heat_map(network, card, pixels, method), np.zeros((64, 64), bool)
        for _, x1, y1, x2, y2 in rows:
            inside[y1:y2, x1:x2] = True
        means.append((heat[inside].mean(), heat[~inside].mean()))
    # On the whole: in one picture the strongest component may well be the background's.
    assert np.mean(means, 0)[0] > 1.5 * np.mean(means, 0)[1]


def test_eigen_cam_is_the_first_component_and_does_not_jump_where_two_are_tied():
    random = np.random.default_rng(0)
    channels, cells = (np.linalg.qr(random.normal(size=(n, 2)))[0] for n in (12, 64))
    scores = cells @ [0.2, -0.9]

    def heat(*strengths):
        features = torch.tensor(channels * strengths @ cells.T)
        found = first_component(features, torch.tensor(scores)).numpy()
        return found / np.linalg.norm(found)

    assert heat(3, 1) @ cells[:, 0] > 0.999 and heat(-3, 1) @ cells[:, 0] > 0.999
    assert heat(1.001, 1) @ heat(1, 1.001) > 0.999


def test_the_figure_has_a_row_per_photo_and_a_column_per_model(trained, shapes, tmp_path):
    photos = sorted((shapes / "test/images").iterdir())[:2]
    for network in ("a", "b"):
        shutil.copytree(trained, tmp_path / "compared" / network / "seed-0")
    draw_heat_maps(
        [tmp_path / "compared", trained / "model.onnx"], photos, "grad-cam", tmp_path / "a.png"
    )
    width, height = Image.open(tmp_path / "a.png").size
    assert width / height == pytest.approx(4 / 2)
