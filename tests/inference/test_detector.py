from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from leafscope import Detector, LeafscopeError
from leafscope.core.images import read_image
from leafscope.inference.model_file import BUNDLED, Tiling, bundled_models


@pytest.fixture(scope="module")
def detector(trained):
    return Detector(trained)


def test_a_path_an_array_and_a_folder_give_the_same(detector, shapes):
    paths = sorted((shapes / "test/images").iterdir())
    for path, photo in zip(paths, detector.many(paths), strict=True):
        assert photo.path == path and len(photo.found)
        for found in (detector(str(path)), detector(np.asfortranarray(read_image(path)))):
            np.testing.assert_allclose(found.boxes, photo.found.boxes, atol=0.5)


@pytest.mark.parametrize("tiling", [None, Tiling(size=64, overlap=0.1)])
def test_threads_may_share_a_detector(detector, shapes, tiling):
    shared, paths = (
        Detector(detector.model, tiling=tiling),
        sorted((shapes / "val/images").iterdir()),
    )
    with ThreadPoolExecutor(6) as pool:
        together = [found.as_records() for found in pool.map(shared, paths)]
    assert together == [shared(path).as_records() for path in paths]


@pytest.mark.parametrize("shape", [(1, 1, 3), (3, 900, 3), (50, 70), (50, 70, 1)])
def test_odd_and_grey_pictures_are_taken(detector, shape):
    assert len(detector(np.full(shape, 60, np.uint8))) == 0


@pytest.mark.parametrize(
    "array", [np.zeros((9, 9, 3)), np.zeros((3, 9, 9), "u1"), np.zeros((0, 9, 3), "u1"), None]
)
def test_an_array_that_is_no_picture_is_refused(detector, array):
    with pytest.raises(LeafscopeError, match="uint8"):
        detector(array)


@pytest.mark.parametrize("name", bundled_models())
def test_each_bundled_model_is_small_and_has_a_card(name):
    detector = Detector(name)
    assert detector.path.stat().st_size < 8e6
    assert detector.card.simulated == name.startswith("demo-")
    assert "leafscope train" in (BUNDLED / f"{name}.md").read_text(encoding="utf-8")


def test_shifting_the_grid_under_a_real_photo_hardly_moves_its_count(shared_data):
    photo, detector = read_image(shared_data / "timing-photo.jpg")[:2432, :3648], Detector()
    counts = [
        len(detector(np.pad(photo, ((down, 0), (right, 0), (0, 0)), constant_values=114)))
        for down, right in [(0, 0), (101, 277), (310, 45)]
    ]
    assert min(counts) > 200
    assert max(counts) / min(counts) < 1.04
