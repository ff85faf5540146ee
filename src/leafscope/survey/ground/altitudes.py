"""What the drone's height above take-off can tell, though it is not the height above the canopy."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median

import numpy as np
from scipy.spatial import KDTree

from leafscope.survey.ground.geography import to_metres
from leafscope.survey.readings import Reading, view_of
from leafscope.survey.settings import Scale

_NEIGHBOURS = 4
_ALTITUDE_SLACK = 1.0
_STEEPEST_SLOPE = 1.0
_WORTH_A_NOTE = 3


def off_height(readings: Sequence[Reading]) -> dict[Reading, str]:
    """One flight's photos whose altitude no hillside explains, so that a stated scale fails."""
    known = [r for r in readings if r.metadata.position and r.metadata.above_take_off is not None]
    if len(known) < 3:
        return {}
    positions = np.array([r.metadata.position for r in known])[:, ::-1]
    altitudes = np.array([r.metadata.above_take_off for r in known])
    places = to_metres(positions, (positions[0, 1], positions[0, 0]))
    distances, nearest = KDTree(places).query(places, min(_NEIGHBOURS + 1, len(known)))
    steps = altitudes - np.median(altitudes[nearest], axis=1)
    allowed = _ALTITUDE_SLACK + _STEEPEST_SLOPE * np.median(distances[:, 1:], axis=1)
    return {
        reading: f"taken {abs(step):.1f} m {'higher' if step > 0 else 'lower'} than the photos "
        "around it, so the stated scale does not hold for it"
        for reading, step, most in zip(known, steps, allowed, strict=True)
        if abs(step) > most
    }


def height_notes(readings: Sequence[Reading], scale: Scale) -> list[str]:
    altitudes = {r: metres for r in readings if (metres := r.metadata.above_take_off) is not None}
    if not altitudes:
        return []
    if not scale.is_known:
        first, altitude = next(iter(altitudes.items()))
        footprint = view_of(first.metadata, replace(scale, canopy_height=0), None).footprint
        if footprint is None:
            return []
        across, up = footprint.sides
        return [
            f"{first.name} was taken {altitude:g} m above take-off, and at that level covers "
            f"{across:.1f} m × {up:.1f} m. The canopy may be higher or lower."
        ]
    altitude = median(altitudes.values())
    if scale.height is None or abs(altitude - scale.height) < _WORTH_A_NOTE:
        return []
    return [
        f"The drone flew {altitude:.1f} m above take-off. --height {scale.height:g} holds only "
        f"if the canopy is at {altitude - scale.height:+.1f} m from there."
    ]
