"""A flight plan: the route cut into missions that the drone and its battery can take."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from leafscope.core.arrays import Floats
from leafscope.core.errors import LeafscopeError
from leafscope.geo.boundaries import Plot
from leafscope.geo.geography import to_degrees, to_metres
from leafscope.survey.plan.legs import LONGEST_LEG, Airspace, Waypoint
from leafscope.survey.plan.route import long_direction, photo_points
from leafscope.survey.plan.terrain import FlatGround, Terrain, read_elevation
from leafscope.survey.settings import FlightSettings

MAX_WAYPOINTS = 99
"""In one DJI waypoint mission, which is what Litchi uploads."""
SATELLITE_ERROR = 1.5
_ALTITUDES = (-200, 500)
_LONGEST_MISSION = 30_000
_STOP_SECONDS = 2
_CLIMB_SPEED = 2
_WIDEST_CELL_IN_HEIGHTS = 4
_WIDEST_ROUTE = 10_000


@dataclass(frozen=True)
class Mission:
    """It starts and ends straight above the take-off point."""

    waypoints: list[Waypoint]
    seconds: float
    metres: float


@dataclass(frozen=True)
class FlightPlan:
    missions: list[Mission]
    origin: tuple[float, float]
    take_off: tuple[float, float]
    take_off_height: float
    direction: float
    settings: FlightSettings
    least_clearance: float
    least_clearance_adrift: float
    """Above the canopy, were the drone `SATELLITE_ERROR` to one side."""

    @property
    def batteries(self) -> int:
        batteries, left = 0, 0.0
        for mission in self.missions:
            if mission.seconds > left:
                batteries, left = batteries + 1, self.settings.battery_minutes * 60
            left -= mission.seconds
        return batteries

    def as_json(self) -> dict[str, Any]:
        waypoints = [waypoint for mission in self.missions for waypoint in mission.waypoints]
        return {
            "photos": sum(waypoint.photo for waypoint in waypoints),
            "waypoints": len(waypoints),
            "missions": len(self.missions),
            "metres": round(sum(mission.metres for mission in self.missions)),
            "minutes": round(sum(mission.seconds for mission in self.missions) / 60, 1),
            "batteries": self.batteries,
            "direction": self.direction,
            "take_off": [round(degrees, 8) for degrees in self.take_off],
            "least_clearance_m": round(self.least_clearance, 2),
            "least_clearance_adrift_m": round(self.least_clearance_adrift, 2),
        }


def plan_flight(
    plots: Sequence[Plot],
    settings: FlightSettings,
    elevation: Path | None,
    take_off: tuple[float, float] | None,
) -> FlightPlan:
    """With no `elevation` the ground is flat, and take-off defaults to the nearest boundary."""
    outline = shapely.union_all([plot.outline for plot in plots])
    origin = outline.centroid.y, outline.centroid.x
    boundary = shapely.transform(outline, lambda degrees: to_metres(degrees, origin))
    if math.dist(boundary.bounds[:2], boundary.bounds[2:]) > _WIDEST_ROUTE:
        raise LeafscopeError("the boundary is wider than the limit of 10 km: choose one --plot")
    direction = long_direction(boundary) if settings.direction is None else settings.direction % 360
    points = photo_points(boundary, direction, settings)
    if take_off is None:
        if elevation:
            raise LeafscopeError(
                "a drone measures altitude from where it took off: give --take-off"
            )
        first = shapely.Point(to_degrees(points[0], origin))
        take_off = shapely.shortest_line(outline.boundary, first).coords[0][::-1]
    home = to_metres(np.array(take_off[::-1]), origin)
    if not math.dist(home, points[0]) <= LONGEST_LEG:
        raise LeafscopeError("--take-off is over 2 km from the route. Is its latitude first?")

    terrain = _terrain(elevation, origin, np.vstack([points, home]), settings)
    take_off_height = float(terrain.heights(home[None])[0])
    if math.isnan(take_off_height):
        raise LeafscopeError(f"{elevation} has no height at the take-off point")
    known_clear = boundary.buffer(0.05)
    shapely.prepare(known_clear)
    air = Airspace(terrain, take_off_height, origin, known_clear, settings)
    stops = np.column_stack([points, air.canopy(points) + settings.height]).tolist()
    missions = _cut([Waypoint(x, y, z, photo=True) for x, y, z in stops], home, air)

    altitudes = [waypoint.altitude for mission in missions for waypoint in mission.waypoints]
    if min(altitudes) < _ALTITUDES[0] or max(altitudes) > _ALTITUDES[1]:
        raise LeafscopeError(
            "the route goes more than 200 m below or 500 m above take-off: take off nearer to it"
        )
    clearances = np.min([_least_clearances(mission, air) for mission in missions], axis=0)
    return FlightPlan(
        missions, origin, take_off, take_off_height, direction, settings, *clearances.tolist()
    )


def _terrain(
    elevation: Path | None, origin: tuple[float, float], places: Floats, settings: FlightSettings
) -> Terrain:
    if elevation is None:
        return FlatGround()
    model = read_elevation(elevation, origin, places)
    if model.cell > _WIDEST_CELL_IN_HEIGHTS * settings.height:
        raise LeafscopeError(
            f"{elevation} has cells of {model.cell:.0f} m, which hide banks that a drone "
            f"{settings.height:g} m above the canopy would hit. It needs cells of "
            f"{_WIDEST_CELL_IN_HEIGHTS * settings.height:g} m or less"
        )
    return model


def _cut(stops: Sequence[Waypoint], home: Floats, air: Airspace) -> list[Mission]:
    missions: list[Mission] = []
    outward: list[Waypoint] = []
    for stop in stops:
        approach = air.from_take_off(home, stop)
        if outward:
            outward = [*outward, *air.between(outward[-1], stop), stop]
            longer = _mission([*outward, *approach[::-1]], air.settings)
            if _fits(longer, air.settings):
                missions[-1] = longer
                continue
        outward = [*approach, stop]
        missions.append(_mission([*outward, *approach[::-1]], air.settings))
        if not _fits(missions[-1], air.settings):
            raise LeafscopeError(
                "one battery does not reach the route and return: take off nearer, or raise --speed"
            )
    return missions


def _mission(waypoints: list[Waypoint], settings: FlightSettings) -> Mission:
    path = np.array(waypoints, float)[:, :3]
    ground = path[0] * (1, 1, 0)
    legs = np.diff([ground, *path, ground], axis=0)
    lengths = np.linalg.norm(legs, axis=1)
    flying = np.maximum(lengths / settings.speed, np.abs(legs[:, 2]) / _CLIMB_SPEED).sum()
    return Mission(waypoints, float(flying + _STOP_SECONDS * len(path)), float(lengths.sum()))


def _fits(mission: Mission, settings: FlightSettings) -> bool:
    return (
        len(mission.waypoints) <= MAX_WAYPOINTS
        and mission.seconds <= settings.battery_minutes * 60
        and mission.metres <= _LONGEST_MISSION
    )


def _least_clearances(mission: Mission, air: Airspace) -> tuple[float, float]:
    path = np.vstack([air.along(start, end) for start, end in pairwise(mission.waypoints)])
    least = float((path[:, 2] - air.canopy(path[:, :2])).min())
    turns = np.arange(8) * np.pi / 4
    drifts = SATELLITE_ERROR * np.column_stack([np.cos(turns), np.sin(turns)])
    ground = np.array([air.terrain.heights(path[:, :2] + drift) for drift in drifts])
    adrift = path[:, 2] - (ground - air.take_off_height + air.settings.canopy_height)
    return least, float(np.nanmin(adrift, initial=least))
