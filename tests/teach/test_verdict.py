from dataclasses import replace

import pytest

from leafscope.core.detections import Detections
from leafscope.inference.detector import Detector
from leafscope.teach.judging import Rival, judge_training
from leafscope.teach.squares import as_detections, save_labels
from leafscope.teach.trainings import TrainingRequest, begin_training, write_inputs
from leafscope.teach.verdict import Mistake, compare, judge
from tests.teach.making import add_folder, by_name, label
from tests.web.rig import scene, write_model

NAMES = ("leaf rust", "healthy")


def row(*classes, score=0.9):
    """A box at each place that has a class."""
    kept = [(place, index) for place, index in enumerate(classes) if index is not None]
    boxes = [[32 * place, 0, 32 * place + 32, 32] for place, _ in kept]
    return Detections.of(boxes, [score] * len(kept), [index for _, index in kept], NAMES)


def test_the_verdict_counts_misses_false_boxes_and_confusions():
    truths = {1: row(0, 0, 0, 1), 2: row(0, 0), 3: row(1), 4: row(0)}
    found = {1: row(1, 1, None, 1, 0), 2: row(0, 0, score=0.1), 3: row(1)}
    verdict = judge(found, truths, 0.5, untaught=["mite"])
    tallies = [(c.name, c.labelled, c.found, c.false) for c in verdict.classes]
    assert tallies == [("leaf rust", 5, 0, 1), ("healthy", 2, 2, 2)]
    assert [worst.square for worst in verdict.worst] == [1, 2]
    assert set(verdict.worst[0].mistakes) == {
        Mistake(name="leaf rust", taken_for="healthy", count=2),
        Mistake(name="leaf rust", taken_for=None, count=1),
        Mistake(name=None, taken_for="leaf rust", count=1),
    }
    assert str(verdict.counting).startswith("It counts too few: 5 where you labelled 7.")
    advice = " ".join(map(str, verdict.advice))
    assert "does not know mite" in advice and "took leaf rust for healthy 2 times" in advice


@pytest.mark.parametrize(
    ("new", "old", "outcome"),
    [
        ([4] * 6, [2] * 6, "better"),
        ([2] * 6, [4] * 6, "worse"),
        ([4, 4, 4, 4, 4, 4], [4, 4, 4, 4, 4, 0], "unclear"),
        ([4] * 6, [0, 0], "unknown"),
    ],
)
def test_a_lead_counts_only_if_it_does_not_rest_on_one_picture(new, old, outcome):
    new, old = ({n: row(*[0] * count) for n, count in enumerate(each)} for each in (new, old))
    comparison = compare("old", new, old, dict.fromkeys(new, row(0, 0, 0, 0)))
    assert (comparison.outcome, comparison.left_out) == (outcome, 6 - len(old))


def test_no_model_is_scored_on_a_picture_that_it_learned_from(store, project, tmp_path):
    add_folder(store, project, tmp_path / "card", {f"{n}.png": scene(n) for n in range(1, 8)})
    squares = [by_name(store, project)[f"{n}.png"] for n in range(1, 8)]
    held_out = {}
    for count, square in enumerate(squares, 1):
        labels = [label("leaf rust", 32 * x, 0, 32 * x + 32, 32) for x in range(count)]
        save_labels(store, square.id, 0, labels, "finished")
        held_out[square.id] = as_detections(labels, NAMES)
    training = begin_training(store, project, TrainingRequest(), "old")
    write_inputs(store, project, training)
    model = Detector(write_model(tmp_path / "old.onnx", NAMES)).model
    # Square 0 taught the new model's starting point, 1 taught the old model elsewhere, and
    # 2 and 3 taught it here. Only for 3 are there boxes from before it had been seen.
    card = model.card.model_copy(update={"trained_on": (squares[1].file.stem[:12],)})
    rival = Rival(
        "old",
        Detector(replace(model, card=card)),
        {squares[3].id: row(0)},
        {squares[2].id, squares[3].id},
    )
    verdict = judge_training(
        store, training, model.card, held_out, seen_before=[squares[0].file.stem[:12]], rival=rival
    )
    assert (verdict.squares, verdict.total.labelled) == (6, 2 + 3 + 4 + 5 + 6 + 7)
    comparison = verdict.comparison
    assert (comparison.squares, comparison.left_out) == (4, 2)
    assert (comparison.new.found, comparison.old.found) == (4 + 5 + 6 + 7, 1 + 5 + 6 + 7)
