"""A drone's flight over plots in which every shoot is known.

Places are in metres east and north of the field's origin, and the canopy's top is level.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
from pyproj import Geod
from scipy.spatial.transform import Rotation

from leafscope.core.arrays import Floats
from leafscope.simulate.canopy import shoot_sizes

SHOOT_METRES = 0.03
FULL_FRAME = (5472, 3648)
SENSOR_MM = 13.2
FOCAL_MM = 10.26
"""The camera is a Mavic 2 Pro's."""

_PHOTO_INTERVAL = timedelta(seconds=3)
_PATCH_WAVES = 8
_EARTH = Geod(ellps="WGS84")


@dataclass(frozen=True)
class Patch:
    """A rectangular plot."""

    name: str
    west: float
    south: float
    east: float
    north: float
    density: float
    """The shoots per square metre to aim for; `Field.true_density` is what grew."""

    @property
    def area(self) -> float:
        return (self.east - self.west) * (self.north - self.south)


@dataclass(frozen=True, eq=False)
class Field:
    plots: tuple[Patch, ...]
    shoots: Floats
    """From west to east."""
    sizes: Floats
    origin: tuple[float, float]
    """Latitude and longitude."""

    def true_density(self, plot: Patch) -> float:
        inside = (self.shoots >= (plot.west, plot.south)) & (self.shoots < (plot.east, plot.north))
        return int(inside.all(axis=1).sum()) / plot.area

    def position(self, east: float, north: float) -> tuple[float, float]:
        """Latitude and longitude."""
        bearing, distance = np.degrees(np.arctan2(east, north)), np.hypot(east, north)
        longitude, latitude, _ = _EARTH.fwd(*self.origin[::-1], float(bearing), float(distance))
        return latitude, longitude


@dataclass(frozen=True)
class Shot:
    """Where the camera was for one photo."""

    east: float
    north: float
    taken: datetime
    height: float = 1.5
    pitch: float = 90
    """Degrees below the horizon, and enough to keep the horizon out of view."""
    yaw: float = 0
    size: tuple[int, int] = FULL_FRAME

    def projection(self) -> Floats:
        """The homography from the canopy to pixels."""
        width, height = self.size
        focal = FOCAL_MM / SENSOR_MM * width
        lens = np.array([[focal, 0, width / 2], [0, focal, height / 2], [0, 0, 1]])
        turn = Rotation.from_euler("zx", (self.yaw, 90 + self.pitch), degrees=True).as_matrix()
        shift = np.array([[1, 0, -self.east], [0, 1, -self.north], [0, 0, -self.height]])
        projection: Floats = lens @ turn @ shift
        return projection


def grow_field(
    plots: Sequence[Patch],
    seed: int = 0,
    patchiness: float = 0.15,
    origin: tuple[float, float] = (30.1872, 120.0917),
) -> Field:
    """`patchiness` is how far density wanders, as a share, in patches of 3 to 30 m."""
    rng = np.random.default_rng(seed)
    grown = []
    for plot in plots:
        most = 1 + 3 * patchiness
        count = rng.poisson(plot.density * plot.area * most)
        places = rng.uniform((plot.west, plot.south), (plot.east, plot.north), (count, 2))
        bearings, phases = rng.uniform(0, 2 * np.pi, (2, _PATCH_WAVES))
        lengths = 3 * 10 ** rng.uniform(0, 1, _PATCH_WAVES)
        waves = np.stack([np.sin(bearings), np.cos(bearings)]) * 2 * np.pi / lengths
        swell = np.sin(places @ waves + phases).sum(axis=1) * np.sqrt(2 / _PATCH_WAVES)
        grown.append(places[rng.uniform(0, most, count) < 1 + patchiness * swell])
    shoots = np.concatenate(grown)
    shoots = np.asfortranarray(shoots[shoots[:, 0].argsort()])
    return Field(tuple(plots), shoots, SHOOT_METRES * shoot_sizes(rng, len(shoots)), origin)


def fly(
    plots: Sequence[Patch],
    rows: int,
    per_row: int,
    *,
    height: float = 1.5,
    pitch: float = 90,
    size: tuple[int, int] = FULL_FRAME,
    start: datetime = datetime(2026, 4, 6, 9),
) -> list[Shot]:
    """A Z over each plot, in rows that run east and west, with the views spread evenly."""
    shots: list[Shot] = []
    ahead = height / np.tan(np.radians(pitch))
    for plot in plots:
        for row in range(rows):
            way = -1 if row % 2 else 1
            north = plot.south + (row + 0.5) / rows * (plot.north - plot.south)
            for place in range(per_row)[::way]:
                east = plot.west + (place + 0.5) / per_row * (plot.east - plot.west) - way * ahead
                taken = start + len(shots) * _PHOTO_INTERVAL
                shots.append(Shot(east, north, taken, height, pitch, 90 * way, size))
    return shots


def shoots_seen(field: Field, shot: Shot, margin: float = 0) -> tuple[Floats, Floats]:
    """Centre and size in pixels of each shoot whose middle is within `margin` of the picture."""
    projection, (width, height) = shot.projection(), shot.size
    corners = np.array(
        [(x, y, 1) for x in (-margin, width + margin) for y in (-margin, height + margin)]
    )
    east, _, weight = np.linalg.solve(projection, corners.T)
    near = slice(*np.searchsorted(field.shoots[:, 0], (min(east / weight), max(east / weight))))
    seen = field.shoots[near] @ projection[:, :2].T + projection[:, 2]
    depths = seen[:, 2]
    centres = seen[:, :2] / depths[:, None]
    inside = (centres >= -margin) & (centres < np.add(shot.size, margin))
    kept = inside.all(axis=1)
    focal = FOCAL_MM / SENSOR_MM * width
    return centres[kept], field.sizes[near][kept] * focal / depths[kept]
