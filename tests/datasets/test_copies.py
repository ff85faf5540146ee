import cv2
import numpy as np
import pytest

from leafscope.datasets.check.checking import check
from tests.datasets.drawn import HEIGHT, WIDTH, labelled, texture


def turned(pixels, degrees):
    move = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), degrees, 1)
    return cv2.warpAffine(pixels, move, (WIDTH, HEIGHT))


CHANGES = {
    "same": lambda pixels: pixels,
    "mirrored": np.fliplr,
    "quarter-turn": np.rot90,
    "transposed": lambda pixels: pixels.transpose(1, 0, 2),
    "stretched": lambda pixels: cv2.resize(pixels, (416, 416)),
    "recompressed": lambda pixels: cv2.imdecode(cv2.imencode(".jpg", pixels, [1, 25])[1], 1),
    "darker": lambda pixels: (pixels * 0.6).astype(np.uint8),
    "turned": lambda pixels: turned(pixels, 33),
    "mirrored-and-turned": lambda pixels: turned(np.fliplr(pixels), 200),
    "cropped": lambda pixels: pixels[20:150, 10:170],
}


def test_changed_copies_leak_and_other_photos_do_not(tmp_path):
    for seed, (name, change) in enumerate(CHANGES.items()):
        labelled(tmp_path, f"train/{seed}.jpg", seed)
        labelled(tmp_path, f"val/{name}.jpg", np.ascontiguousarray(change(texture(seed))))
        labelled(tmp_path, f"val/{seed}.jpg", 100 + seed)
    dataset = check(tmp_path)
    assert {photo.stem for photo in dataset.leaked} == set(CHANGES)
    [message] = [p.message for p in dataset.problems if p.file.endswith("mirrored.jpg")]
    assert str(tmp_path / "train" / "1.jpg") in str(message)


@pytest.mark.parametrize("ground", [texture(0), np.full((HEIGHT, WIDTH, 3), 40, np.uint8)])
@pytest.mark.parametrize("rods", [1, 3])
def test_other_objects_on_the_same_ground_are_no_copies(tmp_path, ground, rods):
    chance = np.random.default_rng(rods)
    for number in range(24):
        pixels, lines = ground.copy(), ""
        for x, y in chance.integers(20, 140, (rods, 2)).tolist():
            cv2.line(pixels, (x - 12, y - 8), (x + 12, y + 8), (250, 220, 160), 4)
            lines += f"0 {x / WIDTH} {y / HEIGHT} 0.14 0.12\n"
        labelled(tmp_path, f"{'val' if number % 3 else 'train'}/{number}.jpg", pixels, lines)
    assert check(tmp_path).leaked == []


@pytest.mark.parametrize("name", ["tea-shoots", "stem-standin"])
def test_real_fixed_cameras_are_no_copies(shared_data, name):
    assert check(shared_data / name).leaked == []
