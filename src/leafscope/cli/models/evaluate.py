"""`leafscope evaluate`."""

from leafscope.cli.output import DataArgument, JsonOption, counting, say, show_json, show_table
from leafscope.cli.settings import with_settings
from leafscope.core.messages import Message
from leafscope.evaluation.settings import EvaluateSettings


@with_settings(EvaluateSettings)
def evaluate(data: DataArgument, settings: EvaluateSettings, as_json: JsonOption = False) -> None:
    """Score a model on labelled photos, and write a report.

    Example: leafscope evaluate my-photos --model runs/first
    """
    from leafscope.evaluation.job import run_evaluation
    from leafscope.evaluation.metrics import HEADINGS

    with counting("Scoring") as progress:
        result = run_evaluation(data, settings, progress)
    for note in result.notes:
        say(note)
    if as_json:
        show_json(result.as_json())
    else:
        scores = result.scores
        classes = scores.per_class.items() if len(scores.per_class) > 1 else ()
        rows = [("all", scores.figures), *((name, each.figures) for name, each in classes)]
        rows += [(name, each.figures) for name, each in result.by.items()]
        show_table(
            (" and ".join(result.splits), *HEADINGS.values()),
            ([name, *(v if v is None else f"{v:.3f}" for v in row.values())] for name, row in rows),
        )
    say(Message("evaluation.report-is", file=result.report))
