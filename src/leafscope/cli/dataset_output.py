"""Printing a dataset's counts and problems."""

from typing import TYPE_CHECKING

import typer

from leafscope.cli.output import say, show, show_json, show_table, worded
from leafscope.core.messages import Message

if TYPE_CHECKING:
    from leafscope.datasets.dataset import Dataset

_SHOWN_PER_KIND = 5
_FAILED_INPUTS = ("missing-photo", "unreadable-photo")


def show_dataset(dataset: "Dataset", json: bool) -> None:
    from leafscope.datasets.check.summary import problems_by_kind, summarise

    summary = summarise(dataset)
    if json:
        show_json(summary)
        return
    splits = summary["splits"].values()
    rows = [(name, *(split["classes"][name] for split in splits)) for name in dataset.names]
    show_table(("", *summary["splits"]), [("photos", *(s["images"] for s in splits)), *rows])
    if summary["boxes"]:
        show(Message("datasets.box-summary", count=summary["boxes"], **summary["box_size"]))
    for kind, problems in problems_by_kind(dataset).items():
        heading = "datasets.blocking-heading" if problems[0].blocking else "datasets.heading"
        show("")
        show(Message(heading, kind=kind, count=len(problems)))
        shown = problems if kind in _FAILED_INPUTS else problems[:_SHOWN_PER_KIND]
        for problem in shown:
            show(f"  {worded(problem.with_place())}")
        if len(shown) < len(problems):
            show(Message("datasets.more-in-json", count=len(problems) - len(shown)))
    if not dataset.problems:
        show(Message("datasets.no-problems"))


def show_written(dataset: "Dataset", json: bool) -> None:
    show_dataset(dataset, json)
    say(Message("datasets.wrote", folder=dataset.root))
    finish(dataset)


def finish(dataset: "Dataset") -> None:
    failed = any(p.blocking or p.kind in _FAILED_INPUTS for p in dataset.problems)
    raise typer.Exit(1 if failed or not dataset.samples else 0)
