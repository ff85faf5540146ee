import numpy as np
import pytest
import torch

from leafscope import Detector, LeafscopeError
from leafscope.core.boxes import iou
from leafscope.inference.engines.choosing import usable_engines
from leafscope.training.export import int8
from leafscope.training.export.exporting import check_export
from leafscope.training.export.fake_quantisation import round_like_int8
from leafscope.training.export.precision import export
from leafscope.training.settings import Request
from leafscope.training.weights import load_network
from tests.training.test_run import train_here

NOISE = np.random.default_rng(0).integers(0, 256, (2, 64, 64, 3), np.uint8)


@pytest.mark.parametrize(("form", "share"), [("fp32", 1.01), ("fp16", 0.55), ("int8", 0.35)])
def test_each_precision_finds_the_same_objects_on_both_engines(
    trained, shapes, tmp_path, form, share
):
    out = tmp_path / "m.onnx"
    assert export(trained, out, form, None).precision == form
    assert out.stat().st_size < share * (trained / "model.onnx").stat().st_size
    photo = shapes / "test/images/test0.png"
    expected = Detector(trained)(photo)
    for engine in usable_engines():
        found = Detector(out, engine=engine)(photo)
        assert found.counts() == expected.counts()
        assert iou(found.boxes[:, None], expected.boxes).max(axis=1).min() > 0.85
    with pytest.raises(LeafscopeError, match="exists"):
        export(trained, out, form, None)


def test_a_file_that_differs_from_the_network_is_caught(trained):
    network = load_network(trained)[0]
    check_export(trained / "model.onnx", network, NOISE)
    network.head.levels[2][-1].class_output.bias.data += 0.2
    with pytest.raises(LeafscopeError, match="differs from PyTorch"):
        check_export(trained / "model.onnx", network, NOISE)


def test_int8_that_loses_accuracy_is_refused(trained, tmp_path, monkeypatch):
    dull = [np.full((64, 64, 3), 3, np.uint8)]
    monkeypatch.setattr(int8, "_pictures", lambda *_: iter(dull))
    with pytest.raises(LeafscopeError, match=r"lowers mAP50.*qat"):
        export(trained, tmp_path / "m.onnx", "int8", None)
    assert not list(tmp_path.iterdir())


def test_rounding_changes_the_output_a_little_and_lets_gradients_through(trained):
    network, pixels = load_network(trained)[0], torch.from_numpy(NOISE)
    exact = network(pixels)[0]
    round_like_int8(network)
    rounded = network(pixels)[0]
    assert 0.001 < (rounded - exact).abs().mean() < 0.5
    rounded.sum().backward()
    assert network.backbone.stem.conv.weight.grad.any()


def test_quantisation_aware_fine_tuning_ends_in_an_int8_model(trained, shapes, tmp_path):
    train_here(shapes, tmp_path, Request(start_from=trained, qat=True, epochs=2))
    card = export(tmp_path, tmp_path / "int8.onnx", "int8", None)
    assert card.size == 64 and card.scores["test"]["map50"] > 0.9
