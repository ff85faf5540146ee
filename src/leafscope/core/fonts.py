"""Finding an installed font that can write a name, whatever its script."""

from functools import cache, lru_cache

from PIL import ImageFont


@cache
def _installed() -> list[tuple[str, str]]:
    """Family and file of each upright font: matplotlib's own first, then the plainest."""
    from matplotlib.font_manager import fontManager

    entries = sorted(
        (font for font in fontManager.ttflist if font.style == "normal"),
        key=lambda font: (font.name != "DejaVu Sans", font.weight != 400, "Sans" not in font.name),
    )
    # Last Resort claims every character, and draws a placeholder for each.
    return [(font.name, font.fname) for font in entries if "Last Resort" not in font.name]


@lru_cache(maxsize=256)
def _best_for(characters: frozenset[str]) -> tuple[str, str]:
    from matplotlib.ft2font import FT2Font

    def missing(font: tuple[str, str]) -> int:
        face = FT2Font(font[1])
        return sum(not face.get_char_index(ord(character)) for character in characters)

    return next((f for f in _installed() if not missing(f)), None) or min(_installed(), key=missing)


def _special_characters(text: str) -> frozenset[str]:
    return frozenset(character for character in text if not character.isascii()) | {"a", "0"}


def family_for(text: str) -> str:
    return _best_for(_special_characters(text))[0]


@lru_cache(maxsize=64)
def _load(file: str, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(file, size)


def font_for(text: str, size: int) -> ImageFont.FreeTypeFont:
    return _load(_best_for(_special_characters(text))[1], size)
