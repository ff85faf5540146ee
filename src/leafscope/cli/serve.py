"""`leafscope serve`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from leafscope.cli import belt as belt_command
from leafscope.cli import cameras
from leafscope.cli.output import DeviceOption, say, show
from leafscope.cli.survey.options import Store
from leafscope.core.errors import LeafscopeError

if TYPE_CHECKING:
    from leafscope.web.server import Server

PORT = 8765
PortOption = Annotated[int, typer.Option(min=0, max=65535, help="The page's port; 0 for any.")]
_SOURCES = "a USB camera's number, an RTSP or HTTP address, or a video"


def serve(
    port: PortOption = PORT,
    host: Annotated[
        str, typer.Option(help="0.0.0.0 lets other machines in, with a token.")
    ] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None, typer.Option(help="Another name of this machine. May be repeated.")
    ] = None,
    token: Annotated[
        str | None, typer.Option(envvar="LEAFSCOPE_TOKEN", help="Default: one is made, and kept.")
    ] = None,
    folder: Annotated[
        list[Path] | None, typer.Option(help="A folder that the page may read. May be repeated.")
    ] = None,
    model: Annotated[
        list[str] | None, typer.Option(help="Another model to offer. May be repeated.")
    ] = None,
    scout: Annotated[
        str | None, typer.Option(envvar="LEAFSCOPE_SCOUT", help=f"For scouting: {_SOURCES}.")
    ] = None,
    scout_model: Annotated[str | None, typer.Option(help="The model for scouting.")] = None,
    healthy: Annotated[
        list[str] | None, typer.Option(help="Another class that is no disease. May be repeated.")
    ] = None,
    belt: Annotated[
        str | None, typer.Option(envvar="LEAFSCOPE_BELT", help=f"The belt's camera: {_SOURCES}.")
    ] = None,
    belt_model: Annotated[str | None, typer.Option(help="The model for the belt.")] = None,
    belt_confidence: Annotated[
        float | None, typer.Option(min=0.001, max=1, help="From `belt calibrate`.")
    ] = None,
    inside: Annotated[float, typer.Option(help="From `belt calibrate`.")] = 0.7,
    stem_class: belt_command.StemClassOption = "stem",
    bunch_class: belt_command.BunchClassOption = "bunch",
    shifts: belt_command.ShiftsOption = "06:00,14:00,22:00",
    mqtt: cameras.MqttOption = None,
    out: Annotated[
        Path | None, typer.Option(help="For uploads and results. Default: beside the store.")
    ] = None,
    store: Store = None,
    device: DeviceOption = "cpu",
) -> None:
    """Show every job in a browser, and offer an HTTP API. It needs no internet.

    \b
    Example: leafscope serve --folder /mnt/drone
             leafscope serve --belt rtsp://camera.example/stream --belt-model runs/stems
    """
    if belt is not None and belt_model is None:
        raise LeafscopeError("--belt needs --belt-model. To try it: leafscope demo --serve")
    if belt is None and belt_model is not None:
        raise LeafscopeError("--belt-model needs --belt, the camera")
    if scout is not None and scout_model is None:
        raise LeafscopeError("--scout needs --scout-model. To try it: leafscope demo --serve")
    from leafscope.belt.rule import Rule
    from leafscope.belt.summary import parse_shifts
    from leafscope.inference.video.sources import open_source
    from leafscope.records.mqtt import Broker
    from leafscope.records.store import default_store_path
    from leafscope.web.access import Access
    from leafscope.web.belt.line import BeltOptions
    from leafscope.web.scout.scouting import ScoutOptions
    from leafscope.web.server import Server
    from leafscope.web.station import Options, Station, beside

    store = store or default_store_path()
    access = Access.of(host, allow_host or (), token, beside(store, "token"))
    line = walks = None
    if belt and belt_model:
        rule, broker = Rule(inside, stem_class, bunch_class), Broker(mqtt) if mqtt else None
        line = BeltOptions(open_source(belt), belt_model, belt_confidence, rule, broker)
    if scout_model:
        walks = ScoutOptions(scout_model, open_source(scout) if scout else None, healthy or ())
    options = Options(
        store,
        out or beside(store, "web"),
        folders=folder or (),
        models=model or (),
        device=device,
        belt=line,
        scout=walks,
        shifts=parse_shifts(shifts),
        notify=say,
    )
    server = Server(Station(options), access, host, port)
    if access.token:
        say("Whoever has this link can use the page. Its traffic is not encrypted.")
    run_server(server, f"/?token={access.token}" if access.token else "/")


def run_server(server: "Server", path: str) -> None:
    show(f"Open {server.address}{path}")
    say("Ctrl-C ends it.")
    server.run()
