"""Showing a survey's result in the terminal."""

from collections import Counter
from pathlib import Path

import typer

from leafscope.cli.output import say, show, show_json, show_table
from leafscope.inference.model_file import SIMULATED_NOTE
from leafscope.survey.output.density_map import VERDICT_WORDS
from leafscope.survey.output.exports import as_json
from leafscope.survey.output.report import REPORT, claim_folder, headline, write_outputs
from leafscope.survey.results import PlotResult, SurveyResult
from leafscope.survey.run import Survey

_MOST_REASONS = 8
_MOST_PHOTO_ROWS = 30


def finish(survey: Survey, out: Path, *, as_machine: bool, watched: bool = False) -> None:
    """Record, write and show the result. Exits with 1 if a photo could not be read."""
    for problem in survey.unreadable.values():
        say(f"Skipped {problem}")
    if not survey.readings and not watched:
        say("Error: no photo could be read")
        raise typer.Exit(2)
    result = survey.result()
    survey.record(result)
    folder = out if watched else claim_folder(survey, out)
    write_outputs(folder, survey, result)
    if survey.detector.card.simulated:
        say(SIMULATED_NOTE)
    _say_unused(result)
    for note in result.notes:
        say(note)
    if as_machine:
        show_json(as_json(survey, result))
    else:
        _show_result(result)
    say(f"Report: {folder / REPORT}")
    if survey.unreadable:
        raise typer.Exit(1)


def running_line(result: SurveyResult) -> str:
    plots = (
        f"{plot.name} {plot.estimate.density:.1f}/m² {VERDICT_WORDS[plot.estimate.verdict]}"
        for plot in result.plots
        if plot.estimate.density is not None
    )
    shoots = sum(len(photo.reading.found) for photo in result.photos)
    return f"After {len(result.photos)} photos: {'; '.join(plots) or f'{shoots} shoots'}"


def interval(plot: PlotResult) -> str | None:
    low, high = plot.estimate.low, plot.estimate.high
    return None if low is None else f"{low:.1f} to {high:.1f}"


def tenths(value: float | None) -> str | None:
    return None if value is None else f"{value:.1f}"


def _show_result(result: SurveyResult) -> None:
    if not any(plot.order for plot in result.plots):
        shown = result.photos[:_MOST_PHOTO_ROWS]
        show_table(("photo", "shoots"), ((p.reading.name, len(p.reading.found)) for p in shown))
        if len(shown) < len(result.photos):
            show(f"…and {len(result.photos) - len(shown)} more, in photos.csv")
    else:
        rows = (
            (
                plot.order,
                plot.name,
                VERDICT_WORDS[plot.estimate.verdict],
                tenths(plot.estimate.density),
                interval(plot),
                plot.photos,
            )
            for plot in result.plots
        )
        show_table(("order", "plot", "verdict", "shoots/m²", "95% interval", "photos"), rows)
        for plot in result.plots:
            if plot.estimate.advice:
                show(f"{plot.name}: {plot.estimate.advice}")
    show(headline(result))


def _say_unused(result: SurveyResult) -> None:
    reasons = Counter(photo.reason for photo in result.photos if photo.reason)
    first = {photo.reason: photo.reading.name for photo in reversed(result.photos)}
    for reason, photos in reasons.most_common(_MOST_REASONS):
        others = f" and {photos - 1} more" if photos > 1 else ""
        say(f"{first[reason]}{others}: {reason}")
    if len(reasons) > _MOST_REASONS:
        say("The report names more photos that add nothing to a density.")
