"""`leafscope belt`."""

from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from leafscope.cli import cameras
from leafscope.cli.output import (
    ConfidenceOption,
    DataArgument,
    DeviceOption,
    JsonOption,
    progress_bar,
    say,
    show,
    show_json,
    show_table,
)
from leafscope.core.errors import LeafscopeError

if TYPE_CHECKING:
    from leafscope.belt.summary import Summary

app = typer.Typer(no_args_is_help=True, help="Judge bunches of tobacco leaves by their stems.")

LimitOption = Annotated[int, typer.Option(min=1, help="This many stems, or more, is unqualified.")]
StemClassOption = Annotated[str, typer.Option(help="The model's name for a stem.")]
BunchClassOption = Annotated[str, typer.Option(help="The model's name for a bunch.")]
ShiftsOption = Annotated[str, typer.Option(help="When the day's shifts begin.")]
_SHIFTS = "06:00,14:00,22:00"
_NO_MODEL = "each stem and each bunch", "demo-belt"


@app.command()
def run(
    source: cameras.SourceArgument,
    model: cameras.ModelOption = None,
    limit: LimitOption = 8,
    out: Annotated[Path, typer.Option(help="The folder for the report.")] = Path("runs/belt"),
    confidence: ConfidenceOption = None,
    inside: Annotated[
        float, typer.Option(help="Share of a stem's box that a bunch must hold.")
    ] = 0.7,
    stem_class: StemClassOption = "stem",
    bunch_class: BunchClassOption = "bunch",
    shifts: ShiftsOption = _SHIFTS,
    quota: Annotated[float, typer.Option(min=0, help="Megabytes for snapshots; 0 for none.")] = 500,
    mqtt: cameras.MqttOption = None,
    video: cameras.VideoOption = False,
    seconds: cameras.SecondsOption = None,
    start: cameras.StartOption = None,
    device: DeviceOption = "cpu",
    as_json: JsonOption = False,
) -> None:
    """Count each bunch's stems and judge it, once. SOURCE may also be a .jsonl from `detect`.

    Example: leafscope belt run line.mp4 --model runs/stems --limit 8
    """
    is_detected = (
        len(source) == 1 and source[0].lower().endswith(".jsonl") and "://" not in source[0]
    )
    if model is None and not is_detected:
        raise cameras.no_model(*_NO_MODEL)
    from leafscope.belt.detect_lines import DetectLines
    from leafscope.belt.job import BeltJob
    from leafscope.belt.rule import Rule
    from leafscope.belt.summary import parse_shifts
    from leafscope.inference.model_file import SIMULATED_NOTE
    from leafscope.inference.video.frames import Source
    from leafscope.inference.video.sources import open_source
    from leafscope.records.mqtt import Broker
    from leafscope.records.recorder import Outputs

    def on_event(record: dict[str, Any]) -> None:
        if record["event"] == "bunch" and as_json:
            show_json(record)
        elif record["event"] == "bunch":
            show(_describe(record))

    frames: Source
    if is_detected or model is None:
        frames, detector = DetectLines(Path(source[0]), confidence), None
        if frames.simulated:
            say(SIMULATED_NOTE)
    else:
        frames = open_source(*source, start=start)
        detector = cameras.load_detector(model, confidence, device)
    broker = Broker(mqtt) if mqtt else None
    job = BeltJob(
        frames,
        detector,
        Outputs(out, mqtt=broker, video=video, on_event=on_event, notify=say),
        limit=limit,
        rule=Rule(inside, stem_class, bunch_class),
        quota_mb=quota,
        shifts=parse_shifts(shifts),
    )
    summary = cameras.run_camera_job(job, job.monitor, seconds)
    (say if as_json else show)(_totals(summary))
    if not summary.run.finished:
        say("Stopped before the end. Give the same command again to go on.")
    say(f"Report: {summary.run.folder}/report.html")
    cameras.exit_if_incomplete(job, summary.unreadable, summary.run.frames)


