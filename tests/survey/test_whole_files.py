import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from leafscope.core.errors import UnreadableImageError
from leafscope.survey.counting.whole_files import read_whole

PICTURE = Image.fromarray(np.random.default_rng(0).integers(0, 255, (300, 400, 3), np.uint8))


def encoded(picture=PICTURE, form="JPEG", **options):
    buffer = io.BytesIO()
    picture.save(buffer, form, **options)
    return buffer.getvalue()


@pytest.fixture
def digest(tmp_path):
    def of(content):
        (tmp_path / "photo").write_bytes(content)
        return read_whole(tmp_path / "photo").digest

    return of


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"progressive": True},
        {"comment": encoded(PICTURE.resize((16, 12))) + bytes(30_000)},
        {"form": "PNG"},
        {"form": "WEBP"},
    ],
    ids=["plain", "progressive", "thumbnail and padding", "png", "webp"],
)
def test_a_preallocated_copy_is_not_whole_until_its_last_block(digest, options):
    whole = encoded(**options)
    assert digest(whole)
    for copied in range(0, len(whole) - 512, 4096):
        with pytest.raises(UnreadableImageError, match="not yet copied"):
            digest(whole[:copied].ljust(len(whole), b"\0"))


def test_a_cut_off_jpeg_and_one_with_a_block_missing(digest):
    whole = encoded(quality=95)
    for broken in (b"", whole[:-1], whole[:300], whole[:20_000] + bytes(65_536) + whole[85_536:]):
        with pytest.raises(UnreadableImageError):
            digest(broken)


@pytest.mark.parametrize(
    "options",
    [
        {"optimize": True},
        {"progressive": True},
        {"form": "PNG", "compress_level": 0},
        {"form": "BMP"},
        {"form": "TIFF"},
    ],
    ids=["jpeg", "progressive", "png", "bmp", "tiff"],
)
def test_a_whole_picture_of_something_flat_is_not_cut_off(digest, options):
    flat = Image.new("RGB", (640, 480) if "form" in options else (4000, 3000))
    flat.paste(PICTURE.resize((64, 48)))
    whole = encoded(flat, **options)
    assert bytes(16 * 1024) in whole and digest(whole)


def test_what_follows_the_picture_does_not_change_it(digest):
    whole = encoded()
    assert digest(whole) == digest(whole + bytes(50_000)) == digest(whole + encoded())
    assert digest(whole) != digest(encoded(quality=60))


def test_real_photos_with_previews_are_whole(shared_data):
    photos = sorted((shared_data / "dji-photos").glob("*.JPG"))
    assert len({read_whole(photo).digest for photo in photos}) == 3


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
