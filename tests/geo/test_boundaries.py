import json
import zipfile

import pytest
import shapely
from pyproj import Transformer

from leafscope.core.errors import LeafscopeError
from leafscope.geo.boundaries import MAX_BYTES, read_plots

RING = [[120.0, 30.0], [120.002, 30.0], [120.002, 30.001], [120.0, 30.001], [120.0, 30.0]]
HOLE = [[120.001, 30.0002], [120.0015, 30.0002], [120.001, 30.0008], [120.001, 30.0002]]
POLYGON = {"type": "Polygon", "coordinates": [RING]}
IN_UTM = [Transformer.from_crs(4326, 32651, always_xy=True).transform(*point) for point in RING]


def collection(*geometries, properties=None, **members):
    features = [
        {"type": "Feature", "properties": properties, "geometry": geometry}
        for geometry in geometries
    ]
    return json.dumps({"type": "FeatureCollection", "features": features} | members)


def ring(points=RING, comma=",", gap=" "):
    text = gap.join(f"{x}{comma}{y}{comma}0" for x, y in points)
    return f"<LinearRing><coordinates>\n\t{text}\n</coordinates></LinearRing>"


def polygon(outer, inner=""):
    return f"<Polygon><outerBoundaryIs>{outer}</outerBoundaryIs>{inner}</Polygon>"


def kml(body, name="<name>东坡</name>", space=' xmlns="http://www.opengis.net/kml/2.2"'):
    pin = "<Placemark><name>Gate</name><Point><coordinates>120,30</coordinates></Point></Placemark>"
    return (
        f'<?xml version="1.0" encoding="UTF-8"?><kml{space}><Document><Folder><name>Estate</name>'
        f"{pin}<Placemark>{name}{body}</Placemark></Folder></Document></kml>"
    )


@pytest.fixture
def read(tmp_path):
    def of(text, suffix=None):
        path = tmp_path / f"plots{suffix or ('.KML' if text.startswith('<') else '.geojson')}"
        path.write_bytes(text.encode())
        return read_plots(path)

    return of


NAMED = {"name": "东坡"}
COLUMN = """<ExtendedData><SchemaData>
<SimpleData name="Plot">东坡</SimpleData></SchemaData></ExtendedData>"""


@pytest.mark.parametrize(
    "text",
    [
        collection(POLYGON, properties=NAMED),
        "\ufeff" + collection(POLYGON, properties={"fid": 4, "NAME": " 东坡\0"}),
        collection(None, {"type": "Point", "coordinates": RING[0]}, POLYGON, properties=NAMED),
        collection({"type": "MultiPolygon", "coordinates": [[RING[::-1]]]}, properties=NAMED),
        collection(
            {"type": "Polygon", "coordinates": [[[*p, 9] for p in RING[:-1]]]}, properties=NAMED
        ),
        collection({"type": "LineString", "coordinates": RING}, properties=NAMED),
        collection(
            {"type": "Polygon", "coordinates": [IN_UTM]},
            properties=NAMED,
            crs={"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::32651"}},
        ),
        collection(POLYGON, properties=NAMED, crs={"properties": {"name": "EPSG:4326"}}),
        json.dumps({"type": "Feature", "properties": NAMED, "geometry": POLYGON}),
        kml(polygon(ring())),
        kml(polygon(ring(comma=", ", gap="\r\n")), space=""),
        kml(f"<MultiGeometry>{polygon(ring())}</MultiGeometry>", name=COLUMN),
        kml(ring().replace("LinearRing", "LineString"), name="<name><![CDATA[东坡]]></name>"),
    ],
    ids=lambda text: text[:1],
)
def test_one_plot_as_different_programs_save_it(read, text):
    (plot,) = read(text)
    assert plot.name == "东坡"
    assert plot.outline.hausdorff_distance(shapely.Polygon(RING)) < 1e-9


def test_holes_and_kmz(tmp_path):
    with zipfile.ZipFile(tmp_path / "plots.kmz", "w") as archive:
        hole = f"<innerBoundaryIs>{ring(HOLE)}</innerBoundaryIs>"
        archive.writestr("doc.kml", kml(polygon(ring(), hole)))
    assert read_plots(tmp_path / "plots.kmz")[0].outline.equals(shapely.Polygon(RING, [HOLE]))


def test_every_plot_gets_a_name_of_its_own(read):
    assert [plot.name for plot in read(collection(POLYGON, POLYGON))] == ["Plot 1", "Plot 2"]
    twins = read(collection(POLYGON, POLYGON, properties={"id": 0}))
    assert [plot.name for plot in twins] == ["0 (1)", "0 (2)"]
    assert read(json.dumps(POLYGON))[0].name == "Plot 1"


def shaped(points):
    return collection({"type": "Polygon", "coordinates": [points]})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not GeoJSON"),
        ("<kml>", "not GeoJSON or KML"),
        ("[1]", "malformed"),
        (collection(), "no polygon"),
        (shaped([point[::-1] for point in RING]), "longitude first"),
        (shaped(IN_UTM), "WGS 84"),
        (shaped([RING[0], RING[2], RING[1], RING[3]]), "crosses itself"),
        (shaped(RING[:2]), "malformed"),
        (shaped([["east", "north"]] * 4), "malformed"),
        (collection({"type": "polygon", "coordinates": [RING]}), "not a GeoJSON geometry"),
        (collection(POLYGON, crs={"properties": {"name": "mine"}}), "malformed"),
        (shaped([[float("nan"), 30], *RING]), "malformed"),
        ("[" * 200_000, "nested too deeply"),
        ("<Placemark>" * 999 + "</Placemark>" * 999, "nested too deeply"),
        (" " * (MAX_BYTES + 1), "limit of 20"),
        ('<!DOCTYPE kml [<!ENTITY a "a">]><kml>&a;</kml>', "malformed"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_boundaries_name_their_cause(read, text, cause):
    with pytest.raises(LeafscopeError, match=cause):
        read(text)
