"""Reading plot boundaries from GeoJSON, KML or KMZ."""

import json
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError

import numpy as np
import shapely
from defusedxml import ElementTree
from pyproj import Transformer
from pyproj.exceptions import ProjError
from shapely.errors import ShapelyError

from leafscope.core.errors import LeafscopeError

MAX_BYTES = 20 * 1024**2
_MOST_KML_LEVELS = 64
_NAME_KEYS = (
    "name",
    "plot",
    "plot_name",
    "block",
    "field",
    "label",
    "title",
    "名称",
    "plot_id",
    "id",
)

_Shapes = Iterator[tuple[str, list[shapely.Polygon]]]


@dataclass(frozen=True)
class Plot:
    name: str
    outline: shapely.Geometry
    """One polygon or several, in degrees of longitude and latitude."""


def read_plots(path: Path) -> list[Plot]:
    """Every area in the file. Pins and open lines are passed over."""
    try:
        content = _content(path)
        is_kml = path.suffix.lower() in (".kml", ".kmz")
        shapes = [shape for shape in (_kml if is_kml else _geojson)(content) if shape[1]]
    except RecursionError as error:
        raise LeafscopeError(f"{path}: nested too deeply to be plot boundaries") from error
    except (zipfile.BadZipFile, zlib.error) as error:
        raise LeafscopeError(f"{path}: not a whole KMZ file: {error}") from error
    except (UnicodeDecodeError, json.JSONDecodeError, ParseError) as error:
        raise LeafscopeError(f"{path}: not GeoJSON or KML in UTF-8: {error}") from error
    except (ValueError, TypeError, LookupError, AttributeError, ProjError, ShapelyError) as error:
        raise LeafscopeError(f"{path}: its boundaries are malformed: {error}") from error
    if not shapes:
        raise LeafscopeError(f"{path} holds no polygon. Draw each plot as a polygon")

    names = [_plain(name) or f"Plot {place}" for place, (name, _) in enumerate(shapes, 1)]
    repeated = {name for name, uses in Counter(names).items() if uses > 1}
    numbers: Counter[str] = Counter()
    plots = []
    for name, (_, polygons) in zip(names, shapes, strict=True):
        numbers[name] += 1
        unique = f"{name} ({numbers[name]})" if name in repeated else name
        plots.append(Plot(unique, _joined(polygons, f"{path}: plot {unique!r}")))
    return plots


def _plain(name: str) -> str:
    """One line, without the control characters that a terminal would obey."""
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", name).split())


def _content(path: Path) -> bytes:
    if not path.is_file():
        raise LeafscopeError(f"{path}: no such file")
    if path.suffix.lower() == ".kmz":
        with zipfile.ZipFile(path) as archive:
            inner = next((n for n in archive.namelist() if n.lower().endswith(".kml")), "doc.kml")
            with archive.open(inner) as file:
                content = file.read(MAX_BYTES + 1)
    else:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise LeafscopeError(f"{path} is larger than the limit of {MAX_BYTES // 1024**2} MiB")
    return content


def _joined(polygons: list[shapely.Polygon], which: str) -> shapely.Geometry:
    if not (np.abs(shapely.get_coordinates(polygons)) <= (180, 90)).all():
        raise LeafscopeError(
            f"{which} is not in degrees with longitude first. Export it as WGS 84 (EPSG:4326)"
        )
    for polygon in polygons:
        if not polygon.is_valid or not polygon.area:
            reason = shapely.is_valid_reason(polygon)
            raise LeafscopeError(f"{which} crosses itself or has no area ({reason}). Redraw it")
    return shapely.union_all(polygons)


def _polygon(rings: list[Any]) -> shapely.Polygon:
    outer, *holes = ([(float(x), float(y)) for x, y, *_ in ring] for ring in rings)
    return shapely.Polygon(outer, holes)


def _closed(lines: list[Any]) -> list[shapely.Polygon]:
    """A boundary that was walked or drawn as a line is an area if it ends where it began."""
    return [_polygon([line]) for line in lines if len(line) > 3 and line[0][:2] == line[-1][:2]]


def _geojson(content: bytes) -> _Shapes:
    document = json.loads(content)
    if not isinstance(document, dict) or "type" not in document:
        raise ValueError('GeoJSON is an object with a "type"')
    # QGIS keeps a layer's own coordinate system unless told otherwise, and names it here.
    system = (document.get("crs") or {}).get("properties", {}).get("name", "OGC:CRS84")
    to_degrees = Transformer.from_crs(system, "OGC:CRS84", always_xy=True)
    for feature in document["features"] if document["type"] == "FeatureCollection" else [document]:
        properties = {"id": feature.get("id")} | {
            key.strip().lower(): value for key, value in (feature.get("properties") or {}).items()
        }
        names = (properties.get(key) for key in _NAME_KEYS)
        name = next((str(name) for name in names if name not in (None, "")), "")
        polygons = [
            shapely.transform(polygon, lambda xy: np.column_stack(to_degrees.transform(*xy.T)))
            for polygon in _geojson_polygons(feature.get("geometry", feature) or {})
        ]
        yield name, polygons


def _geojson_polygons(geometry: dict[str, Any]) -> list[shapely.Polygon]:
    match geometry.get("type"):
        case "Polygon":
            return [_polygon(geometry["coordinates"])]
        case "MultiPolygon":
            return [_polygon(rings) for rings in geometry["coordinates"]]
        case "LineString":
            return _closed([geometry["coordinates"]])
        case "MultiLineString":
            return _closed(geometry["coordinates"])
        case "GeometryCollection":
            return [found for part in geometry["geometries"] for found in _geojson_polygons(part)]
        case "Point" | "MultiPoint" | None:
            return []
        case other:
            raise ValueError(f"{other!r} is not a GeoJSON geometry")


def _kml(content: bytes) -> _Shapes:
    root = ElementTree.fromstring(content)
    level = [root]
    for _ in range(_MOST_KML_LEVELS):
        level = [child for element in level for child in element]
    if level:
        raise RecursionError
    for placemark in root.iterfind(".//{*}Placemark"):
        polygons = [
            _polygon(
                _kml_lines(polygon, "{*}outerBoundaryIs/")
                + _kml_lines(polygon, "{*}innerBoundaryIs/")
            )
            for polygon in placemark.iterfind(".//{*}Polygon")
        ]
        # QGIS writes a layer's columns as SimpleData, and Google My Maps as Data.
        columns = {
            column.get("name", "").lower(): "".join(column.itertext())
            for column in placemark.iterfind("{*}ExtendedData//*[@name]")
        }
        names = (placemark.findtext("{*}name"), *map(columns.get, _NAME_KEYS))
        yield next(filter(None, names), ""), polygons or _closed(_kml_lines(placemark, "./"))


def _kml_lines(element: Element, below: str) -> list[Any]:
    texts = (found.text or "" for found in element.iterfind(below + "/{*}coordinates"))
    return [
        [point.split(",") for point in re.sub(r" ?, ?", ",", " ".join(text.split())).split()]
        for text in texts
    ]
