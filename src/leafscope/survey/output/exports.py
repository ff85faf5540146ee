"""A survey's result as JSON, CSV and GeoJSON."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import shapely

from leafscope.core.outputs import write_text
from leafscope.core.tables import write_csv
from leafscope.survey.ground.coverage import outline_of
from leafscope.survey.results import PhotoResult, PlotResult, SurveyResult
from leafscope.survey.run import Survey

PHOTO_COLUMNS = (
    *("image", "count", "area_m2", "density", "latitude", "longitude"),
    *("width_m", "height_m", "taken", "plot", "used_m2", "reason"),
)
PLOT_COLUMNS = (
    *("name", "density", "low", "high", "verdict"),
    *("order", "photos", "count", "area_m2", "flown", "advice"),
)


def photo_row(photo: PhotoResult) -> dict[str, Any]:
    metadata, footprint = photo.reading.metadata, photo.reading.view.footprint
    values = (
        str(photo.reading.path),
        len(photo.reading.found),
        _rounded(footprint.area if footprint else None, 4),
        _rounded(photo.density, 3),
        *(_rounded(degrees, 8) for degrees in metadata.position or (None, None)),
        *(_rounded(side, 3) for side in (footprint.sides if footprint else (None, None))),
        metadata.taken.isoformat() if metadata.taken else None,
        photo.plot,
        round(photo.used_area, 4),
        photo.reason,
    )
    return dict(zip(PHOTO_COLUMNS, values, strict=True))


def plot_row(plot: PlotResult) -> dict[str, Any]:
    estimate = plot.estimate
    values = (
        plot.name,
        *(_rounded(value, 3) for value in (estimate.density, estimate.low, estimate.high)),
        estimate.verdict,
        plot.order,
        plot.photos,
        plot.count,
        round(plot.area, 4),
        plot.flown.isoformat() if plot.flown else None,
        estimate.advice,
    )
    return dict(zip(PLOT_COLUMNS, values, strict=True))


def as_json(survey: Survey, result: SurveyResult) -> dict[str, Any]:
    error = survey.count_error
    return {
        "photos": [photo_row(photo) for photo in result.photos],
        "plots": [plot_row(plot) for plot in result.plots],
        "unreadable": [
            {"image": str(path), "reason": str(problem.reason)}
            for path, problem in sorted(survey.unreadable.items())
        ],
        "threshold": survey.setup.rules.threshold,
        "calibration": round(error.factor, 4) if error.calibrated else None,
        "simulated": survey.detector.card.simulated,
        "notes": result.notes,
    }


def write_tables(folder: Path, result: SurveyResult) -> None:
    photos = [photo_row(photo) for photo in result.photos]
    plots = [plot_row(plot) for plot in result.plots]
    write_csv(folder / "photos.csv", PHOTO_COLUMNS, (row.values() for row in photos))
    write_csv(folder / "plots.csv", PLOT_COLUMNS, (row.values() for row in plots))
    outlines = (outline_of(photo.reading) for photo in result.photos)
    write_geojson(folder / "photos.geojson", zip(outlines, photos, strict=True))
    write_geojson(
        folder / "plots.geojson", zip((p.outline for p in result.plots), plots, strict=True)
    )


def write_geojson(
    path: Path, features: Iterable[tuple[shapely.Geometry | None, dict[str, Any]]]
) -> None:
    collection = [
        {"type": "Feature", "geometry": _geometry(shape), "properties": properties}
        for shape, properties in features
    ]
    write_text(path, json.dumps({"type": "FeatureCollection", "features": collection}) + "\n")


def _geometry(shape: shapely.Geometry | None) -> Any:
    # RFC 7946 wants outer rings anticlockwise.
    return None if shape is None else shapely.geometry.mapping(shapely.orient_polygons(shape))


def _rounded(value: float | None, digits: int) -> float | None:
    return None if value is None else round(value, digits)
