"""Surveys that the page starts, on uploaded photos or on a folder."""

import sqlite3
from collections.abc import Iterable, Iterator
from datetime import date as Day
from datetime import datetime, time
from functools import partial
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from leafscope.core.errors import LeafscopeError, UnreadableImageError
from leafscope.core.images import is_image_name
from leafscope.core.messages import verbatim
from leafscope.core.outputs import new_folder
from leafscope.records.store import open_store
from leafscope.survey.output.report import claim_folder, write_outputs
from leafscope.survey.readings import Reading, ShootDetector
from leafscope.survey.results import SurveyResult
from leafscope.survey.run import Setup, Source, Survey
from leafscope.survey.settings import SHOOT_SIZE, THRESHOLD, Rules, Scale
from leafscope.survey.watch import FolderState, Watcher
from leafscope.web.files.folders import OUTSIDE, Folders
from leafscope.web.files.uploads import Upload
from leafscope.web.services import Services
from leafscope.web.tasks import Task

BOUNDARY_SUFFIXES = (".geojson", ".kml", ".kmz")


class SurveyRequest(BaseModel):
    """The settings mean what the options of `leafscope survey run` mean."""

    model_config = ConfigDict(extra="forbid")

    folder: str | None = Field(default=None, description="Below a --folder. Default: the upload.")
    watch: bool = Field(default=False, description="Go on counting photos as they land.")
    upload: str | None = None
    plots: str | None = Field(default=None, description="A path below a --folder.")
    uploaded_plots: str | None = Field(default=None, description="A file's name in the upload.")
    calibration: str | None = Field(default=None, description="A path below a --folder.")
    model: str | None = None
    height: float | None = None
    footprint: tuple[float, float] | None = None
    canopy_height: float | None = None
    pitch: float | None = None
    shoot_size: float = SHOOT_SIZE
    resized: bool = False
    threshold: float = THRESHOLD
    height_error: float = 0
    name: str = Field(default=Rules.name, min_length=1, max_length=200)
    date: Day | None = None


class _FencedSurvey(Survey):
    """A link that leads out of the allowed folders may land in one at any time."""

    fence: Folders

    def add(self, paths: Iterable[Path]) -> Iterator[Reading | UnreadableImageError]:
        for path in paths:
            if self.fence.hold(path):
                yield from super().add([path])
            else:
                self.unreadable[path] = UnreadableImageError(path, f"a link that leads {OUTSIDE}")
                yield self.unreadable[path]


class Surveying:
    def __init__(self, services: Services) -> None:
        self._store, self._flights, self._results = services.store, services.flights, services.out
        self._folders, self._uploads = services.folders, services.uploads
        self._models, self._tasks = services.models, services.tasks

    def resume(self) -> None:
        """Called once the server listens."""

    def start(self, asked: SurveyRequest) -> tuple[int, Task]:
        """Everything is checked before an upload is used up, so a slip costs no second upload."""
        upload = self._uploads.find(asked.upload) if asked.upload else None
        setup, detector = self._setup(asked, upload), self._models.detector(asked.model)
        if setup.calibration:
            setup.calibration.require_fit(detector, setup.scale)
        self._tasks.require_room("survey")
        source = Source(self._photo_folder(asked, upload))
        photos = None if asked.watch else source.photos()
        with open_store(self._store) as store:
            survey_id = self._open(store, source, detector, setup).id
        work = partial(self._run, source, detector, setup, photos)
        total = None if photos is None else len(photos)
        return survey_id, self._tasks.start("survey", survey_id, work, total)

    def _setup(self, asked: SurveyRequest, upload: Upload | None) -> Setup:
        ways = asked.height, asked.footprint, asked.canopy_height
        scale = Scale(*ways, asked.pitch, asked.shoot_size, asked.resized)
        rules = Rules(asked.threshold, asked.height_error, asked.name)
        plots = self._folders.allowed(asked.plots) if asked.plots else None
        if asked.uploaded_plots:
            if plots or not upload:
                raise LeafscopeError("give one file of boundaries: chosen, or uploaded")
            plots = upload.file(asked.uploaded_plots)
        calibration = self._folders.allowed(asked.calibration) if asked.calibration else None
        day = datetime.combine(asked.date, time()) if asked.date else None
        try:
            return Setup.read(scale, rules, plots, calibration, day)
        except LeafscopeError as error:
            raise (upload.explain(error) if upload else error) from None

    def _photo_folder(self, asked: SurveyRequest, upload: Upload | None) -> Path:
        if asked.folder:
            folder = self._folders.allowed(asked.folder)
            if not folder.is_dir():
                raise LeafscopeError(f"{asked.folder}: no such folder")
            return folder
        if not upload or not any(map(is_image_name, upload.folder.iterdir())):
            raise LeafscopeError("choose some photos, or a folder")
        folder = new_folder(self._flights / f"{datetime.now():%Y-%m-%d %H.%M}")
        self._uploads.keep(upload, folder)
        return folder

    def _open(
        self, store: sqlite3.Connection, source: Source, detector: ShootDetector, setup: Setup
    ) -> Survey:
        survey = _FencedSurvey(store, source, detector, setup)
        survey.fence = self._folders
        return survey

    def _run(
        self,
        source: Source,
        detector: ShootDetector,
        setup: Setup,
        photos: list[Path] | None,
        task: Task,
    ) -> None:
        """With no list of photos, it watches the folder."""
        with open_store(self._store) as store:
            survey = self._open(store, source, detector, setup)
            wanted, folder = self._results / f"survey-{survey.id}", None
            if photos is None:
                folder = claim_folder(survey, wanted, watched=True)
                _watch(survey, folder, task)
            elif not _count(survey, photos, task):
                return
            result = survey.result()
            survey.record(result)
            write_outputs(folder or claim_folder(survey, wanted), survey, result)
            if photos:
                task.stop.clear()  # A cancel that comes this late has undone nothing.


def _count(survey: Survey, photos: list[Path], task: Task) -> bool:
    """False if it was cancelled: half a flight must not go into the history as the day's result."""
    for _ in survey.add(photos):
        task.done += 1
        if task.stop.is_set():
            return False
    if not survey.readings:
        first = next(iter(survey.unreadable.values()))
        raise LeafscopeError(f"no photo could be read. {first.path.name}: {first.reason}")
    return True


def _watch(survey: Survey, folder: Path, task: Task) -> None:
    for news in Watcher(survey, task.stop):
        task.done = len(survey.readings)
        if isinstance(news, FolderState):
            task.cause = verbatim(f"Waiting for the folder: {news.error}") if news.error else None
        elif isinstance(news, SurveyResult):
            try:
                write_outputs(folder, survey, news)
                task.cause = None
            except PermissionError as error:
                # Windows locks a file that a spreadsheet has open.
                task.cause = verbatim(f"The report will be brought up to date later: {error}")
