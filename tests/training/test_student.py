"""A frozen network teaches a small one. Its weights are random: tests download nothing."""

from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file

from leafscope import Detector
from leafscope.datasets.preparing import for_learning, for_scoring
from leafscope.evaluation.evaluating import evaluate_model
from leafscope.inference.loading import load_model, read_card
from leafscope.inference.model_file import Tiling, find_model
from leafscope.training.data.framing import Framing
from leafscope.training.job import TrainJob, train
from leafscope.training.planning import make_plan
from leafscope.training.recipes import STUDENT_RECIPE
from leafscope.training.run_folder import RunFolder
from leafscope.training.settings import TrainSettings
from leafscope.training.student import labelling, planning
from tests.shapes import write_shapes

pytestmark = pytest.mark.usefixtures("brought")


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    root = write_shapes(tmp_path_factory.mktemp("shapes"), (12, 44, 20), seed=2)
    (root / "train" / "classes.txt").write_text("disc\nsquare\n")
    (root / "data.yaml").rename(root / "hidden.txt")
    (root / "test" / "classes.txt").write_text("disc\nsquare\n")
    (root / "val/images/broken.jpg").write_bytes(b"\xff\xd8\xff")
    return root


def options(shapes):
    return {"unlabelled": shapes / "val/images", "tiles": True, "size": 64, "device": "cpu"}


def map50(model, shapes):
    scored = for_scoring(shapes / "test", ["all"])
    return evaluate_model(load_model(model), scored).scores().figures["map50"]


def test_the_student_is_delivered_and_a_resumed_run_equals_an_unbroken_one(shapes, tmp_path):
    result = train(shapes / "train", tmp_path / "whole", **options(shapes))
    card = read_card(result.model)
    assert (card.network, card.precision) == ("leafscope-n", "int8")
    assert card.credits == read_card("tea-shoots").credits
    assert map50(result.model, shapes) > 0.7
    assert read_card(find_model(tmp_path / "whole", for_gpu=True)).precision == "fp32"
    assert not (tmp_path / "whole/teacher").exists()
    scored = RunFolder(tmp_path / "whole").read_held_out()
    assert sorted(scored) == sorted((shapes / "train/images").iterdir())
    counts = evaluate_model(
        load_model(result.model), for_scoring(shapes / "test", ["all"])
    ).scores()
    assert counts.counted == pytest.approx(counts.labelled, rel=0.2)

    settings = TrainSettings(**options(shapes), resume=True)
    for stop_at in (45, 70):  # While the teacher labels, and while the student learns.
        job = TrainJob(shapes / "train", tmp_path / "broken", settings)
        assert job.run(lambda done, job=job, at=stop_at: done > at and job.stop()) is None
    train(shapes / "train", tmp_path / "broken", resume=True, device="cpu")
    weights = (load_file(tmp_path / run / "weights.safetensors") for run in ("whole", "broken"))
    torch.testing.assert_close(*weights)


def test_a_student_that_learns_too_little_gives_way_to_its_teacher(shapes, tmp_path, monkeypatch):
    monkeypatch.setattr(planning, "STUDENT_RECIPE", STUDENT_RECIPE.but(lr=1e-7, epochs=1))
    with_val = write_shapes(tmp_path / "data", (12, 6, 0), seed=3)
    (with_val / "data.yaml").write_text(
        "train: train/images\nval: val/images\nnames: [disc, square]"
    )
    result = train(with_val, tmp_path / "run", **options(shapes))
    assert (result.card.network, result.card.held_out.scored_by) == ("leafscope-few", "val")
    assert "training.kept-teacher" in [note.code for note in result.notes]
    assert map50(result.model, shapes) > 0.7
    # In INT8 it finds what its twin in float does.
    photo = shapes / "test/images/test0.png"
    own, twin = (Detector(find_model(result.model, for_gpu=x))(photo, scale=1) for x in (0, 1))
    assert len(own)
    np.testing.assert_allclose(own.boxes, twin.boxes, atol=2)


@pytest.mark.parametrize(
    ("changes", "photos", "network", "size", "depth"),
    [
        ({"tiles": True}, 45, "leafscope-n", 128, 12),
        ({"tiles": True}, 39, "leafscope-few", 192, 7),
        ({"tiles": True, "network": "leafscope-few"}, 45, "leafscope-few", 192, 7),
        ({}, 45, "leafscope-few", 192, 8),
        ({"network": "leafscope-few"}, 45, "leafscope-few", 256, 12),
    ],
)
def test_the_large_network_stays_where_it_is_asked_for_or_has_nothing_to_label(
    shapes, changes, photos, network, size, depth
):
    dataset, folds = for_learning(shapes / "train")
    plan = make_plan(TrainSettings(**changes, device="cpu"), shapes / "train", dataset, folds)
    unlabelled = sorted((shapes / "val/images").iterdir())[:photos]
    plan = planning.with_student(plan, dataset, unlabelled)
    assert (plan.card.network, plan.card.size, plan.spec.depth) == (network, size, depth)
    is_advised = "training.slow-without-unlabelled" in [note.code for note in plan.notes]
    assert is_advised == (photos < 40)


def test_a_large_photo_gives_a_view_for_each_tile_of_the_teacher(tmp_path):
    Image.new("RGB", (2000, 950)).save(photo := tmp_path / "large.png")
    framing = Framing(192, Tiling(size=448, overlap=0.125, scale=0.5))
    assert labelling.has_views([Path("gone.jpg"), photo], framing, 2)
    assert not labelling.has_views([photo], framing, 3)
