"""`leafscope survey`."""

import signal
import threading
from pathlib import Path
from typing import Annotated

import typer

from leafscope.cli import survey_options as option
from leafscope.cli import survey_plan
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
from leafscope.core.errors import LeafscopeError
from leafscope.survey.settings import SHOOT_SIZE, THRESHOLD, Rules, Scale, require_between

app = typer.Typer(
    no_args_is_help=True, help="Count tea shoots in drone photos: which plot to pick first."
)
app.command()(survey_plan.plan)


@app.command()
def run(
    photos: option.Photos,
    height: option.Height = None,
    footprint: option.Footprint = None,
    canopy_height: option.CanopyHeight = None,
    plots: option.Plots = None,
    threshold: option.Threshold = THRESHOLD,
    calibration: option.Calibration = None,
    out: option.Out = Path("runs/survey"),
    pitch: option.Pitch = None,
    shoot_size: option.ShootSize = SHOOT_SIZE,
    resized: option.Resized = False,
    height_error: option.HeightError = 0,
    name: option.Name = Rules.name,
    date: option.Date = None,
    model: option.Model = "tea-shoots",
    confidence: ConfidenceOption = None,
    device: DeviceOption = "cpu",
    store: option.Store = None,
    as_json: JsonOption = False,
) -> None:
    """Count a flight's photos, and give each plot's density and verdict.

    \b
    Example: leafscope survey run flight/ --height 1.5 --plots plots.kml
    """
    from leafscope.cli.survey_output import finish
    from leafscope.inference.detector import Detector
    from leafscope.records.store import open_store
    from leafscope.survey.run import Setup, Source, Survey

    sides = option.parse_footprint(footprint)
    scale = Scale(height, sides, canopy_height, option.down(pitch), shoot_size, resized)
    setup = Setup.read(scale, Rules(threshold, height_error, name), plots, calibration, date)
    source = Source.of(photos)
    files = source.photos()
    detector = Detector(model, confidence=confidence, device=device)
    with open_store(store) as records:
        survey = Survey(records, source, detector, setup)
        with progress_bar() as bar:
            for _ in bar.track(survey.add(files), len(files), description="Counting"):
                pass
        finish(survey, out, as_machine=as_json)


@app.command()
def watch(
    folder: Annotated[Path, typer.Argument(help="Where the photos land.")],
    height: option.Height = None,
    footprint: option.Footprint = None,
    canopy_height: option.CanopyHeight = None,
    plots: option.Plots = None,
    threshold: option.Threshold = THRESHOLD,
    calibration: option.Calibration = None,
    out: option.Out = Path("runs/survey"),
    idle: Annotated[
        float | None,
        typer.Option(help="End after this many seconds with nothing new. Default: at Ctrl-C."),
    ] = None,
    pitch: option.Pitch = None,
    shoot_size: option.ShootSize = SHOOT_SIZE,
    resized: option.Resized = False,
    height_error: option.HeightError = 0,
    name: option.Name = Rules.name,
    date: option.Date = None,
    model: option.Model = "tea-shoots",
    confidence: ConfidenceOption = None,
    device: DeviceOption = "cpu",
    store: option.Store = None,
    as_json: JsonOption = False,
) -> None:
    """Count photos as they land in a folder, and keep the report up to date.

    \b
    Example: leafscope survey watch /mnt/drone --height 1.5 --plots plots.kml
    """
    from leafscope.cli.survey_output import finish, running_line
    from leafscope.inference.detector import Detector
    from leafscope.records.store import open_store
    from leafscope.survey.readings import Reading
    from leafscope.survey.report import REPORT, claim_folder, write_outputs
    from leafscope.survey.results import SurveyResult
    from leafscope.survey.run import Setup, Source, Survey
    from leafscope.survey.watch import Watcher

    if not folder.is_dir():
        raise LeafscopeError(f"{folder}: no such folder")
    require_between("--idle", idle, 0, 1e7, "seconds")
    sides = option.parse_footprint(footprint)
    scale = Scale(height, sides, canopy_height, option.down(pitch), shoot_size, resized)
    setup = Setup.read(scale, Rules(threshold, height_error, name), plots, calibration, date)
    detector = Detector(model, confidence=confidence, device=device)
    with open_store(store) as records:
        survey = Survey(records, Source(folder), detector, setup)
        out = claim_folder(survey, out, watched=True)
        stop = _stop_on_signals()
        say(f"Watching {folder}. Ctrl-C ends it. The report is kept at {out / REPORT}")
        for news in Watcher(survey, stop, idle):
            if isinstance(news, Reading):
                problem = f" ({news.view.problem})" if news.view.problem else ""
                say(f"{news.name}: {len(news.found)} shoots{problem}")
            elif isinstance(news, SurveyResult):
                say(running_line(news))
                try:
                    write_outputs(out, survey, news)
                except PermissionError as error:
                    # Windows locks a file that a spreadsheet has open.
                    say(f"The report will be brought up to date later: {error}")
            else:
                say(f"Waiting for the folder: {news.error}" if news.error else "It is back.")
        finish(survey, out, as_machine=as_json, watched=True)


def _stop_on_signals() -> threading.Event:
    """The first Ctrl-C lets the result be written; a second one does not wait."""
    stop = threading.Event()

    def ask_to_stop(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        # From a thread, because the interrupted one may hold the event's lock.
        threading.Thread(target=stop.set).start()

    signal.signal(signal.SIGINT, ask_to_stop)
    signal.signal(signal.SIGTERM, ask_to_stop)
    return stop


@app.command()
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
    from leafscope.survey import calibration
    from leafscope.survey.own_counts import read_counts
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


@app.command()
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
    from leafscope.cli.survey_output import tenths
    from leafscope.records.store import open_store
    from leafscope.survey.history import flown, read_history
    from leafscope.survey.history_files import write_history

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
