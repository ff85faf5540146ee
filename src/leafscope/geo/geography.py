"""Between degrees (longitude first) and metres east and north of an origin (latitude first).

The mapping is linear. Within a kilometre of the origin, lengths are right to 0.03%.
"""

import numpy as np
from pyproj import Geod

from leafscope.core.arrays import Floats

_EARTH = Geod(ellps="WGS84")


def to_degrees(metres: Floats, origin: tuple[float, float]) -> Floats:
    degrees: Floats = metres * _degrees_per_metre(origin[0]) + origin[::-1]
    return degrees


def to_metres(degrees: Floats, origin: tuple[float, float]) -> Floats:
    metres: Floats = (degrees - origin[::-1]) / _degrees_per_metre(origin[0])
    return metres


def metres_between(one: Floats, other: Floats) -> float:
    """Between two points in degrees, however far apart."""
    return float(_EARTH.inv(one[0], one[1], other[0], other[1])[2])


def _degrees_per_metre(latitude: float) -> Floats:
    east, north = _EARTH.fwd(0, latitude, 90, 1), _EARTH.fwd(0, latitude, 0, 1)
    return np.array([east[0], north[1] - latitude])
