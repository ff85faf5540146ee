"""The options that the `survey` commands share."""

import re
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from leafscope.core.errors import LeafscopeError

Photos = Annotated[list[Path], typer.Argument(help="The flight's folder, or its photos.")]
Model = Annotated[str, typer.Option(help="A bundled model's name, or a path.")]
Height = Annotated[float | None, typer.Option(help="Metres from the canopy up to the camera.")]
Footprint = Annotated[
    str | None,
    typer.Option(metavar="WxH", help="Metres of canopy in a straight-down photo: 1.93x1.29."),
]
CanopyHeight = Annotated[
    float | None,
    typer.Option(help="Metres from the take-off point up to a level canopy's top."),
]
Pitch = Annotated[
    float | None,
    typer.Option(help="Degrees below the horizon; 90 is straight down. Default: from each photo."),
]
ShootSize = Annotated[float, typer.Option(help="The side of a typical shoot's box, in metres.")]
Resized = Annotated[
    bool, typer.Option("--resized", help="The photos were resized, and not cropped.")
]
Plots = Annotated[Path | None, typer.Option(help="Plot boundaries: GeoJSON, KML or KMZ.")]
Name = Annotated[str, typer.Option(help="The plot's name, where there are no --plots.")]
Threshold = Annotated[float, typer.Option(help="Shoots per m² above which a plot is ready.")]
HeightError = Annotated[
    float, typer.Option(help="Metres by which the height may be off. It widens the intervals.")
]
Calibration = Annotated[Path | None, typer.Option(help="A file from `survey calibrate`.")]
Date = Annotated[
    datetime | None,
    typer.Option(formats=["%Y-%m-%d"], help="The day of the flight, for photos that carry none."),
]
Out = Annotated[Path, typer.Option(help="The folder for results. Earlier ones are kept.")]
Store = Annotated[Path | None, typer.Option(help="The records database. Default: the user's own.")]


def parse_footprint(text: str | None) -> tuple[float, float] | None:
    usage = "--footprint is two lengths in metres, such as 1.93x1.29"
    # With an x between them, the numbers may have decimal commas.
    if text is not None and re.search("[x×*]", text, re.IGNORECASE):
        text = re.sub("[x×*m]", " ", text.replace(",", "."), flags=re.IGNORECASE)
    elif text is not None and re.fullmatch(r"\d+,\d+", text):  # One number, or two?
        raise LeafscopeError(usage)
    return parse_pair(text, usage)


def parse_pair(text: str | None, usage: str) -> tuple[float, float] | None:
    if text is None:
        return None
    try:
        first, second = map(float, text.replace(",", " ").split())
    except ValueError as error:
        raise LeafscopeError(usage) from error
    return first, second


def down(pitch: float | None) -> float | None:
    """DJI's apps show straight down as -90."""
    return None if pitch is None else abs(pitch)
