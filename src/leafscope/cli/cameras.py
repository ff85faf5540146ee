"""What `scout` and `belt` share on the command line."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Protocol

import typer

from leafscope.cli.output import progress_bar, say
from leafscope.core.errors import LeafscopeError

if TYPE_CHECKING:
    from leafscope.inference.detector import Detector
    from leafscope.inference.video.frames import Source
    from leafscope.inference.video.monitor import Monitor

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


class Job(Protocol):
    source: "Source"
    monitor: "Monitor"

    def stop(self) -> None: ...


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


@contextmanager
def supervised(job: Job, seconds: float | None) -> Iterator[Callable[[int], None]]:
    """Yield a job's `on_progress`. Ctrl-C, SIGTERM and the time limit end it in good order."""

    def stop(*_: object) -> None:
        job.stop()
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A second Ctrl-C does not wait.

    before = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    timer = threading.Timer(seconds or 0, job.stop)
    if seconds is not None:
        timer.start()
    try:
        with progress_bar() as bar:
            task = bar.add_task("Starting", total=job.source.length)

            def advance(frames: int) -> None:
                state = "Camera lost" if job.monitor.outage else f"{job.monitor.fps:.1f} FPS"
                bar.update(task, completed=frames, description=state)

            yield advance
    finally:
        timer.cancel()
        for number, handler in before.items():
            signal.signal(number, handler)
    if job.monitor.fps:
        say(f"Read {job.monitor.frames} frames, the last at {job.monitor.fps:.1f} FPS.")


def percent(share: float | None) -> str | None:
    return None if share is None else f"{share:.1%}"


def exit_if_incomplete(job: Job, unreadable: list[str], frames: int) -> None:
    for message in unreadable:
        say(f"Could not read {message}")
    if job.source.kind == "live" and not job.monitor.frames:
        raise LeafscopeError(f"no frame came from {job.source.label}")
    if unreadable:
        raise typer.Exit(1 if frames else 2)
