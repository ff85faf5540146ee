"""Telling a whole photo from one that is still being copied.

Size and age prove nothing. Windows gives a file its full size, in zeros, before it copies; a
copy can stall for minutes; and a decoder can make a picture out of zeros without complaint. But
a whole picture of something flat holds long runs of zeros too.
"""

import hashlib
import io
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import simplejpeg
from PIL import Image

from leafscope.core.errors import UnreadableImageError
from leafscope.core.messages import Message, verbatim

_JPEG_START, _JPEG_END = b"\xff\xd8", b"\xff\xd9"
_START_OF_SCAN = 0xDA
_PNG_START = b"\x89PNG"
_UNCOMPRESSED_STARTS = (b"BM", b"II", b"MM")
_UNWRITTEN_GAP = bytes(16 * 1024)
"""Network copies write several blocks at once, so a gap can lie before the end."""
_UNWRITTEN_END = bytes(256)
_MOST_GIB = 1


class Stamp(NamedTuple):
    """Changes when a whole file is replaced."""

    size: int
    modified_ns: int


@dataclass(frozen=True)
class PhotoFile:
    content: bytes
    digest: str
    """A fingerprint of the photo, which its copies share."""
    may_be_partial: bool
    """Its format cannot tell black from bytes that are yet to be written."""


def stamp_of(path: Path) -> Stamp:
    try:
        status = path.stat()
    except OSError as error:
        raise _not_read(path, error) from error
    return Stamp(status.st_size, status.st_mtime_ns)


def read_whole(path: Path) -> PhotoFile:
    before = stamp_of(path)
    if before.size > _MOST_GIB * 2**30:
        raise UnreadableImageError(path, Message("survey.file-too-large", most=_MOST_GIB))
    try:
        content = path.read_bytes()
    except OSError as error:
        raise _not_read(path, error) from error
    end, may_be_partial = len(content), False
    if content.startswith(_JPEG_START):
        start = _first_scan(content)
        # A preview or a video may follow the picture, and is of no interest.
        end = content.find(_JPEG_END, start)
        is_whole = end > 0 and (content.find(_UNWRITTEN_GAP, start, end) < 0 or _decodes(content))
    else:
        ends_blank = content.endswith(_UNWRITTEN_END)
        has_zeros = ends_blank or _UNWRITTEN_GAP in content
        if content.startswith(_PNG_START):
            is_whole = not has_zeros or _passes_checksums(content)
        else:
            is_whole = end > 0 and (not ends_blank or content.startswith(_UNCOMPRESSED_STARTS))
            may_be_partial = has_zeros
    # A file that is written over while it is read can look whole, with parts of both.
    if not is_whole or stamp_of(path) != before:
        raise UnreadableImageError(path, Message("survey.not-whole"))
    return PhotoFile(content, hashlib.sha256(memoryview(content)[:end]).hexdigest(), may_be_partial)


def _not_read(path: Path, error: OSError) -> UnreadableImageError:
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        return UnreadableImageError(path, Message("survey.file-gone"))
    return UnreadableImageError(path, verbatim(error.strerror or str(error)))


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


def _decodes(jpeg: bytes) -> bool:
    """Zeros in place of data make a scan end too early or too late, and libjpeg says so."""
    try:
        is_cmyk = simplejpeg.decode_jpeg_header(jpeg)[2] in ("CMYK", "YCCK")
        simplejpeg.decode_jpeg(jpeg, "CMYK" if is_cmyk else "GRAY", min_height=1, min_width=1)
    except ValueError:
        return False
    return True


def _passes_checksums(png: bytes) -> bool:
    try:
        Image.open(io.BytesIO(png), formats=["PNG"]).verify()
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        return False
    return True
