from pathlib import Path

import pytest
from PIL import Image

from leafscope.core.errors import UnreadableImageError
from leafscope.survey.counting.whole_files import read_whole


def test_a_photo_that_is_written_over_while_it_is_read_is_not_whole(tmp_path, monkeypatch):
    Image.new("RGB", (64, 64), "green").save(photo := tmp_path / "photo.jpg")
    content = read_whole(photo).content

    def read_during_a_copy(path):
        path.write_bytes(content[:100])
        return content

    monkeypatch.setattr(Path, "read_bytes", read_during_a_copy)
    with pytest.raises(UnreadableImageError) as refusal:
        read_whole(photo)
    assert refusal.value.reason.code == "survey.not-whole"
