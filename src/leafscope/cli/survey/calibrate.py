"""`leafscope survey calibrate`."""

from pathlib import Path
from typing import Annotated

import typer

from leafscope.cli.output import (
    ConfidenceOption,
    DeviceOption,
    JsonOption,
    progress_bar,
    say,
    show,
    show_json,
    show_table,
)
from leafscope.cli.survey import options as option
from leafscope.core.errors import LeafscopeError
from leafscope.survey.settings import SHOOT_SIZE, Scale


def calibrate(
    photos: Annotated[Path, typer.Argument(help="The folder that holds the photos you counted.")],
    counts: Annotated[Path, typer.Argument(help="A CSV with the columns photo and count.")],
    height: option.Height = None,
    footprint: option.Footprint = None,
    canopy_height: option.CanopyHeight = None,
    out: Annotated[Path, typer.Option(help="The file to write.")] = Path("calibration.json"),
    pitch: option.Pitch = None,
    shoot_size: option.ShootSize = SHOOT_SIZE,
    resized: option.Resized = False,
    model: option.Model = "tea-shoots",
    confidence: ConfidenceOption = None,
    device: DeviceOption = "cpu",
    as_json: JsonOption = False,
) -> None:
    """Correct the model for your site, from your own counts of a few photos.

    Give the scale options that the survey will have.

    \b
    Example: leafscope survey calibrate flight/ my-counts.csv --height 1.5
    """
    from leafscope.inference.detector import Detector
    from leafscope.survey.checks import calibration
    from leafscope.survey.checks.own_counts import read_counts
    from leafscope.survey.run import Source

    if out.exists():
        raise LeafscopeError(f"{out} exists: move it away, or give another --out")
    sides = option.parse_footprint(footprint)
    scale = Scale(height, sides, canopy_height, option.down(pitch), shoot_size, resized)
    yours = read_counts(counts, Source(photos).photos())
    detector = Detector(model, confidence=confidence, device=device)
    with progress_bar() as bar:
        task = bar.add_task("Counting", total=len(yours))
        made = calibration.calibrate(yours, detector, scale, lambda _: bar.advance(task))
    summary = made.as_json()
    calibration.write_calibration(out, made)
    if as_json:
        show_json(summary)
    else:
        rows = ((photo.image, photo.yours, photo.counted) for photo in made.photos)
        show_table(("photo", "your count", "the model's"), rows)
        show("Factor {factor:.2f}, 95% interval {low:.2f} to {high:.2f}.".format(**summary))
        show(
            "Count error {count_error_before:.0%} before, and {count_error_after:.0%} with each "
            "photo corrected by the others.".format(**summary)
        )
    if summary["count_error_after"] >= summary["count_error_before"]:
        say("No one factor improves these photos' counts. Count more photos, all from one flight.")
    say(f"Use it with: --calibration {out}")
