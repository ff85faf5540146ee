"""`leafscope scout`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from leafscope.cli import cameras
from leafscope.cli.output import (
    ConfidenceOption,
    DeviceOption,
    JsonOption,
    say,
    show,
    show_json,
    show_table,
)


def scout(
    source: cameras.SourceArgument,
    model: cameras.ModelOption = None,
    out: Annotated[Path, typer.Option(help="The folder for the report.")] = Path("runs/scout"),
    confidence: ConfidenceOption = None,
    healthy: Annotated[
        list[str] | None, typer.Option(help="Another class that is no disease. May be repeated.")
    ] = None,
    nozzles: Annotated[
        int | None, typer.Option(help="Divide the view into this many bands, one to a nozzle.")
    ] = None,
    hold: Annotated[
        float, typer.Option(help="Seconds that a nozzle stays open after a leaf.")
    ] = 0.3,
    mqtt: cameras.MqttOption = None,
    video: cameras.VideoOption = False,
    seconds: cameras.SecondsOption = None,
    start: cameras.StartOption = None,
    device: DeviceOption = "cpu",
    as_json: JsonOption = False,
) -> None:
    """Count diseased leaves in photos, a video or a camera's view, each leaf once.

    Example: leafscope scout walk.mp4 --model runs/diseases --video
    """
    if model is None:
        raise cameras.no_model("each leaf with its disease, or as healthy,", "demo-scout")
    from leafscope.inference.video.sources import open_source
    from leafscope.records.mqtt import Broker
    from leafscope.records.recorder import Outputs
    from leafscope.scout.job import ScoutJob
    from leafscope.scout.nozzles import Nozzles

    def on_event(record: dict[str, Any]) -> None:
        if record["event"] == "nozzles" and not as_json:
            opened = [str(number) for number, is_open in enumerate(record["open"], 1) if is_open]
            when = "" if record["frame"] is None else f"frame {record['frame']}: "
            show(f"{when}open {', '.join(opened) or 'none'}")
        elif record["event"] != "nozzles" and as_json:
            show_json(record)

    broker = Broker(mqtt) if mqtt else None
    job = ScoutJob(
        open_source(*source, start=start),
        cameras.load_detector(model, confidence, device),
        Outputs(out, mqtt=broker, video=video, on_event=on_event, notify=say),
        healthy=healthy or (),
        nozzles=None if nozzles is None else Nozzles(nozzles, hold),
        on_nozzles=show_json if as_json else lambda record: None,
    )
    summary = cameras.run_camera_job(job, job.monitor, seconds)
    if not as_json and summary["frames"]:
        rows = summary["classes"].items()
        show_table(
            ["class", "leaves", "share"],
            ([name, row["leaves"], cameras.percent(row["share"])] for name, row in rows),
        )
        note = " (simulated model)" * summary["simulated"]
        show(f"{summary['diseased']} of {summary['leaves']} leaves seen are diseased{note}.")
    say(f"Report: {Path(summary['folder'], 'report.html')}")
    cameras.exit_if_incomplete(job, job.findings.unreadable, summary["frames"])
