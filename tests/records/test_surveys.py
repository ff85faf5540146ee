import numpy as np
import pytest

from leafscope.core.detections import Detections
from leafscope.records import surveys
from leafscope.records.store import open_store

PHOTO = surveys.PhotoRecord("caf\udce9'.jpg", 10, 2**62, "digest", 0, *[None] * 5, {})
KEY = surveys.BoxesKey("model", "digest", "settings")


@pytest.mark.parametrize("count", [0, 300])
def test_boxes_come_back_bit_for_bit_and_go_with_their_photo(count):
    rng = np.random.default_rng(0)
    found = Detections.of(rng.random((count, 4)), rng.random(count), np.zeros(count), ["shoot"])
    with open_store() as store:
        store.execute("INSERT INTO runs (job, status, started) VALUES ('survey', 'running', 0)")
        surveys.save_photo(store, 1, PHOTO, surveys.Boxes(KEY._replace(model="old"), found, None))
        surveys.save_photo(store, 1, PHOTO, surveys.Boxes(KEY, found, "dark"))
        surveys.keep_only(store, 1, [PHOTO.name])
        for back in (surveys.cached_boxes(store, KEY), surveys.photo_boxes(store, 1, PHOTO.name)):
            assert np.array_equal(back.faint.boxes, found.boxes)
            assert np.array_equal(back.faint.scores, found.scores) and back.flaw == "dark"
        assert not surveys.cached_keys(store, "old")
        surveys.keep_only(store, 1, [])
        assert not surveys.cached_keys(store, "model")
