"""The one image reader: any supported file in, upright 8-bit RGB out, whole or not at all."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pillow_heif
import simplejpeg
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from leafscope.core.arrays import Pixels
from leafscope.core.errors import LeafscopeError, UnreadableImageError
from leafscope.core.outputs import atomic_path

MAX_PIXELS = 250_000_000
SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".tif", ".tiff", ".webp", ".bmp"}
    | {".heic", ".heif"}
)
_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP", "HEIF")
_SYSTEM_FOLDERS = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN"})
_QUARTER_TURNS = (5, 6, 7, 8)
# libjpeg's complaints. Webcams leave a few stray bytes; many, after a scan, mean that it derailed.
_LOST_PIXELS = re.compile(
    r"[Pp]remature|bad \w+ code|RST|\d{3} extraneous bytes before marker 0xd\d"
)

pillow_heif.register_heif_opener()
# Pillow warns above this figure and refuses above twice it; its default stops a 200 MP photo.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS


def is_image_name(path: Path) -> bool:
    """Hidden files, such as the `._*` that macOS leaves on cards, are not pictures."""
    return path.suffix.lower() in SUFFIXES and not path.name.startswith(".")


def walk_files(folder: Path) -> Iterator[Path]:
    """Every visible file below a folder, in name order, following links without looping."""

    def refuse(error: OSError) -> None:
        raise error

    visited: set[Path] = set()
    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        real = Path(parent).resolve()
        if real in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(f for f in folders if f[0] != "." and f not in _SYSTEM_FOLDERS)
        yield from (Path(parent, name) for name in sorted(files) if name[0] != ".")


def find_images(paths: Iterable[Path]) -> list[Path]:
    """The files named, and the pictures anywhere below the folders named, each once."""
    found: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise LeafscopeError(f"{path}: no such file or folder")
        if path.is_dir():
            files = list(filter(is_image_name, walk_files(path)))
        else:
            # A shell's `*` hands over the litter too.
            is_litter = path.name.startswith("._") or path.name.lower() == "thumbs.db"
            files = [] if is_litter else [path]
        for file in files:
            found.setdefault(file.resolve(), file)
    return list(found.values())


@contextmanager
def open_image(path: Path) -> Iterator[Image.Image]:
    """Open without decoding. Any failure inside the block becomes an UnreadableImageError."""
    too_large = f"more than the limit of {MAX_PIXELS // 10**6} megapixels"
    try:
        with Image.open(path, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise UnreadableImageError(path, too_large)
            yield image
    except Image.DecompressionBombError as error:
        raise UnreadableImageError(path, too_large) from error
    except UnidentifiedImageError as error:
        reason = "not a readable JPEG, PNG, TIFF, WebP, BMP or HEIC picture"
        raise UnreadableImageError(path, reason) from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        reason = getattr(error, "strerror", None) or f"cut off or damaged ({error})"
        raise UnreadableImageError(path, reason) from error


def is_quarter_turned(image: Image.Image) -> bool:
    """Whether EXIF orientation swaps the width and height that Pillow reports."""
    # Pillow turns a TIFF, and its size, by itself.
    orientation = image.getexif().get(ExifTags.Base.Orientation)
    return image.format != "TIFF" and orientation in _QUARTER_TURNS


def upright_size(path: Path) -> tuple[int, int]:
    """Width and height as `read_image` would give them."""
    with open_image(path) as image:
        return (image.height, image.width) if is_quarter_turned(image) else image.size


def read_image(path: Path, *, at_least: int | None = None) -> Pixels:
    """Decode a picture. The array may be read-only.

    With `at_least`, a JPEG may come at a half, quarter or eighth of its size, which is quicker,
    as long as both sides keep that many pixels.
    """
    with open_image(path) as image:
        if image.format in ("JPEG", "MPO"):
            pixels = _decode_jpeg(path, image.mode == "CMYK", at_least or 0)
            if pixels is not None and image.mode != "CMYK":
                return _upright(pixels, image.getexif().get(ExifTags.Base.Orientation))
        image.load()
        ImageOps.exif_transpose(image, in_place=True)
        return np.asarray(_as_rgb(image))


def _decode_jpeg(path: Path, is_cmyk: bool, at_least: int) -> Pixels | None:
    """Strictly, since Pillow paints the rest of a broken scan grey. None for a harmless oddity."""
    try:
        pixels: Pixels = simplejpeg.decode_jpeg(
            path.read_bytes(), "CMYK" if is_cmyk else "RGB", min_height=at_least, min_width=at_least
        )
    except ValueError as error:
        if _LOST_PIXELS.search(str(error)):
            raise
        return None
    return pixels


def _upright(pixels: Pixels, orientation: object) -> Pixels:
    if orientation in _QUARTER_TURNS:
        pixels = pixels.swapaxes(0, 1)
    down, across = (-1 if orientation in flips else 1 for flips in ((3, 4, 7, 8), (2, 3, 6, 7)))
    return np.ascontiguousarray(pixels[::down, ::across])


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode in ("I", "F") or image.mode.startswith("I;16"):
        image = Image.fromarray(_as_eight_bits(np.asarray(image)))
    elif image.has_transparency_data:
        # What hides under a transparent pixel is not part of the picture.
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def _as_eight_bits(deep: np.ndarray) -> Pixels:
    """Industrial cameras store 10, 12 or 14 bits in 16: use the first depth that holds the data."""
    deep = np.nan_to_num(deep, posinf=0, neginf=0)
    brightest = float(deep.max())
    depths = (1, 8, 10, 12, 14, 16) if deep.dtype.kind == "f" else (8, 10, 12, 14, 16)
    white = next((2**bits - 1 for bits in depths if brightest < 2**bits), brightest)
    scaled: Pixels = np.rint(deep * np.float32(255 / white)).clip(0, 255).astype(np.uint8)
    return scaled


def write_image(path: Path, pixels: Pixels) -> None:
    with atomic_path(path) as draft:
        Image.fromarray(pixels).save(draft, quality=92)
