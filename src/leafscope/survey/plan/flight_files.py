"""A flight plan as Litchi CSV, QGroundControl plans and GeoJSON."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from leafscope.core.outputs import write_text
from leafscope.geo.geography import to_degrees
from leafscope.survey.folders import folder_without
from leafscope.survey.output.exports import write_geojson
from leafscope.survey.plan.missions import FlightPlan, Mission

_OUTPUTS = ("route.geojson", "litchi-*.csv", "qgroundcontrol-*.plan")

_LITCHI_ACTIONS = 15
_NO_ACTION, _STAY, _TAKE_PHOTO, _TILT_CAMERA = -1, 0, 1, 5
_GIMBAL_INTERPOLATES = 2
_SETTLE_SECONDS = 1

_MAV_WAYPOINT, _MAV_LAND, _MAV_TAKEOFF, _MAV_CHANGE_SPEED = 16, 21, 22, 178
_MAV_GIMBAL_PITCHYAW, _MAV_CAPTURE = 1000, 2000
_FRAME_MISSION, _FRAME_ABOVE_HOME = 2, 3
_GROUND_SPEED = 1
_ACCEPTANCE_METRES = 0.2
_GENERIC_AUTOPILOT, _QUADROTOR, _RELATIVE_ALTITUDE = 0, 2, 1


def write_flight_files(wanted: Path, plan: FlightPlan) -> Path:
    """Returns the folder used."""
    folder = folder_without(wanted, _OUTPUTS)
    write_geojson(folder / "route.geojson", _features(plan))
    for number, mission in enumerate(plan.missions, 1):
        write_text(folder / f"litchi-{number:02}.csv", _litchi(plan, mission))
        items = json.dumps(_qgroundcontrol(plan, mission), indent=2)
        write_text(folder / f"qgroundcontrol-{number:02}.plan", items + "\n")
    return folder


def _on_earth(plan: FlightPlan, mission: Mission) -> Iterator[tuple[float, float, float, bool]]:
    """Latitude, longitude, altitude above take-off, and whether a photo is taken."""
    degrees = to_degrees(np.array(mission.waypoints, float)[:, :2], plan.origin).tolist()
    for (longitude, latitude), point in zip(degrees, mission.waypoints, strict=True):
        yield round(latitude, 8), round(longitude, 8), round(point.altitude, 2), point.photo


def _litchi(plan: FlightPlan, mission: Mission) -> str:
    pitch = -round(plan.settings.pitch)
    rows: list[dict[str, object]] = []
    for latitude, longitude, altitude, photo in _on_earth(plan, mission):
        actions = [(_STAY, _SETTLE_SECONDS * 1000), (_TAKE_PHOTO, 0)] if photo else []
        if not rows:
            actions = [(_TILT_CAMERA, pitch)]
        actions += [(_NO_ACTION, 0)] * (_LITCHI_ACTIONS - len(actions))
        row: dict[str, object] = {
            "latitude": f"{latitude:.8f}",
            "longitude": f"{longitude:.8f}",
            "altitude(m)": altitude,
            "heading(deg)": round(plan.direction) % 360,
            "curvesize(m)": 0.2,
            "rotationdir": 0,
            "gimbalmode": _GIMBAL_INTERPOLATES,
            "gimbalpitchangle": pitch,
        }
        for number, (kind, value) in enumerate(actions, 1):
            row |= {f"actiontype{number}": kind, f"actionparam{number}": value}
        row |= {"altitudemode": 0, "speed(m/s)": plan.settings.speed}
        row |= dict.fromkeys(("poi_latitude", "poi_longitude", "poi_altitude(m)"), 0)
        row |= {"poi_altitudemode": 0, "photo_timeinterval": -1, "photo_distinterval": -1}
        rows.append(row)
    # Not through `write_csv`: its byte-order mark is for spreadsheets, and this is for an app.
    lines = [list(rows[0]), *(list(map(str, row.values())) for row in rows)]
    return "".join(",".join(line) + "\n" for line in lines)


def _qgroundcontrol(plan: FlightPlan, mission: Mission) -> dict[str, Any]:
    points = list(_on_earth(plan, mission))
    heading, speed = plan.direction, plan.settings.speed
    items = [
        _flight_item(_MAV_TAKEOFF, [0, 0, 0, None, *points[0][:3]]),
        _item(_MAV_CHANGE_SPEED, [_GROUND_SPEED, speed, -1, 0, 0, 0, 0]),
        _item(_MAV_GIMBAL_PITCHYAW, [-plan.settings.pitch, 0, None, None, 0, 0, 0]),
    ]
    photos = 0
    for *place, photo in points:
        # Without a hold, a multirotor rounds the corner.
        hold = [_SETTLE_SECONDS, _ACCEPTANCE_METRES, 0, heading]
        items.append(_flight_item(_MAV_WAYPOINT, [*hold, *place]))
        if photo:
            photos += 1
            items.append(_item(_MAV_CAPTURE, [0, 0, 1, photos, None, None, None]))
    items.append(_flight_item(_MAV_LAND, [0, 0, 0, None, *points[-1][:2], 0]))
    return {
        "fileType": "Plan",
        "version": 1,
        "groundStation": "QGroundControl",
        "geoFence": {"version": 2, "circles": [], "polygons": []},
        "rallyPoints": {"version": 2, "points": []},
        "mission": {
            "version": 2,
            "firmwareType": _GENERIC_AUTOPILOT,
            "vehicleType": _QUADROTOR,
            "globalPlanAltitudeMode": _RELATIVE_ALTITUDE,
            "cruiseSpeed": speed,
            "hoverSpeed": speed,
            "plannedHomePosition": [*plan.take_off, round(plan.take_off_height, 2)],
            "items": [item | {"doJumpId": number} for number, item in enumerate(items, 1)],
        },
    }


def _item(command: int, params: list[float | None], frame: int = _FRAME_MISSION) -> dict[str, Any]:
    return {
        "type": "SimpleItem",
        "autoContinue": True,
        "command": command,
        "frame": frame,
        "params": params,
    }


def _flight_item(command: int, params: list[float | None]) -> dict[str, Any]:
    return _item(command, params, _FRAME_ABOVE_HOME) | {
        "Altitude": params[-1],
        "AltitudeMode": _RELATIVE_ALTITUDE,
        "AMSLAltAboveTerrain": None,
    }


def _features(plan: FlightPlan) -> Iterator[tuple[shapely.Geometry, dict[str, Any]]]:
    """Altitude is a property, because GeoJSON's third coordinate is above the ellipsoid."""
    yield shapely.Point(plan.take_off[::-1]), {"kind": "take_off"}
    for number, mission in enumerate(plan.missions, 1):
        points = list(_on_earth(plan, mission))
        line = shapely.LineString([(longitude, latitude) for latitude, longitude, *_ in points])
        yield line, {"kind": "route", "mission": number, "minutes": round(mission.seconds / 60, 1)}
        for place, (latitude, longitude, altitude, photo) in enumerate(points, 1):
            kind = "photo" if photo else "waypoint"
            properties = {
                "kind": kind,
                "mission": number,
                "waypoint": place,
                "altitude_m": altitude,
            }
            yield shapely.Point(longitude, latitude), properties
