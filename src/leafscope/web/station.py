"""All that one server holds: its models, folders, cameras and work in progress."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from fastapi import Depends, Request

from leafscope.belt.summary import DEFAULT_SHIFTS, Shifts
from leafscope.records.recorder import Outputs
from leafscope.web.belt.line import BeltLine, BeltOptions
from leafscope.web.files.uploads import Limits
from leafscope.web.scout.scouting import Scouting, ScoutOptions
from leafscope.web.services import Services
from leafscope.web.survey.surveying import Surveying
from leafscope.web.teach.teaching import Teaching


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


class Station(Services):
    def __init__(self, options: Options) -> None:
        super().__init__(
            options.store,
            options.out,
            options.folders,
            options.models,
            options.device,
            options.limits,
            options.notify,
        )
        self.shifts = options.shifts
        self.surveying = Surveying(self)
        self.scouting = Scouting(self, options.scout)
        self.teaching = Teaching(self)
        self.line: BeltLine | None = None
        if belt := options.belt:
            detector = self.models.detector(self.models.add(belt.model), belt.confidence)
            outputs = Outputs(self.out / "belt", self.store, belt.mqtt, notify=self.notify)
            preferences = beside(self.store, "settings.json")
            self.line = BeltLine(belt, detector, outputs, self.tasks, preferences, self.shifts)

    def start(self) -> None:
        """A line must be watched again after a power cut, with nobody there to press a button."""
        self.surveying.resume()
        self.teaching.resume()
        if self.line:
            self.line.start()


def beside(store: Path, name: str) -> Path:
    return store.with_name(f"{store.stem}-{name}")


async def _station_of(request: Request) -> Station:
    station: Station = request.app.state.station
    return station


Here = Annotated[Station, Depends(_station_of)]
