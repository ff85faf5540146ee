"""A photo's focal length in pixels, if its metadata still describes it."""

import math
from dataclasses import dataclass

from leafscope.core.photo_metadata import PhotoMetadata

_DIAGONAL_OF_35MM_FILM = math.hypot(36, 24)
_SENSOR_SHAPES = (4 / 3, 3 / 2)
_SHAPE_TOLERANCE = 0.004


class NoFootprintError(Exception):
    """The ground that a photo covers cannot be known. The message says why."""


@dataclass(frozen=True)
class _Sensor:
    width: int
    height: int
    width_mm: float | None = None

    def frames(self) -> list[tuple[float, float]]:
        """The whole sensor, and the 16:9 and 4:3 pictures that the camera cuts from it."""
        narrow = min(self.width, self.height * 4 / 3)
        return [(self.width, self.height), (self.width, self.width * 9 / 16), (narrow, self.height)]


_ONE_INCH = _Sensor(5472, 3648, 13.2)
_TWELVE_MEGAPIXELS = _Sensor(4000, 3000)
_SENSORS = {
    "L1D-20c": _ONE_INCH,  # Mavic 2 Pro
    "FC6310": _ONE_INCH,  # Phantom 4 Pro
    "FC6310S": _ONE_INCH,
    "FC6310R": _ONE_INCH,
    "FC300S": _TWELVE_MEGAPIXELS,  # Phantom 3
    "FC300X": _TWELVE_MEGAPIXELS,
    "FC330": _TWELVE_MEGAPIXELS,  # Phantom 4
    "FC220": _TWELVE_MEGAPIXELS,  # Mavic Pro
}


def focal_pixels(photo: PhotoMetadata, *, resized: bool = False) -> float:
    """`resized` is the user's word that a photo of the camera's shape was not cropped."""
    long, short = max(photo.width, photo.height), min(photo.width, photo.height)
    size = f"{photo.width}×{photo.height}"
    if photo.marked_cropped:
        raise NoFootprintError("its metadata no longer fits it: it was cropped in an editor")
    if (photo.digital_zoom or 1) > 1.01:
        raise NoFootprintError("it was taken with digital zoom: give --footprint")
    recorded = sorted(photo.recorded_size or (long, short), reverse=True)
    if not _same_shape(long / short, recorded[0] / recorded[1]):
        raise NoFootprintError(
            f"its metadata no longer fits it: it was cropped from {recorded[0]}×{recorded[1]} "
            f"to {size}"
        )

    sensor = _SENSORS.get(photo.camera)
    if sensor is None:
        if not any(_same_shape(long / short, shape) for shape in _SENSOR_SHAPES):
            raise NoFootprintError(f"{size} is cut from a sensor of unknown size: give --footprint")
        sensor = _Sensor(long, short)
    frame = next((w for w, h in sensor.frames() if _same_shape(long / short, w / h)), None)
    if frame is None:
        raise NoFootprintError(
            f"its metadata no longer fits it: the {photo.camera} takes no {size} photo, "
            "so it was cropped"
        )
    # Nobody crops to an exact half or quarter of both sides; cameras and editors shrink that way.
    if not resized and (recorded[0] != long or frame % long):
        raise NoFootprintError(
            f"its metadata no longer fits it: it was resized or cropped to {size}. "
            "If it was only resized, add --resized"
        )
    return _focal_on_sensor(photo, sensor) * long / frame


def _focal_on_sensor(photo: PhotoMetadata, sensor: _Sensor) -> float:
    if sensor.width_mm and photo.focal_mm:
        return photo.focal_mm / sensor.width_mm * sensor.width
    if photo.focal_35mm:
        return photo.focal_35mm / _DIAGONAL_OF_35MM_FILM * math.hypot(sensor.width, sensor.height)
    raise NoFootprintError("its metadata gives no angle of view: give --footprint")


def _same_shape(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=_SHAPE_TOLERANCE)
