"""A survey in progress: photos go in, each is counted once, and a result can be had any time."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from datetime import datetime
from importlib.metadata import version
from pathlib import Path

import shapely

from leafscope.core.errors import LeafscopeError, UnreadableImageError
from leafscope.core.images import find_images, read_image
from leafscope.core.photo_metadata import read_metadata
from leafscope.records import surveys as records
from leafscope.survey.checks.calibration import Calibration, read_calibration
from leafscope.survey.estimate import error_on_new_site
from leafscope.survey.ground.boundaries import Plot, read_plots
from leafscope.survey.readings import Reading, ShootDetector, model_digest, view_of
from leafscope.survey.results import PlotResult, SurveyResult, summarise
from leafscope.survey.settings import Rules, Scale
from leafscope.survey.whole_files import Stamp, digest_if_whole, stamp_of


@dataclass(frozen=True)
class Setup:
    scale: Scale = field(default_factory=Scale)
    rules: Rules = field(default_factory=Rules)
    plots: Sequence[Plot] = ()
    calibration: Calibration | None = None
    date: datetime | None = None
    """Of the flight, for photos that carry none."""

    @classmethod
    def read(
        cls,
        scale: Scale,
        rules: Rules,
        plots: Path | None = None,
        calibration: Path | None = None,
        date: datetime | None = None,
    ) -> "Setup":
        boundaries = read_plots(plots) if plots else ()
        corrected = read_calibration(calibration) if calibration else None
        return cls(scale, rules, boundaries, corrected, date)


@dataclass(frozen=True)
class Source:
    folder: Path
    chosen: tuple[Path, ...] = ()
    """The files and folders that were named, where that is not simply `folder`."""

    @classmethod
    def of(cls, paths: Sequence[Path]) -> "Source":
        if len(paths) == 1 and paths[0].is_dir():
            return cls(paths[0])
        return cls(Path(os.path.commonpath([p.absolute().parent for p in paths])), tuple(paths))

    def photos(self) -> list[Path]:
        if found := find_images(self.chosen or [self.folder]):
            return found
        raise LeafscopeError(f"no photos in {', '.join(map(str, self.chosen or [self.folder]))}")

    def name_of(self, path: Path) -> str:
        return path.absolute().relative_to(self.folder.absolute()).as_posix()


class Survey:
    """Boxes go into the store photo by photo, so a survey that is started again loses no work."""

    def __init__(
        self, store: sqlite3.Connection, source: Source, detector: ShootDetector, setup: Setup
    ) -> None:
        self.store, self.source, self.detector, self.setup = store, source, detector, setup
        self.readings: dict[Path, Reading] = {}
        self.unreadable: dict[Path, UnreadableImageError] = {}
        self.newly_counted = 0
        self.count_error = error_on_new_site(detector.card)
        if setup.calibration:
            setup.calibration.require_fit(detector, setup.scale)
            self.count_error = setup.calibration.count_error(self.count_error.margin)

        digest = model_digest(detector)
        chosen = json.dumps(sorted(map(source.name_of, source.chosen)))
        settings = asdict(setup.scale) | {
            "leafscope": version("leafscope"),
            "model": digest,
            "confidence": detector.confidence,
            "chosen": hashlib.sha256(chosen.encode()).hexdigest() if source.chosen else None,
        }
        self.id = records.open_survey(
            store,
            source.folder.resolve(),
            json.dumps(settings, sort_keys=True),
            model=str(detector.path),
            model_digest=digest,
            simulated=detector.card.simulated,
        )

    def add(self, paths: Iterable[Path]) -> Iterator[Reading | UnreadableImageError]:
        """Take in photos, yielding after each. To stop, leave the loop."""
        for path in paths:
            try:
                self.readings[path] = self._read(path)
            except UnreadableImageError as error:
                self.readings.pop(path, None)
                # A new error, because the old one's traceback holds the whole file.
                self.unreadable[path] = UnreadableImageError(path, error.reason)
                yield self.unreadable[path]
            else:
                self.unreadable.pop(path, None)
                yield self.readings[path]

    def is_same_flight(self) -> bool:
        """False once the folder has been cleared of the photo that was counted last."""
        last = records.last_photo(self.store, self.id)
        try:
            return last is None or digest_if_whole(self.source.folder / last[0]) == last[1]
        except UnreadableImageError:
            return False

    def result(self) -> SurveyResult:
        return self._summarise(self.readings.values())

    def record(self, result: SurveyResult) -> None:
        """Keep the plots' results for `history`, with those of earlier flights in the folder."""
        measured = [plot for plot in result.plots if plot.photos]
        if result.earlier:
            self.record(self._summarise(result.earlier))
        records.save_plots(self.store, self.id, map(self._plot_record, measured))

    def _summarise(self, readings: Iterable[Reading]) -> SurveyResult:
        setup = self.setup
        return summarise(readings, setup.plots, setup.scale, setup.rules, self.count_error)

    def _read(self, path: Path) -> Reading:
        name, stamp = self.source.name_of(path), stamp_of(path)
        known = records.known_digest(self.store, self.id, name, *stamp)
        digest = known or digest_if_whole(path)
        metadata = read_metadata(path)
        view = view_of(metadata, self.setup.scale, self.detector.card.object_size)
        found = records.known_boxes(self.store, self.id, digest, self.detector.card.names)
        if found is None:
            pixels = read_image(path)
            if stamp_of(path) != stamp and digest_if_whole(path) != digest:
                raise UnreadableImageError(path, "it changed while it was read")
            found = self.detector(pixels, scale=view.resampling)
            self.newly_counted += 1
        reading = Reading(path, name, digest, metadata, view, found)
        if not known:
            records.save_photo(self.store, self.id, _photo_record(reading, stamp), found)
        return reading

    def _plot_record(self, plot: PlotResult) -> records.PlotRecord:
        flown = plot.flown or self.setup.date
        return records.PlotRecord(
            name=plot.name,
            flown=flown.isoformat() if flown else None,
            outline=shapely.to_geojson(plot.outline),
            photos=plot.photos,
            area_m2=plot.area,
            threshold=self.setup.rules.threshold,
            calibration=self.count_error.factor if self.count_error.calibrated else None,
            **asdict(plot.estimate),
        )


def _photo_record(reading: Reading, stamp: Stamp) -> records.PhotoRecord:
    taken, footprint = reading.metadata.taken, reading.view.footprint
    latitude, longitude = reading.metadata.position or (None, None)
    return records.PhotoRecord(
        name=reading.name,
        size=stamp.size,
        modified_ns=stamp.modified_ns,
        digest=reading.digest,
        taken=taken.isoformat() if taken else None,
        latitude=latitude,
        longitude=longitude,
        area_m2=footprint.area if footprint else None,
        problem=reading.view.problem,
    )