@app.command()
def report(
    run_id: Annotated[int | None, typer.Option("--run", help="Default: the newest run.")] = None,
    since: Annotated[
        datetime | None,
        typer.Option(
            formats=cameras.TIME_FORMATS, metavar="TIME", help="Leave out what came before."
        ),
    ] = None,
    shifts: ShiftsOption = _SHIFTS,
    out: Annotated[Path, typer.Option(help="A new folder.")] = Path("runs/belt-report"),
    as_json: JsonOption = False,
) -> None:
    """Report a run by hour and shift, from the records. The run may still be going.

    Example: leafscope belt report --since "2026-05-04 06:00" --shifts 06:00,18:00
    """
    from leafscope.belt.report import write_belt_report
    from leafscope.belt.summary import parse_shifts
    from leafscope.core.outputs import new_folder
    from leafscope.records.camera_runs import list_runs
    from leafscope.records.store import open_store

    starts = parse_shifts(shifts)
    with open_store() as store:
        runs = list_runs(store, "belt")
        chosen = next((each for each in runs if run_id in (None, each.id)), None)
        if chosen is None:
            known = "; ".join(f"{each.id} on {each.source}" for each in runs[:10]) or "none"
            raise LeafscopeError(f"the records have no such belt run. The latest are: {known}")
        folder = new_folder(out)
        earliest = since.timestamp() if since else None
        summary = write_belt_report(store, chosen.id, folder, starts, earliest)
    if as_json:
        show_json(summary.as_record())
    else:
        show_table(
            ["period", "bunches", "qualified", "gaps"],
            (
                [name, period.bunches, cameras.percent(period.share_qualified), period.gaps]
                for name, period in (summary.shifts or summary.hours).items()
            ),
        )
        show(_totals(summary))
    say(f"Report of run {chosen.id} on {chosen.source}: {folder / 'report.html'}")


@app.command()
def calibrate(
    data: DataArgument,
    model: cameras.ModelOption = None,
    limit: LimitOption = 8,
    stem_class: StemClassOption = "stem",
    bunch_class: BunchClassOption = "bunch",
    out: Annotated[Path, typer.Option(help="A new folder.")] = Path("runs/belt-calibration"),
    device: DeviceOption = "cpu",
    as_json: JsonOption = False,
) -> None:
    """Choose --confidence and --inside on val, and score the verdicts on test.

    Example: leafscope belt calibrate my-bunches --model runs/stems
    """
    if model is None:
        raise cameras.no_model(*_NO_MODEL)
    from leafscope.belt import calibration
    from leafscope.belt.rule import Rule
    from leafscope.core.outputs import new_folder

    detector = cameras.load_detector(model, calibration.CONFIDENCES[0], device)
    dataset = calibration.held_out_photos(data)
    rule = Rule(stem_class=stem_class, bunch_class=bunch_class)
    with progress_bar() as bar:
        task = bar.add_task("Detecting", total=sum(map(len, dataset.splits.values())))
        result = calibration.calibrate(dataset, detector, rule, limit, lambda: bar.advance(task))
    plot = new_folder(out) / "f1.png"
    calibration.plot_sweep(result, plot)
    if as_json:
        show_json(asdict(result) | {"sweep": result.sweep.tolist(), "plot": str(plot)})
        return
    scored = [(name, s) for name, s in (("val", result.val), ("test", result.test)) if s]
    show_table(
        ["split", "bunches", "unqualified", "F1", "accuracy"],
        (
            [name, s.bunches, s.unqualified, s.f1 and f"{s.f1:.3f}", cameras.percent(s.accuracy)]
            for name, s in scored
        ),
    )
    if not result.test:
        show("There are no test photos, and val's figures flatter the choice made on them.")
    show(f"Give `belt run`: --confidence {result.confidence} --inside {result.inside}")
    say(f"Plot: {plot}")


def _describe(bunch: dict[str, Any]) -> str:
    where = bunch.get("image") or (bunch["clock"] or "")[:19] or f"{bunch['time']:.1f} s"
    rate = f", rate {bunch['rate']:.0f}%" if bunch["rate"] else ""
    stems = bunch["stems"] if bunch["whole"] else f"at least {bunch['stems']}"
    return f"{where}: {stems} stems{rate}: {bunch['verdict']}"


def _totals(summary: "Summary") -> str:
    total = summary.total.as_record()
    counts = ", ".join(
        f"{total[key]} {key}" for key in ("qualified", "unqualified", "undetermined")
    )
    gaps = f"; {total['gaps']} gaps of {total['gap_seconds']} s in all" if total["gaps"] else ""
    return (
        f"{total['bunches']} bunches: {counts}{gaps}{' (simulated model)' * summary.run.simulated}."
    )
