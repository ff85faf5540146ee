"""`leafscope survey history`."""

from pathlib import Path
from typing import Annotated

import typer

from leafscope.cli.output import (
    JsonOption,
    say,
    show_json,
    show_table,
)
from leafscope.cli.survey import options as option
from leafscope.core.errors import LeafscopeError
from leafscope.survey.settings import require_between


def history(
    plot: Annotated[str | None, typer.Option(help="Only the plot of this name.")] = None,
    threshold: Annotated[
        float | None, typer.Option(help="Shoots per m². Default: that of each plot's last survey.")
    ] = None,
    out: option.Out = Path("runs/history"),
    store: option.Store = None,
    as_json: JsonOption = False,
) -> None:
    """Plot each plot's density over its flights, and estimate when it will be ready.

    \b
    Example: leafscope survey history --plot "North slope"
    """
    from leafscope.cli.survey.output import tenths
    from leafscope.records.store import open_store
    from leafscope.survey.picking.history import flown, read_history
    from leafscope.survey.picking.history_files import write_history

    require_between("--threshold", threshold, 0.001, 1e6, "shoots per m²")
    if store and not store.is_file():
        raise LeafscopeError(f"{store}: no such file")
    with open_store(store) as records:
        histories = read_history(records, threshold, plot)
    if as_json:
        show_json({"plots": [history.as_json() for history in histories]})
    if not histories:
        say("No survey with a density and a date is recorded. For undated photos, run with --date.")
        return
    if not as_json:
        rows = (
            (
                history.name,
                len(history.flights),
                flown(history.flights[-1]).date(),
                tenths(history.flights[-1].density),
                history.forecast.note,
            )
            for history in histories
        )
        show_table(("plot", "flights", "last", "shoots/m²", "outlook"), rows)
    say(f"Chart and table: {write_history(out, histories)}")


COMMANDS = (history,)
