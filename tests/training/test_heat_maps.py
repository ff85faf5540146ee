import numpy as np
import pytest
from PIL import Image

from leafscope.training.heat_maps import METHODS, draw_heat_maps, heat_map
from leafscope.training.weights import load_network
from tests.shapes import draw_shapes


@pytest.mark.parametrize("method", METHODS)
def test_heat_is_higher_inside_the_labelled_boxes(trained, method):
    (network, card), random = load_network(trained), np.random.default_rng(5)
    for _ in range(8):
        pixels, rows = draw_shapes(random, side=64)
        heat, inside = heat_map(network, card, pixels, method), np.zeros((64, 64), bool)
        for _, x1, y1, x2, y2 in rows:
            inside[y1:y2, x1:x2] = True
        assert heat[inside].mean() > 1.5 * heat[~inside].mean()


def test_the_figure_has_a_row_per_photo_and_a_column_per_model(trained, shapes, tmp_path):
    photos = sorted((shapes / "test/images").iterdir())[:2]
    draw_heat_maps([trained, trained / "model.onnx"], photos, "grad-cam", tmp_path / "a.png")
    width, height = Image.open(tmp_path / "a.png").size
    assert width / height == pytest.approx(3 / 2)
