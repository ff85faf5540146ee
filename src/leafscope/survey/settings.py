"""What the user says about a flight, checked for sense."""

import math
from dataclasses import dataclass

from leafscope.core.errors import LeafscopeError

SHOOT_SIZE = 0.03
THRESHOLD = 50.0


def require_between(option: str, value: float | None, least: float, most: float, unit: str) -> None:
    if value is not None and not (math.isfinite(value) and least <= value <= most):
        raise LeafscopeError(f"{option} must be from {least:g} to {most:g} {unit}, not {value:g}")


@dataclass(frozen=True)
class Scale:
    """How to get from pixels to metres. Without one of the first three, there is no density."""

    height: float | None = None
    """Of the camera above the canopy."""
    footprint: tuple[float, float] | None = None
    """The sides of the ground that a straight-down photo covers."""
    canopy_height: float | None = None
    """Of the canopy's top above the take-off point."""
    pitch: float | None = None
    """Degrees below the horizon, in place of what the photos say."""
    shoot_size: float = SHOOT_SIZE
    """A typical shoot's box, as the root of its area."""
    resized: bool = False
    """Photos that are not the camera's size were resized, not cropped."""

    def __post_init__(self) -> None:
        if sum(way is not None for way in (self.height, self.footprint, self.canopy_height)) > 1:
            raise LeafscopeError("give only one of --height, --footprint and --canopy-height")
        require_between("--height", self.height, 0.1, 1000, "metres")
        require_between("--canopy-height", self.canopy_height, -500, 500, "metres")
        require_between("--pitch", self.pitch, 30, 90, "degrees below the horizon")
        require_between("--shoot-size", self.shoot_size, 0.002, 0.5, "metres")
        for side in self.footprint or ():
            require_between("each side of --footprint", side, 0.05, 2000, "metres")

    @property
    def is_known(self) -> bool:
        return (self.height, self.footprint, self.canopy_height) != (None, None, None)


@dataclass(frozen=True)
class Rules:
    """How counts become verdicts."""

    threshold: float = THRESHOLD
    """Shoots per square metre above which a plot is ready."""
    height_error: float = 0
    """How far the height may be off for the whole flight, in metres."""
    name: str = "All photos"
    """Of the one plot that the photos make where no boundaries are given."""

    def __post_init__(self) -> None:
        require_between("--threshold", self.threshold, 0.001, 1e6, "shoots per m²")
        require_between("--height-error", self.height_error, 0, 10, "metres")


@dataclass(frozen=True)
class FlightSettings:
    """How a planned route is to be flown. Lengths are in metres."""

    canopy_height: float
    """Above the ground, or above the elevation model's surface."""
    height: float = 1.5
    """Of the camera above the canopy."""
    direction: float | None = None
    """Of the rows, in degrees clockwise from north. By default, along the boundary's length."""
    spacing: float = 3
    photo_spacing: float = 3
    speed: float = 2
    pitch: float = 90
    transit_height: float = 10
    """Above the canopy, on the way to and from the plot."""
    battery_minutes: float = 20

    def __post_init__(self) -> None:
        require_between("--canopy-height", self.canopy_height, 0, 50, "metres")
        require_between("--height", self.height, 1, 100, "metres")
        require_between("--direction", self.direction, -360, 360, "degrees")
        require_between("--spacing", self.spacing, 0.7, 500, "metres")
        require_between("--photo-spacing", self.photo_spacing, 0.7, 500, "metres")
        require_between("--speed", self.speed, 0.1, 15, "metres a second")
        require_between("--pitch", self.pitch, 45, 90, "degrees below the horizon")
        require_between("--transit-height", self.transit_height, 1, 100, "metres")
        require_between("--battery-minutes", self.battery_minutes, 1, 300, "minutes")
