import shutil

import numpy as np
import pytest

from leafscope.core.errors import LeafscopeError
from leafscope.datasets.preparing import for_scoring, for_training
from tests.datasets.drawn import LINE, kinds, labelled, put, stems, texture

SCORED = LINE.replace("\n", " 0.9\n")


@pytest.fixture
def leaky(tmp_path):
    photos = {"train/a": 0, "train/b": 1, "val/c": 2, "test/d": 3, "test/copy-of-c": 2}
    for name, content in (photos | {"val/copy-of-a": np.fliplr(texture(0))}).items():
        labelled(tmp_path, f"{name}.jpg", content)
    return tmp_path


def test_leaked_photos_are_left_out_and_counted(leaky):
    dataset = for_training(leaky)
    assert stems(dataset) == {"train": ["a", "b"], "val": ["c"], "test": ["d"]}
    assert [photo.stem for photo in dataset.leaked] == ["copy-of-a", "copy-of-c"]


@pytest.mark.parametrize(
    ("asked", "expected", "leaked"),
    [
        (None, {"test": ["d"]}, 1),
        (("valid",), {"val": ["c"]}, 1),
        (("val", "test"), {"val": ["c"], "test": ["d"]}, 2),
        (("train",), {"train": ["a", "b"]}, 0),
        (("all",), {"all": ["a", "b", "c", "d"]}, 2),
    ],
)
def test_scoring_holds_the_asked_splits(leaky, asked, expected, leaked):
    dataset = for_scoring(leaky, asked)
    assert (stems(dataset), len(dataset.leaked)) == (expected, leaked)


def test_scoring_gets_the_split_that_training_made_wherever_the_folder_is(unsplit, tmp_path):
    trained = stems(for_training(unsplit, seed=3))
    assert [len(photos) for photos in trained.values()] == pytest.approx([21, 6, 3], abs=1)
    moved = shutil.move(unsplit, tmp_path / "moved")
    assert stems(for_scoring(moved, None, seed=3)) == {"test": trained["test"]}
    assert stems(for_training(moved, seed=4)) != trained


def test_val_that_is_train_again_is_split_anew(unsplit):
    put(unsplit / "data.yaml", "train: .\nval: .\nnames: [shoot, leaf]")
    dataset = for_training(unsplit)
    assert list(dataset.splits) == ["train", "val", "test"]
    assert len(dataset.samples) == len(set(dataset.samples)) == 30
    assert (dataset.leaked, kinds(dataset)) == ([], ["split-made"])


def test_a_given_test_split_stays_when_val_is_made(tmp_path):
    for number in range(10):
        labelled(tmp_path, f"{'train' if number else 'test'}/{number}.jpg", number)
    made = stems(for_training(tmp_path))
    assert (len(made["train"]), len(made["val"]), made["test"]) == (7, 2, ["0"])


def test_damaged_and_unlabelled_photos_are_left_out(leaky):
    photo = leaky / "train" / "b.jpg"
    photo.write_bytes(photo.read_bytes()[:2000])
    put(leaky / "train" / "new.jpg", 9)
    dataset = for_training(leaky)
    assert stems(dataset)["train"] == ["a"]
    assert {"unreadable-photo", "unlabelled"} <= set(kinds(dataset))


def test_a_models_labels_are_trained_on_but_never_scored(leaky):
    labelled(leaky, "train/b.jpg", 1, SCORED)
    labelled(leaky, "test/d.jpg", 3, SCORED)
    assert stems(for_training(leaky)) == {"train": ["a", "b"], "val": ["c"]}
    assert stems(for_scoring(leaky, ["all"])) == {"all": ["a", "c"]}
    with pytest.raises(LeafscopeError, match=r"2 photos were left out.*2 model-labelled"):
        for_scoring(leaky, ["test"])


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ("0 50 80 40 40", r"a\.txt, line 1: 80 looks like pixels"),
        ("", "no photo with a box"),
        (LINE, "cannot be split"),
    ],
)
def test_training_that_would_be_wrong_is_refused(tmp_path, labels, cause):
    labelled(tmp_path, "a.jpg", 0, labels)
    labelled(tmp_path, "copy.jpg", 0, labels)
    with pytest.raises(LeafscopeError, match=cause):
        for_training(tmp_path)


def test_a_lone_test_split_can_be_scored_but_not_trained_on(tmp_path):
    labelled(tmp_path, "test/a.jpg", 0)
    assert stems(for_scoring(tmp_path, None)) == {"test": ["a"]}
    with pytest.raises(LeafscopeError, match="no train"):
        for_training(tmp_path)
