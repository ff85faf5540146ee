import hashlib

import onnx
import pytest

from leafscope import Detector, LeafscopeError
from leafscope.evaluation.held_out import FILE_NAME, write_held_out
from leafscope.evaluation.job import evaluate
from leafscope.inference.model_file import BUNDLED
from leafscope.simulate.canopy import write_training_set


@pytest.fixture(scope="module")
def canopies(tmp_path_factory):
    folder = tmp_path_factory.mktemp("canopies")
    write_training_set(folder, 2, (448, 384))
    return folder


def test_thorough_scores_are_marked_and_reported_in_both_languages(canopies, tmp_path):
    result = evaluate(str(canopies), "demo-shoots", thorough=True, out=tmp_path)
    assert result.scores.figures["map50"] > 0.9 and result.as_json()["images"] == 1
    assert "thorough detection" in result.report.read_text(encoding="utf-8")
    assert "各尺寸召回率" in (tmp_path / "report.zh.html").read_text(encoding="utf-8")


def test_a_model_that_learned_from_every_photo_is_scored_by_its_held_out_boxes(canopies, tmp_path):
    photos, detector = sorted(canopies.rglob("*.jpg")), Detector("demo-shoots")
    seen = [hashlib.sha256(photo.read_bytes()).hexdigest()[:12] for photo in photos]
    card = detector.card.model_copy(
        update={"trained_on": tuple(seen), "data": {"scored_by": "cross-validation"}}
    )
    graph = onnx.load(BUNDLED / "demo-shoots.onnx")
    onnx.helper.set_model_props(graph, {"leafscope": card.model_dump_json()})
    onnx.save(graph, tmp_path / "model.onnx")
    moved = {tmp_path / "elsewhere" / photo.name: detector(photo)[:1] for photo in photos[:3]}
    write_held_out(tmp_path / FILE_NAME, moved, card.names, card.confidence)

    scores = evaluate(canopies, tmp_path, out=tmp_path / "report").scores
    assert (scores.photos, scores.counted, scores.figures["precision"]) == (3, 3, 1)
    with pytest.raises(LeafscopeError, match="label some new photos"):
        evaluate(canopies, tmp_path, thorough=True)
