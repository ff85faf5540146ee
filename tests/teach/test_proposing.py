import numpy as np
import pytest

from leafscope.core.detections import Detections
from leafscope.inference.detector import Detector
from leafscope.teach.projects import create_project
from leafscope.teach.proposing import LOWEST_SCORE, Proposer, doubt, next_square, unseen_in_pool
from leafscope.teach.squares import list_squares, read_square, save_labels
from tests.teach.making import add_folder, by_name, label
from tests.web.rig import scene, write_model


@pytest.fixture
def proposer(tmp_path):
    file = write_model(tmp_path / "cells.onnx", ("Leaf_Rust", "snail"))
    return Proposer(Detector(file, confidence=LOWEST_SCORE))


def test_sure_boxes_are_proposed_and_faint_ones_wait_for_a_click(
    store, project, proposer, tmp_path
):
    add_folder(store, project, tmp_path / "card", {"a.png": scene(2, 1), "healthy/b.png": scene(1)})
    squares = by_name(store, project)
    proposals = proposer.propose(store, project, squares["a.png"])
    assert proposals.sure == [label("leaf rust", x, 0, x + 32, 32, proposed=True) for x in (0, 32)]
    assert proposals.candidates[2]["box"] == [64, 0, 96, 32]
    (in_folder,) = proposer.propose(store, project, squares["healthy/b.png"]).sure
    assert in_folder.name == "healthy"
    assert read_square(store, squares["a.png"].id).labels == ()


def test_a_model_that_sees_photos_whole_proposes_for_a_square_at_its_own_scale(
    store, proposer, tmp_path
):
    project = create_project(store, tmp_path / "teach", "cut", ["bud"], square_side=128)
    add_folder(store, project, tmp_path / "card", {"a.png": np.roll(scene(1), (160, 288), (0, 1))})
    proposed = {
        square.corners[:2]: sure
        for square in list_squares(store, project.id)
        if (sure := proposer.propose(store, project, square).sure)
    }
    assert proposed == {(256, 128): [label("bud", 32, 32, 64, 64, proposed=True)]}


def test_a_begun_square_comes_first_and_then_the_most_doubtful(store, project, proposer, tmp_path):
    pictures = {f"sure{n}.png": scene(n) for n in range(6)}
    add_folder(store, project, tmp_path / "card", pictures | {"doubt.png": scene(2, 3)})
    for square in unseen_in_pool(store, project.id, proposer.key):
        proposer.look_at(store, read_square(store, square))
    assert unseen_in_pool(store, project.id, proposer.key) == []
    assert len(unseen_in_pool(store, project.id, "another model")) == 7

    squares = by_name(store, project)
    begun = save_labels(store, squares["sure3.png"].id, 0, [], "begun").id
    assert next_square(store, project.id, proposer.key) == begun
    assert next_square(store, project.id, proposer.key, [begun]) == squares["doubt.png"].id


def test_a_crowded_picture_is_not_more_doubtful_for_its_crowd():
    def doubt_of(sure, near):
        scores = [0.95] * sure + [0.5] * near
        return doubt(
            Detections.of([(0, 0, 9, 9)] * len(scores), scores, [0] * len(scores), "a"), 0.5
        )

    assert doubt_of(1, 3) > doubt_of(30, 15) > doubt_of(3, 0) > doubt_of(0, 0) == 0
