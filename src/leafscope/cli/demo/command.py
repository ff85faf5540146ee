"""`leafscope demo`: each job on simulated scenes, beside the truth."""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from leafscope.cli.output import show
from leafscope.cli.serve import PORT, PortOption


class Part(str, Enum):
    survey = "survey"
    scout = "scout"
    belt = "belt"
    teach = "teach"


def demo(
    job: Annotated[Part | None, typer.Argument(help="Default: all of them.")] = None,
    out: Annotated[
        Path, typer.Option(help="The folder for scenes and results. Earlier ones are kept.")
    ] = Path("leafscope-demo"),
    serve: Annotated[
        bool, typer.Option("--serve", help="Show the scenes live, in the web page.")
    ] = False,
    port: PortOption = PORT,
) -> None:
    """Try each job on simulated scenes whose truth is known. It needs no photos and no network.

    \b
    Example: leafscope demo survey
    """
    if serve:
        from leafscope.cli.demo.serve import demo_serve

        demo_serve(out, job.value if job else None, port)
        return
    from leafscope.cli.demo.live import demo_belt, demo_scout
    from leafscope.cli.demo.survey import demo_survey
    from leafscope.cli.demo.teach import demo_teach

    # The survey comes last, so that the last line is its report.
    demos = {
        Part.scout: demo_scout,
        Part.belt: demo_belt,
        Part.teach: demo_teach,
        Part.survey: demo_survey,
    }
    for place, chosen in enumerate([job] if job else demos):
        if place:
            show("")
        demos[chosen](out)
