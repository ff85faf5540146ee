import numpy as np
import pytest

from leafscope.core.detections import Detections
from leafscope.evaluation.calibration import with_chances, with_held_out
from leafscope.evaluation.sizes import recall_by_size
from leafscope.inference.limits import limits, weakness
from leafscope.inference.model_file import ModelCard, Tiling

NAMES = ("bud", "leaf")
CARD = ModelCard(
    names=NAMES,
    network="",
    strides=(),
    size=64,
    object_size=40,
    confidence=0.5,
    tiling=Tiling(size=64, overlap=0),
)


def in_a_row(places, scores=1.0, kind=0, sides=40):
    places, sides = np.broadcast_arrays(np.array(places) * 200, sides)
    boxes = np.column_stack([places, 0 * places, places + sides, sides])
    return Detections.of(boxes, np.ones(len(boxes)) * scores, np.ones(len(boxes)) * kind, NAMES)


def test_chances_recover_the_true_curve_and_count_better_than_a_threshold():
    random, predictions, truths = np.random.default_rng(0), [], []
    for highest in (0.4, 0.6, 0.95):
        scores, sides = random.uniform(0.05, highest, 1500), random.uniform(12, 120, 1500)
        odds = np.exp(0.5) * (scores / (1 - scores)) ** 1.5 * (sides / 40) ** -1
        predictions.append(in_a_row(range(1500), scores, sides=sides))
        truths.append(predictions[-1][random.random(1500) < odds / (1 + odds)])
    card = with_chances(CARD, predictions, truths)
    assert card.chance_curve.coefficients == pytest.approx((0.5, 1.5, -1), abs=0.15)
    assert card.counts_by_chance
    for found, truth in zip(predictions, truths, strict=True):
        assert card.count_weights(found).sum() == pytest.approx(len(truth), rel=0.1)
    from_afar = card.chances(in_a_row([0], 0.3, sides=20), scale=2)
    assert from_afar == pytest.approx(card.chances(in_a_row([0], 0.3, sides=40)))


def test_with_no_curve_a_chance_is_the_score_and_a_count_is_of_boxes():
    found = in_a_row([0, 1], [0.75, 0.25])
    assert CARD.chances(found).tolist() == [0.75, 0.25]
    assert CARD.count_weights(found).tolist() == [1, 0]


@pytest.mark.parametrize(
    ("places", "code"),
    [
        (range(9), None),
        (range(2), "inference.weak-model"),
        (range(4), "inference.weak-count"),
        (range(40), "inference.weak-precision"),
    ],
)
def test_a_model_whose_scores_support_no_share_says_why(places, code):
    card = with_held_out(CARD, [in_a_row(places)], [in_a_row(range(10))], "val")
    assert getattr(weakness(card), "code", None) == code
    assert card.held_out.per_class["bud"].right == min(10, len(places))
    assert (weakness(card) in limits(card)) == bool(code)


def test_one_weak_class_weakens_only_what_is_said_of_it():
    truths = [in_a_row(range(10)), in_a_row(range(10), kind=1)]
    card = with_held_out(CARD, [truths[0], truths[1][:2]], truths, "test")
    assert "found 2 of 10" in str(weakness(card)) and weakness(card, ["bud"]) is None
    assert card.held_out.confusion == ((10, 0, 0), (0, 2, 8), (0, 0, 0))
    assert "counted 12 where 20" in str(limits(card)[1])


def test_recall_is_given_for_each_size():
    truth = in_a_row(range(5), sides=[10, 19, 20, 63, 100])
    bands = recall_by_size([truth[np.array([0, 3])]], [truth])
    assert [band.recall for band in bands] == [0.5, 0, 1, 0]
