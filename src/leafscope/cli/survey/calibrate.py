"""`leafscope survey calibrate`."""

from pathlib import Path
from typing import Annotated

import typer

from leafscope.cli.output import JsonOption, say, show, show_json, show_table
from leafscope.cli.settings import with_settings
from leafscope.core.errors import LeafscopeError
from leafscope.core.messages import Message
from leafscope.survey.settings import ScaleSettings


@with_settings(ScaleSettings)
def calibrate(
    photos: Annotated[Path, typer.Argument(help="The folder that holds the photos you counted.")],
    counts: Annotated[Path, typer.Argument(help="A CSV with the columns photo and count.")],
    settings: ScaleSettings,
    out: Annotated[Path, typer.Option(help="The file to write.")] = Path("calibration.json"),
    as_json: JsonOption = False,
) -> None:
    """Correct the model for your site, from your own counts of a few whole photos.

    Give the scale options that the survey will have. Spot checks on the survey's page are quicker.

    \b
    Example: leafscope survey calibrate flight/ my-counts.csv --height 1.5
    """
    from leafscope.survey.checks import calibrating

    if out.exists():
        raise LeafscopeError(Message("checks.out-exists", file=out))
    made = calibrating.calibrate(photos, counts, out, **settings.model_dump())
    summary = made.as_json()
    if as_json:
        show_json(summary)
    else:
        rows = ((photo.image, photo.yours, photo.counted) for photo in made.photos)
        show_table(("photo", "your count", "the model's"), rows)
        show(Message("checks.factor", **summary))
        show(Message("checks.before-after", **summary))
    if made.helps:
        say(Message("checks.use-it", file=out))
    else:
        say(Message("checks.harmful-factor", photos=len(made.photos)))
        say(Message("checks.try-spot-checks", file=out))
