import csv
import json

import cv2
import numpy as np
import pytest

from leafscope import Detections, LeafscopeError

FOUND = Detections.of([[40, 30, 90, 70], [5, 5, 20, 20]], [0.75, 0.5], [1, 0], ["bud", "=leaf"])
GREEN = np.full((80, 100, 3), (10, 120, 60), np.uint8)


def read_bgr(path):
    """On Windows, `imread` cannot open every path."""
    return cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)


def test_boxes_are_saved_as_a_flat_table_and_as_json(tmp_path):
    with FOUND.save(str(tmp_path / "a.csv")).open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [row["class"] for row in rows] == ["'=leaf", "bud"]
    assert FOUND.as_table()[1] == {
        "class": "bud",
        "score": 0.5,
        "x1": 5,
        "y1": 5,
        "x2": 20,
        "y2": 20,
    }
    assert json.loads(FOUND.save(tmp_path / "a.json").read_text())[0]["box"] == [40, 30, 90, 70]


def test_an_opencv_frame_is_drawn_on_and_saved_in_its_own_colours(tmp_path):
    frame = GREEN[..., ::-1].copy()
    drawn = FOUND.plot(frame, bgr=True)
    assert drawn[60, 60].tolist() == frame[60, 60].tolist() == [60, 120, 10]
    assert drawn[60, 40].tolist() == [0xFF, 0xC2, 0x00]
    assert np.array_equal(read_bgr(FOUND.save(tmp_path / "a.png", frame, bgr=True)), drawn)
    cv2.rectangle(drawn, (0, 0), (5, 5), 0)  # OpenCV takes only a plain, writable array.


def test_the_photo_itself_is_never_drawn_over(tmp_path):
    cv2.imencode(".png", GREEN)[1].tofile(photo := str(tmp_path / "a.png"))
    with pytest.raises(LeafscopeError, match="the photo itself"):
        FOUND.save(photo, photo)
    with pytest.raises(LeafscopeError, match="given their picture too"):
        FOUND.save(tmp_path / "b.png")
    assert np.array_equal(read_bgr(photo), GREEN)


@pytest.mark.parametrize("found", [FOUND, FOUND[:0]])
def test_to_supervision_and_back(found):
    supervision = pytest.importorskip("supervision")
    theirs = found.to_supervision()
    assert theirs.area.tolist() == [2000, 225][: len(found)]
    assert supervision.LabelAnnotator().annotate(GREEN.copy(), theirs).shape == GREEN.shape
    assert Detections.from_supervision(theirs).as_records() == found.as_records()
