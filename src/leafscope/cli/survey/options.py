"""The options that the `survey` commands share."""

from pathlib import Path
from typing import Annotated

import typer

from leafscope.core.errors import LeafscopeError

Out = Annotated[Path, typer.Option(help="The folder for results. Earlier ones are kept.")]
Store = Annotated[Path | None, typer.Option(help="The records database. Default: the user's own.")]


def parse_pair(text: str | None, usage: str) -> tuple[float, float] | None:
    if text is None:
        return None
    try:
        first, second = map(float, text.replace(",", " ").split())
    except ValueError as error:
        raise LeafscopeError(usage) from error
    return first, second
