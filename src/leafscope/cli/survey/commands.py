"""`leafscope survey`."""

import signal
import threading
from pathlib import Path
from typing import Annotated

import typer

from leafscope.cli.output import (
    ConfidenceOption,
    DeviceOption,
    JsonOption,
    progress_bar,
    say,
)
from leafscope.cli.survey import calibrate, history, plan
from leafscope.cli.survey import options as option
from leafscope.core.errors import LeafscopeError
from leafscope.survey.settings import SHOOT_SIZE, THRESHOLD, Rules, Scale, require_between

app = typer.Typer(
    no_args_is_help=True, help="Count tea shoots in drone photos: which plot to pick first."
)
for command in (plan.plan, calibrate.calibrate, *history.COMMANDS):
    app.command()(command)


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
    from leafscope.cli.survey.output import finish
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
    from leafscope.cli.survey.output import finish, running_line
    from leafscope.inference.detector import Detector
    from leafscope.records.store import open_store
    from leafscope.survey.output.report import REPORT, claim_folder, write_outputs
    from leafscope.survey.readings import Reading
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
