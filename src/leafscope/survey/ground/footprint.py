"""The ground that a photo covers, for a level canopy and a pinhole camera."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from numpy.typing import ArrayLike

from leafscope.core.arrays import Floats
from leafscope.core.photo_metadata import PhotoMetadata
from leafscope.survey.ground.cameras import NoFootprintError, focal_pixels
from leafscope.survey.settings import Scale

_LEAST_HEIGHT = 0.1
_STRAIGHT_DOWN = 80
"""From this pitch on, tilt adds under 6% to the area."""
_FLATTEST_RAY = 15
"""Nearer the horizon than this many degrees, bushes hide one another."""
_FOOTPRINT_SHAPE_TOLERANCE = 0.15


@dataclass(frozen=True, eq=False)
class Footprint:
    width: int
    height: int
    """Of the photo, in pixels."""
    homography: Floats
    """From pixels to metres east and north of the camera."""
    camera_height: float | None = None

    def on_ground(self, pixels: ArrayLike) -> Floats:
        mapped = np.asarray(pixels, float) @ self.homography[:, :2].T + self.homography[:, 2]
        ground: Floats = mapped[..., :2] / mapped[..., 2:]
        return ground

    @property
    def pixel_corners(self) -> Floats:
        return np.array(
            [(0, 0), (self.width, 0), (self.width, self.height), (0, self.height)], float
        )

    @property
    def corners(self) -> Floats:
        return self.on_ground(self.pixel_corners)

    @cached_property
    def area(self) -> float:
        return float(shapely.Polygon(self.corners).area)

    @property
    def sides(self) -> tuple[float, float]:
        """Metres across and up the photo, through its middle."""
        edges = np.array([(0, 0.5), (1, 0.5), (0.5, 0), (0.5, 1)]) * (self.width, self.height)
        left, right, top, bottom = self.on_ground(edges)
        return math.dist(left, right), math.dist(top, bottom)

    def pixels_per_metre(self, pixel: ArrayLike) -> float:
        """The root of the pixels that a square metre there takes up."""
        depth = self.homography[2] @ np.append(pixel, 1)
        return math.sqrt(abs(depth**3 / np.linalg.det(self.homography)))


def footprint_of(photo: PhotoMetadata, scale: Scale) -> Footprint:
    """Raises NoFootprintError rather than guess."""
    pitch = photo.pitch if scale.pitch is None else scale.pitch
    if scale.footprint:
        return _as_stated(photo, scale.footprint, pitch)
    height = _height_above_canopy(photo, scale)
    focal = focal_pixels(photo, resized=scale.resized)
    if pitch is None:
        raise NoFootprintError(
            "its metadata does not say where the camera pointed: give --pitch (90 is straight down)"
        )
    if (photo.turned or photo.height > photo.width) and pitch < _STRAIGHT_DOWN:
        raise NoFootprintError("it is tilted and was turned afterwards, so its far side is unknown")
    to_ray = np.array([[1, 0, -photo.width / 2], [0, 1, -photo.height / 2], [0, 0, focal]]) / focal
    rays = _camera_axes(photo.yaw or 0, pitch, photo.roll or 0) @ to_ray
    footprint = Footprint(photo.width, photo.height, np.diag([height, height, -1]) @ rays, height)

    corner_rays = np.column_stack([footprint.pixel_corners, np.ones(4)]) @ rays.T
    dips = np.degrees(np.arcsin(-corner_rays[:, 2] / np.linalg.norm(corner_rays, axis=1)))
    if dips.min() < _FLATTEST_RAY:
        raise NoFootprintError(
            f"the camera pointed {pitch + 0:.0f}° below the horizon, too flat to measure ground. "
            "If that is wrong, give --pitch"
        )
    return footprint


def _height_above_canopy(photo: PhotoMetadata, scale: Scale) -> float:
    if scale.height is not None:
        return scale.height
    if scale.canopy_height is None:
        raise NoFootprintError(
            "the height above the canopy is unknown: give --height, --footprint or --canopy-height"
        )
    if photo.above_take_off is None:
        raise NoFootprintError("its metadata gives no height above take-off: give --height")
    if photo.above_take_off - scale.canopy_height < _LEAST_HEIGHT:
        raise NoFootprintError(
            f"at {photo.above_take_off:g} m above take-off it was not above a canopy of "
            f"{scale.canopy_height:g} m: check --canopy-height, or give --height"
        )
    return photo.above_take_off - scale.canopy_height


def _as_stated(photo: PhotoMetadata, sides: tuple[float, float], pitch: float | None) -> Footprint:
    if pitch is not None and pitch < _STRAIGHT_DOWN:
        raise NoFootprintError(
            f"--footprint is for straight-down photos, and this one has a pitch of "
            f"{pitch + 0:.0f}°: give --height"
        )
    across, up = sorted(sides, reverse=photo.width >= photo.height)
    if abs(math.log(across / up * photo.height / photo.width)) > _FOOTPRINT_SHAPE_TOLERANCE:
        raise NoFootprintError(
            f"at {photo.width}×{photo.height} it has not the shape of the --footprint, "
            f"{across:g} m × {up:g} m"
        )
    to_metres = np.array(
        [[across / photo.width, 0, -across / 2], [0, up / photo.height, -up / 2], [0, 0, 1]]
    )
    axes = _camera_axes(photo.yaw or 0, 90, photo.roll or 0)
    return Footprint(photo.width, photo.height, np.diag([1, 1, -1]) @ axes @ to_metres)


def _camera_axes(yaw: float, pitch: float, roll: float) -> Floats:
    """The picture's right, down and forward as columns, each in east, north and up."""
    yaw, pitch, roll = np.radians([yaw, pitch, roll])
    forward = np.array([np.sin(yaw) * np.cos(pitch), np.cos(yaw) * np.cos(pitch), -np.sin(pitch)])
    level = np.array([np.cos(yaw), -np.sin(yaw), 0])
    right = level * np.cos(roll) + np.cross(forward, level) * np.sin(roll)
    return np.column_stack([right, np.cross(forward, right), forward])
