import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from leafscope.core.errors import LeafscopeError
from leafscope.datasets.dataset import Dataset, Sample
from leafscope.evaluation.coco_results import evaluate_results

SAMPLES = [
    Sample(Path(name), 99, 99, np.array([[10.0, 20, 40, 60]]), np.array([kind]))
    for kind, name in enumerate(["007.jpg", "leaf.JPG"])
]
PLAIN = Dataset(Path(), ("rust", "spot"), {"test": SAMPLES})
FROM_COCO = replace(
    PLAIN,
    splits={"test": [replace(sample, coco_id=8 - n) for n, sample in enumerate(SAMPLES)]},
    category_ids={5: "rust", 3: "spot"},
)


def result(image, category, **more):
    return {
        "image_id": image,
        "category_id": category,
        "bbox": [10, 20, 30, 40],
        "score": 0.9,
    } | more


def evaluated(tmp_path, content, dataset=PLAIN):
    (tmp_path / "r.json").write_text(json.dumps(content), encoding="utf-8-sig")
    return evaluate_results(tmp_path / "r.json", dataset)


@pytest.mark.parametrize(
    ("content", "dataset"),
    [
        ([result(7, 0), result("leaf", 1)], PLAIN),
        ([result("007.jpg", 1), result("C:\\photos\\Leaf.jpg", 2)], PLAIN),
        ([result(7, 1, category_name="Rust"), result("leaf", 0, category_name="spot")], PLAIN),
        ([result(8, 5), result(7, 3)], FROM_COCO),
        (
            {
                "images": [{"id": 1, "file_name": "a/007.jpg"}, {"id": 7, "file_name": "leaf.JPG"}],
                "categories": [{"id": 9, "name": "rust"}, {"id": 0, "name": "spot"}],
                "annotations": [result(1, 9), result(7, 0)],
            },
            PLAIN,
        ),
    ],
)
def test_results_find_their_photos_and_classes(tmp_path, content, dataset):
    assert evaluated(tmp_path, content, dataset).scores().figures["map50_95"] == 1


def test_boxes_of_other_photos_are_counted_and_left_out(tmp_path):
    evaluation = evaluated(tmp_path, [result(7, 0), result("other", 0)])
    assert evaluation.scores().figures["recall"] == 0.5
    assert list(map(str, evaluation.notes)) == [
        "One box is of another photo or class, and was left out."
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ([result(7, 1)], "cannot tell which"),
        ([result(1, 0)], "names none of the photos"),
        ([result(7, 0, score=90)], "0.score is missing or wrong"),
        ([result(7, 0, bbox=[1, 2, -3, 4])], "0.bbox.2 is missing or wrong"),
        ("text", "not a COCO result file"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_named(tmp_path, content, message):
    with pytest.raises(LeafscopeError, match=message):
        evaluated(tmp_path, content)
