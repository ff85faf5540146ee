"""A walk from its settings: the one way for the command and for Python."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from leafscope.core.arrays import Pixels
from leafscope.core.errors import LeafscopeError
from leafscope.core.messages import Message
from leafscope.inference.detector import Detector
from leafscope.inference.video.sources import open_source
from leafscope.records.events import Listener
from leafscope.records.mqtt import Broker
from leafscope.records.recorder import Outputs
from leafscope.scout.job import ScoutJob
from leafscope.scout.results import WalkResult
from leafscope.scout.settings import ScoutSettings

Given = str | Path | Iterable[Pixels]


def scout_job(
    given: Sequence[Given],
    settings: ScoutSettings,
    *,
    bgr: bool = False,
    on_event: Listener = lambda record: None,
    on_nozzles: Listener = lambda record: None,
    notify: Callable[[Message], object] = lambda message: None,
) -> ScoutJob:
    if settings.model is None:
        raise LeafscopeError(Message("scout.needs-model"))
    broker = Broker(settings.mqtt) if settings.mqtt else None
    return ScoutJob(
        open_source(*given, start=settings.start, bgr=bgr),
        Detector(settings.model, confidence=settings.confidence, device=settings.device),
        Outputs(settings.out, None, broker, settings.video, on_event, notify),
        settings,
        on_nozzles=on_nozzles,
    )


def run_scout(
    source: Given | int | Sequence[str | Path],
    *,
    settings: str | Path | None = None,
    bgr: bool = False,
    on_event: Listener = lambda record: None,
    **options: Any,
) -> WalkResult:
    """Scout photos, videos, folders, a camera, or RGB arrays (`bgr=True` for OpenCV's).

    The keywords are the options of `leafscope scout`, and `settings` is a TOML file of them.
    """
    chosen = ScoutSettings.load(settings, **options)
    source = str(source) if isinstance(source, int) else source
    items: list[Any] = list(source) if isinstance(source, list | tuple) else []
    given: list[Any] = items if items and isinstance(items[0], str | Path) else [source]
    job = scout_job(given, chosen, bgr=bgr, on_event=on_event)
    job.run(seconds=chosen.seconds)
    return job.result
