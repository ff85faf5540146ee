"""What `scout` and `belt` share on the command line."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Protocol

import typer

from leafscope.cli.output import say
from leafscope.cli.running import Result, run_job
from leafscope.core.errors import LeafscopeError

if TYPE_CHECKING:
    from leafscope.inference.detector import Detector
    from leafscope.inference.video.frames import Source
    from leafscope.inference.video.monitor import Monitor
    from leafscope.records.jobs import Job

SourceArgument = Annotated[
    list[str],
    typer.Argument(
        envvar="LEAFSCOPE_SOURCE",
        help="Photos, a folder, a video file, a USB camera's number, or an RTSP or HTTP address.",
    ),
]
ModelOption = Annotated[str | None, typer.Option(help="A model's file, or a bundled one's name.")]
MqttOption = Annotated[
    str | None,
    typer.Option(envvar="LEAFSCOPE_MQTT", help="mqtt://[user:password@]host[:port][/prefix]"),
]
VideoOption = Annotated[bool, typer.Option("--video", help="Also write annotated.mp4.")]
SecondsOption = Annotated[
    float | None, typer.Option(min=0, max=10**6, help="Stop after this long. Ctrl-C also stops.")
]
TIME_FORMATS = [
    "%Y-%m-%d %H:%M",
    "%Y-%m-%d %H:%M:%S",
    "%Y-%m-%dT%H:%M:%S",
    "%Y-%m-%dT%H:%M",
    "%Y-%m-%d",
]
StartOption = Annotated[
    datetime | None,
    typer.Option(
        formats=TIME_FORMATS, metavar="TIME", help='When a video began: "2026-05-04 06:00".'
    ),
]


class CameraJob(Protocol):
    source: "Source"
    monitor: "Monitor"


def no_model(labelled: str, demo: str) -> LeafscopeError:
    return LeafscopeError(
        f"this needs --model, and leafscope ships none for real leaves. Label {labelled} in "
        "your own photos, run `leafscope train DATA --out runs/mine`, and give --model runs/mine. "
        f"To try it on simulated scenes: `leafscope demo`, which uses --model {demo}"
    )


def load_detector(model: str, confidence: float | None, device: str) -> "Detector":
    from leafscope.inference.detector import Detector
    from leafscope.inference.model_file import SIMULATED_NOTE

    detector = Detector(model, confidence=confidence, device=device)
    if detector.card.simulated:
        say(SIMULATED_NOTE)
    return detector


def run_camera_job(job: "Job[Result]", monitor: "Monitor", seconds: float | None) -> Result:
    result = run_job(
        job, lambda: "Camera lost" if monitor.outage else f"{monitor.fps:.1f} FPS", seconds
    )
    if monitor.fps:
        say(f"Read {monitor.frames} frames, the last at {monitor.fps:.1f} FPS.")
    return result


def percent(share: float | None) -> str | None:
    return None if share is None else f"{share:.1%}"


def exit_if_incomplete(job: CameraJob, unreadable: list[str], frames: int) -> None:
    for message in unreadable:
        say(f"Could not read {message}")
    if job.source.kind == "live" and not job.monitor.frames:
        raise LeafscopeError(f"no frame came from {job.source.label}")
    if unreadable:
        raise typer.Exit(1 if frames else 2)
