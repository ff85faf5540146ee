"""`leafscope evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from leafscope.cli.detect import EngineOption, OverlapOption, TileOption, tiling_from
from leafscope.cli.output import (
    ConfidenceOption,
    DataArgument,
    DeviceOption,
    JsonOption,
    counting,
    say,
    show_json,
    show_table,
)
from leafscope.core.errors import LeafscopeError

SplitOption = Annotated[
    str | None, typer.Option(help="test, val, val,test, train or all. Default: test, or else val.")
]


def evaluate(
    data: DataArgument,
    model: Annotated[str | None, typer.Option(help="A bundled model's name, or a path.")] = None,
    predictions: Annotated[
        Path | None, typer.Option(help="Another detector's boxes, as a COCO result file.")
    ] = None,
    split: SplitOption = None,
    by: Annotated[
        str | None, typer.Option(help="Also score per condition: a CSV, or `folders`.")
    ] = None,
    confidence: ConfidenceOption = None,
    out: Annotated[
        Path | None, typer.Option(help="For report.html. Default: a new folder in runs/.")
    ] = None,
    tile: TileOption = None,
    overlap: OverlapOption = None,
    device: DeviceOption = "cpu",
    engine: EngineOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score a model on labelled photos, and write a report.

    Example: leafscope evaluate my-photos --model runs/first
    """
    from leafscope.core.outputs import new_folder
    from leafscope.datasets.conditions import conditions_of
    from leafscope.datasets.preparing import for_scoring
    from leafscope.evaluation.coco_results import evaluate_results
    from leafscope.evaluation.evaluating import evaluate_model
    from leafscope.evaluation.metrics import HEADINGS
    from leafscope.evaluation.report import write_evaluation_report
    from leafscope.inference.loading import load_model

    if (model is None) == (predictions is None):
        raise LeafscopeError("give either --model or --predictions")
    if out and (out / "report.html").exists():
        raise LeafscopeError(f"{out} already holds a report: choose another --out")
    with counting("Checking photos") as progress:
        dataset = for_scoring(data, split.split(",") if split else None, progress=progress)
    if predictions:
        evaluation = evaluate_results(predictions, dataset, confidence)
    else:
        loaded = load_model(str(model), device, engine)
        with counting("Detecting") as progress:
            evaluation = evaluate_model(
                loaded,
                dataset,
                confidence=confidence,
                tiling=tiling_from(loaded.card, tile, overlap),
                progress=progress,
            )
    dataset, scores = evaluation.dataset, evaluation.scores()
    groups = conditions_of(dataset.samples, by) if by else {}
    conditions = {name: evaluation.scores(photos) for name, photos in groups.items()}

    for note in evaluation.notes:
        say(note)
    if as_json:
        result = {"images": len(dataset.samples), "leaked": len(dataset.leaked), **scores.as_json()}
        if by:
            result["by"] = {
                n: {"images": len(groups[n]), **s.as_json()} for n, s in conditions.items()
            }
        show_json(result)
    else:
        classes = scores.per_class.items() if len(scores.per_class) > 1 else ()
        rows = [("all", scores.figures), *((n, s.figures) for n, s in classes)]
        rows += [(name, each.figures) for name, each in conditions.items()]
        show_table(
            (" and ".join(dataset.splits), *HEADINGS.values()),
            ([name, *(v if v is None else f"{v:.3f}" for v in row.values())] for name, row in rows),
        )
    report = (out or new_folder(Path("runs", "evaluate"))) / "report.html"
    write_evaluation_report(report, evaluation, scores, conditions)
    say(f"The report is {report}")
