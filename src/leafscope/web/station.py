"""All that one server holds: its models, folders, cameras and work in progress."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated

from fastapi import Depends, Request

from leafscope.belt.summary import DEFAULT_SHIFTS, Shifts
from leafscope.records.recorder import Outputs
from leafscope.records.store import open_store
from leafscope.web.belt_line import BeltLine, BeltOptions
from leafscope.web.catalogue import Catalogue
from leafscope.web.folders import Folders
from leafscope.web.queues import WorkQueue
from leafscope.web.scouting import Scouting, ScoutOptions
from leafscope.web.shared_answers import SharedAnswers
from leafscope.web.surveying import Surveying
from leafscope.web.tasks import Tasks
from leafscope.web.uploads import Limits, Uploads

_MOST_PHOTOS_WAITING = 24
_MOST_PICTURES_WAITING = 128


@dataclass(frozen=True)
class Options:
    store: Path
    out: Path
    """For uploaded flights, and for results."""
    folders: Sequence[Path] = ()
    models: Sequence[str] = ()
    device: str = "cpu"
    belt: BeltOptions | None = None
    scout: ScoutOptions | None = None
    shifts: Shifts = DEFAULT_SHIFTS
    limits: Limits = field(default_factory=Limits)
    notify: Callable[[str], object] = lambda message: None


class Station:
    def __init__(self, options: Options) -> None:
        self.store, self.shifts, out = options.store, options.shifts, options.out.resolve()
        with open_store(self.store):
            pass  # An unusable store is refused now, and not at the first visit.
        flights = out / "uploaded"
        flights.mkdir(parents=True, exist_ok=True)
        self.folders = Folders([*options.folders, flights])
        self.has_folders = bool(options.folders)
        self.models = Catalogue(options.models, options.device)
        self.uploads = Uploads(out / "incoming", options.limits)
        self.tasks, self.answers = Tasks(), SharedAnswers()
        self.detecting = WorkQueue(_MOST_PHOTOS_WAITING)
        self.picturing = WorkQueue(_MOST_PICTURES_WAITING)
        self.surveying = Surveying(
            self.store, flights, out, self.folders, self.uploads, self.models, self.tasks
        )
        outputs = Outputs(out / "scout", self.store, notify=options.notify)
        self.scouting: Scouting | None = None
        if scout := options.scout:
            detector = self.models.detector(self.models.add(scout.model))
            self.scouting = Scouting(scout, detector, outputs, self.tasks)
        self.line: BeltLine | None = None
        if belt := options.belt:
            detector = self.models.detector(self.models.add(belt.model), belt.confidence)
            outputs = replace(outputs, folder=out / "belt", mqtt=belt.mqtt)
            preferences = beside(self.store, "settings.json")
            self.line = BeltLine(belt, detector, outputs, self.tasks, preferences, self.shifts)

    def start(self) -> None:
        """A line must be watched again after a power cut, with nobody there to press a button."""
        if self.line:
            self.line.start()

    def close(self) -> None:
        self.tasks.close()
        self.detecting.close()
        self.picturing.close()
        self.uploads.close()


def beside(store: Path, name: str) -> Path:
    return store.with_name(f"{store.stem}-{name}")


async def _station_of(request: Request) -> Station:
    station: Station = request.app.state.station
    return station


Here = Annotated[Station, Depends(_station_of)]
