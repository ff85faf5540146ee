"""`leafscope survey plan`."""

from pathlib import Path
from typing import Annotated

import typer

from leafscope.cli.output import JsonOption, say, show, show_json
from leafscope.cli.survey import options as option
from leafscope.core.errors import LeafscopeError
from leafscope.survey.settings import FlightSettings

_WORRYING_CLEARANCE = 0.5


def plan(
    boundary: Annotated[Path, typer.Argument(help="Plot boundaries: GeoJSON, KML or KMZ.")],
    canopy_height: Annotated[
        float, typer.Option(help="The bushes' height in metres; 0 if --elevation includes them.")
    ],
    elevation: Annotated[Path | None, typer.Option(help="A GeoTIFF of heights.")] = None,
    flat: Annotated[
        bool, typer.Option("--flat", help="All the ground, take-off included, is level.")
    ] = False,
    take_off: Annotated[
        str | None, typer.Option(metavar="LAT,LON", help="Needed with --elevation.")
    ] = None,
    plot: Annotated[str | None, typer.Option(help="Only the plot of this name.")] = None,
    height: Annotated[float, typer.Option(help="Metres above the canopy.")] = FlightSettings.height,
    direction: Annotated[
        float | None,
        typer.Option(help="The rows' bearing in degrees. Default: along the boundary's length."),
    ] = None,
    spacing: Annotated[float, typer.Option(help="Metres between rows.")] = FlightSettings.spacing,
    photo_spacing: Annotated[
        float, typer.Option(help="Metres between photos in a row.")
    ] = FlightSettings.photo_spacing,
    speed: Annotated[float, typer.Option(help="Metres a second.")] = FlightSettings.speed,
    pitch: Annotated[
        float, typer.Option(help="The camera's degrees below the horizon.")
    ] = FlightSettings.pitch,
    transit_height: Annotated[
        float, typer.Option(help="Metres above the canopy wherever the route leaves the boundary.")
    ] = FlightSettings.transit_height,
    battery_minutes: Annotated[
        float, typer.Option(help="Flying time per battery, less its reserve.")
    ] = FlightSettings.battery_minutes,
    out: option.Out = Path("runs/plan"),
    as_json: JsonOption = False,
) -> None:
    """Plan a Z-shaped route over a boundary, for Litchi and QGroundControl.

    \b
    Example: leafscope survey plan plots.kml --canopy-height 0.9 --flat --direction 30
    """
    from leafscope.geo.boundaries import read_plots
    from leafscope.survey.plan.flight_files import write_flight_files
    from leafscope.survey.plan.missions import SATELLITE_ERROR, plan_flight

    if flat == (elevation is not None):
        raise LeafscopeError(
            "a route this low hits any slope: give either --elevation FILE.tif or, if all the "
            "ground is level, --flat"
        )
    settings = FlightSettings(
        canopy_height=canopy_height,
        height=height,
        direction=direction,
        spacing=spacing,
        photo_spacing=photo_spacing,
        speed=speed,
        pitch=abs(pitch),
        transit_height=transit_height,
        battery_minutes=battery_minutes,
    )
    home = option.parse_pair(take_off, "--take-off is a latitude and a longitude: 30.187,120.091")
    plots = read_plots(boundary)
    chosen = [one for one in plots if plot in (None, one.name)]
    if not chosen:
        names = ", ".join(one.name for one in plots)
        raise LeafscopeError(f"{boundary} has no plot named {plot!r}. It has: {names}")
    planned = plan_flight(chosen, settings, elevation, home)
    folder = write_flight_files(out, planned)

    summary = planned.as_json()
    if as_json:
        show_json(summary | {"folder": str(folder)})
    else:
        show(
            "Photos: {photos}, in rows at {direction:g}°\n"
            "Missions: {missions}, with {waypoints} waypoints and {metres} m in all\n"
            "Flight time: about {minutes:.0f} minutes\n"
            "Batteries: {batteries}\n"
            "Least clearance: {least_clearance_m:.2f} m".format(**summary)
        )
    if planned.least_clearance_adrift < _WORRYING_CLEARANCE:
        say(
            f"Danger: a satellite error of {SATELLITE_ERROR:g} m would leave "
            f"{planned.least_clearance_adrift:.1f} m above the canopy. Raise --height, or use RTK."
        )
    say("Take off from the ground at {:.6f}, {:.6f}.".format(*planned.take_off))
    say("In Litchi, set Path Mode to Straight Lines and Heading Mode to Custom.")
    say(f"Files: {folder}")
