"""A survey's output folder: the tables, and one HTML report."""

import json
import math
from dataclasses import replace
from functools import lru_cache
from itertools import zip_longest
from pathlib import Path

from leafscope.core.drawing import annotate
from leafscope.core.errors import UnreadableImageError
from leafscope.core.images import read_image
from leafscope.core.outputs import write_text
from leafscope.core.reports import jpeg_uri, png_uri, write_report
from leafscope.records import surveys as records
from leafscope.survey.folders import folder_without
from leafscope.survey.output.density_map import VERDICT_WORDS, density_map, interval_chart
from leafscope.survey.output.exports import as_json, photo_row, plot_row, write_tables
from leafscope.survey.readings import Reading
from leafscope.survey.results import PhotoResult, SurveyResult
from leafscope.survey.run import Survey

REPORT = "report.html"
RESULT = "survey.json"
_OUTPUTS = (REPORT, RESULT, "photos.csv", "plots.csv", "photos.geojson", "plots.geojson")
_MOST_PICTURES = 12
_PICTURE_SIDE = 1200


def claim_folder(survey: Survey, wanted: Path, *, watched: bool = False) -> Path:
    """`wanted`, or `wanted-2`… where it holds results. A restarted watcher gets its own back."""
    resumes = watched and survey.is_same_flight()
    own = records.watched_folder(survey.store, survey.id) if resumes else None
    if own and own.is_dir() and wanted.resolve() in (own, Path(str(own).rpartition("-")[0])):
        return own
    folder = folder_without(wanted, _OUTPUTS)
    records.set_folder(survey.store, survey.id, folder, watched=watched)
    return folder


def headline(result: SurveyResult) -> str:
    verdicts = [plot.estimate.verdict for plot in result.plots]
    if "ready" in verdicts:
        return f"Pick {result.plots[0].name} first."
    if not any(plot.order for plot in result.plots):
        return "There is no density, and so no verdict."
    return "No plot is known to be ready." if "unknown" in verdicts else "No plot is ready yet."


def write_outputs(folder: Path, survey: Survey, result: SurveyResult) -> None:
    write_tables(folder, result)
    whole = as_json(survey, result) | {"headline": headline(result)}
    write_text(folder / RESULT, json.dumps(whole) + "\n")
    threshold, error = survey.setup.rules.threshold, survey.count_error
    charts = density_map(result, threshold), interval_chart(result, threshold)
    map_uri, chart_uri = (png_uri(chart) if chart else None for chart in charts)
    rows = {photo: photo_row(photo) | {"name": photo.reading.name} for photo in result.photos}
    write_report(
        folder / REPORT,
        "leafscope.survey",
        "survey.html",
        headline=headline(result),
        plots=[plot_row(plot) for plot in result.plots],
        photos=list(rows.values()),
        pictures=[
            rows[photo] | {"uri": uri}
            for photo in _worth_showing(result)
            if (uri := _picture(photo.reading))
        ],
        unreadable=[
            (survey.source.name_of(path), problem.reason)
            for path, problem in sorted(survey.unreadable.items())
        ],
        notes=result.notes,
        words=VERDICT_WORDS,
        map_uri=map_uri,
        chart_uri=chart_uri,
        setup=survey.setup,
        error=error,
        times_off=math.exp(error.margin or 0),
        detector=survey.detector,
    )


def _worth_showing(result: SurveyResult) -> list[PhotoResult]:
    """Plot by plot: a typical photo, then the densest and the sparsest."""
    used = sorted((p for p in result.photos if p.used_area), key=lambda p: p.density or 0)
    by_plot = ([photo for photo in used if photo.plot == plot.name] for plot in result.plots)
    choices = [(own[len(own) // 2], own[-1], own[0]) for own in by_plot if own]
    in_turn = [photo for turn in zip_longest(*choices) for photo in turn]
    return list(dict.fromkeys(in_turn or result.photos))[:_MOST_PICTURES]


# A watcher writes its report again and again, with mostly the same pictures.
@lru_cache(maxsize=_MOST_PICTURES)
def _picture(reading: Reading) -> str | None:
    try:
        pixels = read_image(reading.path, at_least=_PICTURE_SIDE * 2 // 3)
    except UnreadableImageError:
        return None
    shrunk = pixels.shape[1] / reading.metadata.width
    found = replace(reading.found, boxes=reading.found.boxes * shrunk)
    return jpeg_uri(annotate(pixels, found, captions=[""] * len(found), longest=_PICTURE_SIDE))
