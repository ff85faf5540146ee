import csv
import json
import math
import shutil

import pytest
import torch
from safetensors.torch import load_file

from leafscope import Detector, LeafscopeError
from leafscope.records.runs import list_runs
from leafscope.records.store import open_store
from leafscope.training.job import TrainJob, train
from leafscope.training.loop.learner import Learner
from leafscope.training.run_folder import RunFolder
from leafscope.training.settings import Request, TrainSettings
from leafscope.training.weights import load_network, network_from
from tests.shapes import LIGHT, TINY, write_shapes

QUICK = Request(network=LIGHT, size=64, epochs=1)


def train_here(data, out, request=QUICK, resume=False, stop_at=1):
    """The model's card, or None if it was stopped."""
    job = TrainJob(data, out, TrainSettings(**request.model_dump(), device="cpu", resume=resume))
    result = job.run(lambda done: done > 100 * stop_at and job.stop())
    return result and result.card


def statuses():
    with open_store() as store:
        return [run.status for run in list_runs(store, "train")]


def metrics_of(run):
    with (run / "metrics.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_a_tiny_run_really_learns_and_describes_itself(trained):
    card = Detector(trained).card
    assert card.scores["test"]["map50"] > 0.9 and card.scores["test"]["count_error"] < 0.2
    assert (card.names, card.size, card.tiling) == (("disc", "square"), 64, None)
    assert card.scores["val"]["precision"] > 0.8 and len(card.held_out_counts) == 12
    rows = metrics_of(trained)
    assert len(rows) == 20 and float(rows[-1]["class_loss"]) < float(rows[0]["class_loss"]) / 3
    assert float(rows[11]["val_map50"]) > 0.3, "the norms' statistics lag behind the weights"
    assert float(rows[-1]["val_map50"]) == pytest.approx(card.scores["val"]["map50"], abs=0.02)
    assert (trained / "losses.png").exists() and (trained / "batch.jpg").exists()


def test_a_stopped_and_resumed_run_equals_an_unbroken_one(shapes, tmp_path):
    """With a paper's recipe, which has the most state. tests/faults kills the default one."""
    request = Request(network=f"{LIGHT},box_loss=wiou3", recipe="gde-yolo", size=64, epochs=4)
    train_here(shapes, tmp_path / "whole", request)
    assert train_here(shapes, tmp_path / "broken", request, stop_at=0.6) is None
    assert statuses() == ["stopped", "done"]
    assert len(metrics_of(tmp_path / "broken")) == 2
    train_here(shapes, tmp_path / "broken", Request(), resume=True)
    assert statuses() == ["done", "done"]
    runs = tmp_path / "whole", tmp_path / "broken"
    torch.testing.assert_close(
        *(load_file(r / "weights.safetensors") for r in runs), atol=0, rtol=0
    )
    assert [row["epoch"] for row in metrics_of(tmp_path / "broken")] == ["1", "2", "3", "4"]


def test_an_earlier_run_is_never_overwritten_or_changed(trained, shapes, tmp_path):
    before = (trained / "model.onnx").read_bytes()
    run = shutil.copytree(trained, tmp_path / "run")
    with pytest.raises(LeafscopeError, match="not empty"):
        train_here(shapes, run)
    with pytest.raises(LeafscopeError, match="began with epochs 20"):
        train_here(shapes, run, resume=True)
    with pytest.raises(LeafscopeError, match="not those that this run began with"):
        train_here(write_shapes(tmp_path / "other", (8, 4, 4), seed=1), run, Request(), resume=True)
    assert train_here(shapes, run, Request(), resume=True).names == ("disc", "square")
    assert (run / "model.onnx").read_bytes() == before


def test_a_run_killed_while_exporting_is_finished_without_more_training(trained, shapes, tmp_path):
    run = shutil.copytree(
        trained, tmp_path / "run", ignore=shutil.ignore_patterns("model*", "weights*")
    )
    train_here(shapes, run, Request(), resume=True)
    torch.testing.assert_close(*(load_file(r / "weights.safetensors") for r in (run, trained)))


def test_minutes_alone_end_a_run_at_the_end_of_its_schedule(shapes, tmp_path):
    train_here(shapes, tmp_path, Request(network=LIGHT, size=64, minutes=0.05))
    checkpoint = torch.load(tmp_path / "checkpoint.ckpt", weights_only=True)
    assert checkpoint["leafscope"]["history"][-1]["progress"] == 1
    assert len(metrics_of(tmp_path)) < 100 and (tmp_path / "model.onnx").exists()


def test_two_processes_train_one_model(shapes, tmp_path, leafscope):
    options = "--device", "cpu", "--devices", 2, "--epochs", 10, "--batch", 8, "--json"
    card = json.loads(leafscope("train", shapes, *TINY, *options, "--out", tmp_path).stdout)
    rows = metrics_of(tmp_path)
    assert len(rows) == 10 and float(rows[-1]["dfl_loss"]) < 0.8 * float(rows[0]["dfl_loss"])
    assert card["names"] == ["disc", "square"]
    # 64 photos, shared by two processes in batches of 8.
    assert torch.load(tmp_path / "checkpoint.ckpt")["global_step"] == 10 * 4


def test_fine_tuning_keeps_known_classes_by_name(trained, tmp_path):
    names = ("star", "square", "disc")
    before, after = (
        network.head.levels[0][-1].class_output.weight
        for network in (load_network(trained)[0], network_from(trained, names))
    )
    assert torch.equal(after[[2, 1]], before)
    data = write_shapes(tmp_path / "data", (16, 8, 4), names, seed=2)
    card = train_here(data, tmp_path / "run", Request(start_from=trained, size=64, epochs=2))
    assert card.names == names and card.scores["val"]["map50"] > 0.7


def test_a_backbone_that_cannot_be_downloaded_says_how_to_bring_it(shapes, tmp_path):
    with pytest.raises(LeafscopeError, match=r"HF_ENDPOINT.*backbones.resnet10t\.safetensors"):
        train(shapes, tmp_path, network="yolov8n,backbone=timm/resnet10t")
    assert not list(tmp_path.glob("[!.]*")) and statuses() == ["failed"]


def test_a_few_photos_are_all_learned_from_and_scored_before_they_are(trained, tmp_path):
    data = write_shapes(tmp_path / "data", (12, 0, 0), seed=3) / "train"
    (data / "classes.txt").write_text("disc\nsquare\n")
    (data.parent / "data.yaml").unlink()
    (tmp_path / "a.toml").write_text(f"from = '{trained}'\nsize = 64\nepochs = 9", "utf-8")
    result = train(str(data), tmp_path / "run", settings=tmp_path / "a.toml", epochs=5)
    assert len(metrics_of(tmp_path / "run")) == 5
    assert result.card.data["train_photos"] == 12 and result.card.scores["val"]["map50"] > 0.7
    assert (
        2
        <= len(RunFolder(tmp_path / "run").read_held_out())
        == len(result.card.held_out_counts)
        < 6
    )
    assert not any("problem" in str(note) for note in result.notes)


def test_one_overflowed_gradient_does_not_spoil_the_weights(shapes, tmp_path, monkeypatch):
    step = Learner.training_step

    def overflowing(learner, batch):
        return step(learner, batch) * (math.inf if learner.batches_done == 1 else 1)

    monkeypatch.setattr(Learner, "training_step", overflowing)
    assert train_here(shapes, tmp_path / "run")
    weights = load_network(tmp_path / "run")[0].state_dict().values()
    assert all(value.isfinite().all() for value in weights)
