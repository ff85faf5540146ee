"""The frozen network, with random weights in place of DINOv2's: tests download nothing."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from leafscope import Detector, LeafscopeError
from leafscope.datasets.dataset import Sample
from leafscope.datasets.folds import deal_folds, without_scoring
from leafscope.networks.spec import PRESETS
from leafscope.training import choices
from leafscope.training.frozen.shaping import fitted_to, frozen_framing
from leafscope.training.job import TrainJob, train
from leafscope.training.run_folder import RunFolder
from leafscope.training.settings import TrainSettings
from tests.shapes import write_shapes

FEW = PRESETS["leafscope-few"]
SMALL = {
    "network": "leafscope-few,depth=3,members=5",
    "size": 64,
    "epochs": 1,
    "batch": 32,
    "device": "cpu",
}


def photo(width=640, box=(50, 50), classes=(0,), model_labelled=False):
    boxes = np.array([[0.0, 0, *box]] * len(classes)).reshape(-1, 4)
    classes = np.array(classes, int)
    return Sample(Path(), width, width, boxes, classes, model_labelled=model_labelled)


@pytest.fixture(scope="module")
def few(tmp_path_factory):
    root = write_shapes(tmp_path_factory.mktemp("few"), (4, 2, 0), seed=4)
    (root / "data.yaml").unlink()
    (root / "train" / "classes.txt").write_text("disc\nsquare\n")
    shutil.copy(root / "train/images/train0.png", root / "val/images/labelled-already.png")
    (root / "val/images/broken.jpg").write_bytes(b"\xff\xd8\xff")
    return root


def test_it_is_cross_validated_and_a_resumed_run_equals_an_unbroken_one(brought, few, tmp_path):
    options = {**SMALL, "unlabelled": few / "val/images"}
    result = train(few / "train", tmp_path / "whole", **options)
    held_out = result.card.held_out
    assert (held_out.scored_by, held_out.photos) == ("cross-validation", 4)
    assert len(result.card.trained_on) == len(RunFolder(tmp_path / "whole").read_held_out()) == 4
    assert "It also learns from 3 unlabelled photos." in map(str, result.notes)
    assert len(Detector(result.model, confidence=0.001)(few / "val/images/val0.png"))

    job = TrainJob(few / "train", tmp_path / "broken", TrainSettings(**options))
    assert job.run(lambda done: done > 80 and job.stop()) is None
    train(few / "train", tmp_path / "broken", resume=True, device="cpu")
    weights = (load_file(tmp_path / run / "weights.safetensors") for run in ("whole", "broken"))
    torch.testing.assert_close(*weights)

    with pytest.raises(LeafscopeError, match="already learned from all of these photos"):
        train(few / "train", tmp_path / "again", start_from=result.model)


@pytest.mark.parametrize(
    ("photos", "options", "network"),
    [
        ([photo()] * 10, {}, "leafscope-few"),
        ([photo(box=(150, 400))] * 10, {}, "leafscope-few"),
        ([photo(box=(25, 60))] * 10, {}, "leafscope-n"),
        ([photo()] * 10, {"recipe": "yolo"}, "leafscope-n"),
        ([photo()] * 600, {"minutes": 20}, "leafscope-few"),
        ([photo()] * 600, {"minutes": 120}, "leafscope-n"),
    ],
)
def test_the_labels_and_the_time_choose_the_network(monkeypatch, photos, options, network):
    monkeypatch.setattr(choices, "backbone_file", Path)
    start = choices.choose_start(TrainSettings(**options), photos, "cpu")
    assert start.name == network and network in str(start.notes[0])


def test_with_no_backbone_it_starts_from_a_bundled_model_and_says_so(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    start = choices.choose_start(TrainSettings(), [photo()] * 10, "cpu")
    assert start.weights == Path("tea-shoots") and "HF_ENDPOINT" in str(start.notes[0])


@pytest.mark.parametrize(
    ("sample", "size", "scale", "stride"),
    [
        (photo(box=(200, 300)), 256, None, 16),
        (photo(), 448, None, 8),
        (photo(4000, (80, 80)), 192, 0.5, 8),
    ],
)
def test_small_objects_get_more_tokens_and_finer_cells(sample, size, scale, stride):
    framing = frozen_framing([sample], None, None, None)
    assert (framing.size, framing.tiling and framing.tiling.scale) == (size, scale)
    assert fitted_to(FEW, framing, [sample]).strides == (stride,)


def test_folds_keep_groups_whole_and_share_out_every_class():
    photos = [photo(classes=(n % 3,)) for n in range(24)] + [photo(model_labelled=True)]
    groups = [[0, 3], *([n] for n in range(25) if n not in (0, 3))]
    folds = deal_folds(photos, groups, 4)
    assert folds[0] == folds[3] and folds[24] is None
    assert all({folds[n] for n in range(kind, 24, 3)} == {0, 1, 2, 3} for kind in range(3))
    assert deal_folds([photo(), photo(classes=())], [[0], [1]], 4) == ()
    assert without_scoring((0, 1, 2), [photo()] * 3, [True, False, False]) == (None, 0, 1)
