"""The default network, trained and exported from the weights that come with it."""

from pathlib import Path

import numpy as np
import pytest

from leafscope import Detector, LeafscopeError
from leafscope.core.boxes import iou
from leafscope.evaluation.job import evaluate
from leafscope.inference.engines.choosing import usable_engines
from leafscope.inference.model_file import BUNDLED
from leafscope.simulate.canopy import write_training_set
from leafscope.training.export import precision
from leafscope.training.job import train
from leafscope.training.torch_engine import as_model
from leafscope.training.weights import load_network, weights_file
from tests.inference.test_bundled_model import drawn_bush


def test_the_bundled_weights_are_those_of_the_bundled_model():
    assert weights_file(BUNDLED / "tea-shoots.onnx") == weights_file(Path("tea-shoots"))
    pixels = drawn_bush()[:384, :384]
    found = Detector(as_model(*load_network(Path("tea-shoots"))), confidence=0.1)(pixels)
    shipped = Detector(BUNDLED / "tea-shoots.fp16.onnx", confidence=0.1, engine="onnxruntime")
    assert len(found) > 3
    np.testing.assert_allclose(found.boxes[:3], shipped(pixels).boxes[:3], atol=1)
    with pytest.raises(LeafscopeError, match="without weights"):
        weights_file(Path("demo-belt"))


def test_the_default_network_learns_on_from_them_and_exports_to_int8(tmp_path, monkeypatch):
    data, run, int8 = tmp_path / "data", tmp_path / "run", tmp_path / "int8.onnx"
    write_training_set(data, 10, (512, 512))
    before = evaluate(data, "tea-shoots", out=tmp_path / "before").scores.figures["map50"]
    card = train(data, run, start_from="tea-shoots", size=128, tiles=True, epochs=4).card
    assert card.network == "leafscope-n" and card.scores["test"]["map50"] > before + 0.03

    # Two photos cannot show a loss of 0.01.
    monkeypatch.setattr(precision, "MOST_LOSS", 0.1)
    assert precision.export(run, int8, "int8", None).scores["test"]["map50"] > before - 0.05
    photo = next((data / "test/images").iterdir())
    expected = Detector(run)(photo)
    for engine in usable_engines():
        found = Detector(int8, confidence=0.05, engine=engine)(photo)
        assert np.median(iou(expected.boxes[:, None], found.boxes).max(axis=1)) > 0.85
