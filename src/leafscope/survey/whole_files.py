"""Telling a whole photo from one that is still being copied.

Size and age prove nothing. Windows gives a file its full size, in zeros, before it copies; a
copy can stall for minutes; and a JPEG decoder makes a picture out of zeros without complaint.
"""

import hashlib
from pathlib import Path
from typing import NamedTuple

from leafscope.core.errors import UnreadableImageError

_JPEG_START, _JPEG_END = b"\xff\xd8", b"\xff\xd9"
_START_OF_SCAN = 0xDA
_UNWRITTEN_GAP = bytes(16 * 1024)
"""Network copies write several blocks at once, so a gap can lie before the end."""
_UNWRITTEN_END = bytes(256)
_MOST_BYTES = 1024**3


class Stamp(NamedTuple):
    """Changes when a whole file is replaced."""

    size: int
    modified_ns: int


def stamp_of(path: Path) -> Stamp:
    try:
        status = path.stat()
    except OSError as error:
        raise UnreadableImageError(path, error.strerror or str(error)) from error
    return Stamp(status.st_size, status.st_mtime_ns)


def digest_if_whole(path: Path) -> str:
    """A fingerprint of the photo, which its copies share."""
    if stamp_of(path).size > _MOST_BYTES:
        raise UnreadableImageError(path, "larger than the limit of 1 GiB")
    try:
        content = path.read_bytes()
    except OSError as error:
        raise UnreadableImageError(path, error.strerror or str(error)) from error
    if content.startswith(_JPEG_START):
        start = _first_scan(content)
        # A preview or a video may follow the picture, and is of no interest.
        end = content.find(_JPEG_END, start)
    else:
        start, end = 0, -1 if content.endswith(_UNWRITTEN_END) else len(content)
    if end <= 0 or content.find(_UNWRITTEN_GAP, start, end) >= 0:
        raise UnreadableImageError(path, "cut off, or not yet copied to its end")
    return hashlib.sha256(memoryview(content)[:end]).hexdigest()


def _first_scan(jpeg: bytes) -> int:
    """Where the picture's data starts, past the thumbnails, which have end marks of their own."""
    at = len(_JPEG_START)
    while (at := jpeg.find(b"\xff", at)) >= 0 and at + 4 <= len(jpeg):
        marker = jpeg[at + 1]
        if marker == _START_OF_SCAN:
            return at
        is_padding = marker in (0xFF, 0)
        at += 1 if is_padding else 2 + int.from_bytes(jpeg[at + 2 : at + 4], "big")
    return len(jpeg)
