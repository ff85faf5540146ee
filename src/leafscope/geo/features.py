"""What every boundary format comes down to: areas with properties, one of which is a name."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import shapely
from pyproj import CRS, Transformer
from pyproj.exceptions import ProjError

from leafscope.core.errors import LeafscopeError
from leafscope.core.messages import Message

_NAME_KEYS = ("name", "plot", "plot_name", "block", "field", "label", "title", "名称")
_LIKE_A_NAME = re.compile(r"nam[ae]|naam|nom(e|bre|\b|_)|名|地块|地塊|이름|tên|назва|имя")
_ID_KEYS = ("plot_id", "id")
# How a map draws the area, and what GIS programs add to every layer.
_FURNITURE = re.compile(
    r"stroke|fill|marker|style|icon|colou?r|altitudemode|tessellate|extrude|visibility|shape_"
)
_NUMBER_OR_DATE = re.compile(r"[-+\d.,:/ TZ]*")


@dataclass(frozen=True)
class Feature:
    properties: Mapping[str, object]
    polygons: list[shapely.Polygon]

    def in_degrees(self, transformer: Transformer) -> "Feature":
        polygons = [
            shapely.transform(polygon, lambda xy: np.column_stack(transformer.transform(*xy.T)))
            for polygon in self.polygons
        ]
        return replace(self, polygons=polygons)


def to_wgs84(system: str) -> Transformer:
    """`system` is a coordinate system's name or its WKT."""
    try:
        return Transformer.from_crs(CRS.from_user_input(system), "OGC:CRS84", always_xy=True)
    except ProjError as error:
        raise LeafscopeError(Message("ground.unknown-projection")) from error


def polygon_of(rings: Sequence[Any]) -> shapely.Polygon:
    outer, *holes = ([(float(x), float(y)) for x, y, *_ in ring] for ring in rings)
    return shapely.Polygon(outer, holes)


def closed_lines(lines: Sequence[Any]) -> list[shapely.Polygon]:
    """A boundary that was walked or drawn as a line is an area if it ends where it began."""
    return [polygon_of([line]) for line in lines if len(line) > 3 and line[0][:2] == line[-1][:2]]


def names_of(features: Sequence[Feature]) -> list[str]:
    """A name for each, and no two the same."""
    rows = [
        {key.strip().lower(): _plain(value) for key, value in feature.properties.items()}
        for feature in features
    ]
    keys = [*_NAME_KEYS, *_text_column(rows), *_ID_KEYS]
    names = [
        next(filter(None, map(row.get, keys)), f"Plot {place}") for place, row in enumerate(rows, 1)
    ]
    uses, taken, unique = Counter(names), set(names), []
    numbers: Counter[str] = Counter()
    for name in names:
        numbered = name
        while uses[name] > 1 and numbered in taken:
            numbers[name] += 1
            numbered = f"{name} ({numbers[name]})"
        taken.add(numbered)
        unique.append(numbered)
    return unique


def _text_column(rows: Sequence[Mapping[str, str]]) -> list[str]:
    """The one property that can be meant as the name, whatever it is called; or none."""
    columns: dict[str, list[str]] = {}
    for row in rows:
        for key, value in row.items():
            if value and not _FURNITURE.match(key):
                columns.setdefault(key, []).append(value)
    texts = [key for key, values in columns.items() if not all(map(_is_number, values))]
    distinct = [key for key in texts if len(set(columns[key])) == len(columns[key])]
    has_ids = any(key in columns for key in _ID_KEYS)
    for candidates in (
        [key for key in distinct if _LIKE_A_NAME.search(key)][:1],
        [key for key in distinct if key != "id"],
        [] if has_ids else texts,
    ):
        if len(candidates) == 1:
            return candidates
    return []


def _is_number(text: str) -> bool:
    return bool(_NUMBER_OR_DATE.fullmatch(text))


def _plain(value: object) -> str:
    """One line, without the control characters that a terminal would obey."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return ""
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", " ", str(value)).split())
