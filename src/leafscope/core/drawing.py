"""Drawing boxes on pictures."""

import numpy as np
from PIL import Image, ImageDraw

from leafscope.core.arrays import Pixels
from leafscope.core.detections import Detections
from leafscope.core.fonts import font_for
from leafscope.core.resizing import shrink

# No greens: every picture here is full of leaves.
PALETTE = ("#ff2d55", "#00c2ff", "#ffb000", "#b967ff", "#ffffff", "#ff6f00", "#2962ff", "#ff8ad8")
_MOST_CAPTIONS = 40


def colour_of(class_index: int) -> str:
    return PALETTE[class_index % len(PALETTE)]


def annotate(
    pixels: Pixels,
    found: Detections,
    *,
    title: str = "",
    captions: list[str] | None = None,
    longest: int | None = None,
) -> Pixels:
    """A copy with the boxes drawn, shrunk to `longest` if given.

    `captions` default to class and score, except in a crowd, where they would hide the picture.
    """
    canvas = Image.fromarray(shrink(pixels, longest) if longest else pixels)
    scale = canvas.width / pixels.shape[1]
    pen = ImageDraw.Draw(canvas)
    line = max(2, round(max(canvas.size) / 1100))
    if captions is None and len(found) <= _MOST_CAPTIONS:
        captions = [f"{row['class']} {row['score']:.2f}" for row in found.as_records()]
    for row, box in enumerate((found.boxes * scale).tolist()):
        colour = colour_of(int(found.classes[row]))
        pen.rectangle(box, outline=colour, width=line)
        if captions and captions[row]:
            _write(pen, captions[row], (box[0], max(0, box[1] - 8 * line)), 7 * line, colour)
    if title:
        _write(pen, title, (2 * line, 2 * line), 10 * line, "#ffffff")
    return np.asarray(canvas)


def _write(
    pen: ImageDraw.ImageDraw, text: str, corner: tuple[float, float], size: int, ground: str
) -> None:
    font = font_for(text, size)
    left, top, right, bottom = pen.textbbox(corner, text, font)
    pen.rectangle((left - 2, top - 2, right + 2, bottom + 2), fill=ground)
    pen.text(corner, text, "black", font)
