import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from leafscope.core.detections import Detections
from leafscope.evaluation.calibration import break_even_confidence
from leafscope.evaluation.matching import confusion_matrix, match
from leafscope.evaluation.metrics import score

NAMES = ("a", "b", "never labelled")


def noisy_photo(random, count):
    corners = random.uniform(0, 40 * np.sqrt(count + 1), (count, 2))
    boxes = np.hstack([corners, corners + random.uniform(15, 70, (count, 2))])
    classes = random.integers(2, size=count)
    seen = random.integers(count or 1, size=int(1.6 * count))
    guesses = np.where(random.random(len(seen)) < 0.85, classes[seen], random.integers(3))
    moved = boxes[seen] + random.normal(0, 3, (len(seen), 4)).clip(-7, 7)
    found = Detections.of(moved, random.random(len(seen)).round(2), guesses, NAMES)
    return found, Detections.of(boxes, np.ones(count), classes, NAMES)


def by_pycocotools(predictions, truths):
    def records(photos):
        for image, found in enumerate(photos):
            rows = zip(
                found.boxes.tolist(), found.scores.tolist(), found.classes.tolist(), strict=True
            )
            for (x1, y1, x2, y2), value, category in rows:
                box = [x1, y1, x2 - x1, y2 - y1]
                yield {"image_id": image, "category_id": category, "bbox": box, "score": value}

    labels = COCO()
    labels.dataset = {
        "info": {},
        "images": [{"id": image} for image in range(len(truths))],
        "categories": [{"id": category} for category in range(len(NAMES))],
        "annotations": [
            {**record, "id": number, "area": 1, "iscrowd": 0}
            for number, record in enumerate(records(truths), 1)
        ],
    }
    labels.createIndex()
    oracle = COCOeval(labels, labels.loadRes(list(records(predictions))), "bbox")
    oracle.params.maxDets, oracle.params.areaRng = [10**6], [[0, 1e10]]
    oracle.evaluate()
    oracle.accumulate()
    precision, recall = oracle.eval["precision"][:, :, :2], oracle.eval["recall"][:, :2]
    return {"map50": precision[0].mean(), "map50_95": precision.mean(), "ar": recall.mean()}


@pytest.mark.parametrize("counts", [(3, 0, 8, 1), (30,) * 6, (700, 0, 350)])
def test_map_and_ar_equal_pycocotools(counts):
    random = np.random.default_rng(len(counts))
    predictions, truths = zip(*(noisy_photo(random, count) for count in counts), strict=True)
    figures = score(match(predictions, truths), 0.25).figures
    for key, expected in by_pycocotools(predictions, truths).items():
        assert 0.1 < expected < 0.9
        assert figures[key] == pytest.approx(expected, abs=1e-6)


def at(places, scores=None, classes=None):
    boxes = [(100 * place, 0, 100 * place + 50, 50) for place in places]
    return Detections.of(boxes, scores or [1] * len(boxes), classes or [0] * len(boxes), NAMES)


def test_figures_at_a_confidence_by_hand():
    matches = match(
        [at([0, 1, 7, 2], [0.9, 0.8, 0.7, 0.2]), at([5, 6], [0.6, 0.55])],
        [at([0, 1, 2, 3]), at([])],
    )
    scores = score(matches, 0.5)
    # Two of the five boxes kept are right, of four labels; the photos are off by one and two.
    expected = {"precision": 2 / 5, "recall": 2 / 4, "f1": 4 / 9, "count_error": 3 / 4}
    assert {key: scores.figures[key] for key in expected} == pytest.approx(expected)
    assert scores.per_class["b"].figures["map50"] is None
    assert break_even_confidence(matches) == pytest.approx(0.575)


def test_finding_nothing_scores_nothing():
    figures = score(match([at([])], [at([1])]), 0.5).figures
    assert figures.pop("count_error") == 1
    assert set(figures.values()) == {0}


def test_the_confusion_matrix_by_hand():
    found, truth = at([0, 1, 5, 0], [0.5, 0.9, 0.9, 0.8], [0, 1, 1, 1]), at([0, 1, 2])
    expected = [[1, 1, 0, 1], [0, 0, 0, 0], [0, 0, 0, 0], [0, 2, 0, 0]]
    assert confusion_matrix([found], [truth]).tolist() == expected
