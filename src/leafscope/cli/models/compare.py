"""`leafscope compare`."""

from itertools import product
from pathlib import Path
from typing import Annotated

import typer

from leafscope.cli.detect import tiling_from
from leafscope.cli.models.train import run_training
from leafscope.cli.output import DataArgument, JsonOption, say, show_json, show_table
from leafscope.core.errors import LeafscopeError


def compare(
    data: DataArgument,
    out: Annotated[Path, typer.Option(help="For the runs, the table and the curves.")],
    network: Annotated[
        list[str] | None, typer.Option(help="A network to train. Repeat for more.")
    ] = None,
    ablation: Annotated[str | None, typer.Option(help="Every row of this paper's.")] = None,
    box_losses: Annotated[
        bool, typer.Option("--box-losses", help="Each network (or yolov8n) with every box loss.")
    ] = False,
    predictions: Annotated[
        list[Path] | None, typer.Option(help="A COCO result file to add. Repeat for more.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="A finished model to add, at each --tile and --overlap.")
    ] = None,
    tile: Annotated[list[int] | None, typer.Option(help="Repeat for more.")] = None,
    overlap: Annotated[list[float] | None, typer.Option(help="Repeat for more.")] = None,
    seeds: Annotated[int, typer.Option(min=1, help="Runs of each network.")] = 1,
    split: Annotated[
        str | None, typer.Option(help="Default: test, but val for choosing tiles.")
    ] = None,
    epochs: int | None = None,
    minutes: float | None = None,
    size: int | None = None,
    recipe: str | None = None,
    tiles: bool | None = None,
    as_json: JsonOption = False,
) -> None:
    """Train and score several networks alike. Run it again to go on where it stopped.

    Example: leafscope compare my-photos --ablation gde-yolo --seeds 3 --out runs/gde
    """
    from leafscope.datasets.preparing import for_scoring
    from leafscope.evaluation.coco_results import evaluate_results
    from leafscope.evaluation.comparison import COLUMNS, Entry, score_model, write_comparison
    from leafscope.evaluation.evaluating import dataset_notes
    from leafscope.inference.loading import load_model

    is_sweep, trains = bool(tile or overlap), bool(network or ablation or box_losses)
    if is_sweep and not model:
        raise LeafscopeError("--tile and --overlap need --model")
    if not (trains or model or predictions):
        raise LeafscopeError("give --network, --ablation, --box-losses, --model or --predictions")
    split = split or ("val" if is_sweep else None)
    scored = for_scoring(data, split.split(",") if split else None)
    for note in dataset_notes(scored):
        say(note)

    entries = [Entry(str(f), [evaluate_results(f, scored).scores()]) for f in predictions or ()]
    if model:
        loaded = load_model(model)
        own = (None,)
        settings = product(tile or own, overlap or own)
        for tiling in [tiling_from(loaded.card, *setting) for setting in settings]:
            entries.append(score_model(loaded, scored, tiling))
    if trains:
        from leafscope.training.comparing import Contest, networks_to_compare
        from leafscope.training.settings import TrainSettings

        networks = networks_to_compare(network or (), ablation, box_losses)
        request = TrainSettings.load(
            epochs=epochs, minutes=minutes, size=size, recipe=recipe, tiles=tiles
        )
        contest = Contest(data, out, request, seeds)
        for name in networks:
            entries.append(contest.enter(name, scored, lambda *run: run_training(data, *run)))
        contest.draw_losses(networks)

    write_comparison(out, entries)
    if as_json:
        show_json([entry.as_json() for entry in entries])
    else:
        show_table(COLUMNS, (entry.as_cells() for entry in entries))
    say(f"Scored on {' and '.join(scored.splits)}. The table and curves are in {out}")
