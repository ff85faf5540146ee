"""Undoing the shifts of China's web maps: GCJ-02 (Amap, Tencent) and BD-09 (Baidu).

Points are rows of longitude and latitude. Neither shift is official: these are the formulas that
open-source converters share, which are right to a few metres.
"""

import numpy as np

from leafscope.core.arrays import Floats

_KRASOVSKY_RADIUS = 6378245.0
_KRASOVSKY_ECCENTRICITY_SQUARED = 0.00669342162296594323


def from_gcj02(shifted: Floats) -> Floats:
    points = shifted
    for _ in range(3):
        points = shifted - _gcj02_shift(points)
    return points


def from_bd09(shifted: Floats) -> Floats:
    x, y = (shifted - (0.0065, 0.006)).T
    wave = np.pi * 3000 / 180
    radius = np.hypot(x, y) - 0.00002 * np.sin(y * wave)
    angle = np.arctan2(y, x) - 0.000003 * np.cos(x * wave)
    return from_gcj02(np.column_stack([radius * np.cos(angle), radius * np.sin(angle)]))


def _gcj02_shift(points: Floats) -> Floats:
    x, y = (points - (105, 35)).T

    def waves(along: Floats, *sizes_and_periods: tuple[float, float]) -> Floats:
        terms = [size * np.sin(2 * np.pi * along / period) for size, period in sizes_and_periods]
        total: Floats = np.sum(terms, axis=0) * 2 / 3
        return total

    both = 0.1 * x * y + waves(x, (20, 1 / 3), (20, 1))
    east = 300 + x + 2 * y + 0.1 * x**2 + 0.1 * np.sqrt(abs(x)) + both
    east += waves(x, (20, 2), (40, 6), (150, 24), (300, 60))
    north = -100 + 2 * x + 3 * y + 0.2 * y**2 + 0.2 * np.sqrt(abs(x)) + both
    north += waves(y, (20, 2), (40, 6), (160, 24), (320, 60))

    latitude = np.radians(points[:, 1])
    squeeze = 1 - _KRASOVSKY_ECCENTRICITY_SQUARED * np.sin(latitude) ** 2
    parallel = _KRASOVSKY_RADIUS / np.sqrt(squeeze) * np.cos(latitude)
    meridian = _KRASOVSKY_RADIUS * (1 - _KRASOVSKY_ECCENTRICITY_SQUARED) / squeeze**1.5
    shift: Floats = np.degrees(np.column_stack([east / parallel, north / meridian]))
    return shift
