"""A survey's files: the tables, and an HTML report in each language."""

import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache
from itertools import zip_longest
from pathlib import Path

import numpy as np

from leafscope.core.detections import Detections
from leafscope.core.errors import LeafscopeError
from leafscope.core.images.drawing import annotate
from leafscope.core.images.reading import read_image
from leafscope.core.messages import Message
from leafscope.core.reports.html_files import jpeg_uri, write_report
from leafscope.records.surveys import SHOOT
from leafscope.survey.counting.shoot_model import counted
from leafscope.survey.counting.whole_files import read_whole
from leafscope.survey.output.exports import TABLES, WHOLE, write_table
from leafscope.survey.output.plot_map import lay_out
from leafscope.survey.result import PhotoResult, SurveyResult
from leafscope.survey.stored import boxes_of

REPORT = "report.html"
OUTPUTS = (REPORT, "report.zh.html", *TABLES, WHOLE)
_MOST_PICTURES, _AT_ONCE = 12, 2
_PICTURE_SIDE = 1200


def write_outputs(
    folder: Path, store: sqlite3.Connection, result: SurveyResult, may_read: Callable[[Path], bool]
) -> list[Path]:
    """Returns the files that another program holds open, which Windows lets nobody replace."""
    locked = []
    for name in (*TABLES, WHOLE, REPORT):
        try:
            write_output(folder / name, store, result, may_read)
        except PermissionError:
            locked.append(folder / name)
    return locked


def write_output(
    file: Path, store: sqlite3.Connection, result: SurveyResult, may_read: Callable[[Path], bool]
) -> None:
    """One of `OUTPUTS`, by the file's name. The reports come together."""
    if file.suffix != ".html":
        write_table(file, result)
        return

    def picture(photo: PhotoResult, faint: Detections) -> tuple[PhotoResult, str] | None:
        path, found = result.path_of(photo), counted(faint, result.model.confidence)
        with suppress(LeafscopeError, MemoryError):
            if may_read(path):
                return photo, _picture(path, photo.digest, photo.width, found.boxes.tobytes())
        return None

    shown = _worth_showing(result)
    boxes = [boxes_of(store, result.run_id, photo.name) for photo in shown]
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        pictures = list(filter(None, pool.map(picture, shown, boxes)))
    values = {"result": result, "map": lay_out(result), "pictures": pictures}
    write_report(file.with_name(REPORT), "leafscope.survey", "survey_report.html", **values)


def _worth_showing(result: SurveyResult) -> list[PhotoResult]:
    """Plot by plot: a typical photo, then the densest and the sparsest."""
    used = sorted((p for p in result.photos if p.used_m2), key=lambda p: p.density or 0)
    by_plot = ([photo for photo in used if photo.plot == plot.name] for plot in result.plots)
    choices = [(own[len(own) // 2], own[-1], own[0]) for own in by_plot if own]
    in_turn = [photo for turn in zip_longest(*choices) for photo in turn]
    return list({photo.name: photo for photo in in_turn or result.photos}.values())[:_MOST_PICTURES]


# A watch writes its report again and again, with mostly the same pictures.
@lru_cache(maxsize=_MOST_PICTURES)
def _picture(path: Path, digest: str, width: int, boxes: bytes) -> str:
    """It raises for a file that is away or replaced, so that no failure is cached."""
    file = read_whole(path)
    if file.digest != digest:
        raise LeafscopeError(Message("survey.photo-replaced", photo=path.name))
    # Version 1 kept no `width`.
    pixels = read_image(path, data=file.content, at_least=_PICTURE_SIDE * 2 // 3 if width else None)
    scale = pixels.shape[1] / width if width else 1
    corners = np.frombuffer(boxes, np.float32).reshape(-1, 4) * scale
    found = Detections.of(corners, np.ones(len(corners)), np.zeros(len(corners)), SHOOT)
    return jpeg_uri(annotate(pixels, found, captions=[""] * len(found), longest=_PICTURE_SIDE))
