"""What commands share: results on standard output, all else on standard error."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TextColumn,
    TimeRemainingColumn,
)
from rich.table import Table

from leafscope.core.messages import Message, terminal_voice

if TYPE_CHECKING:
    from leafscope.inference.model_file import ModelCard

# Without markup, a name such as "[red]" stays as it was typed.
_results = Console(markup=False, highlight=False, emoji=False)
_messages = Console(stderr=True, markup=False, highlight=False, emoji=False)

JsonOption = Annotated[bool, typer.Option("--json", help="Print machine-readable results.")]
DataArgument = Annotated[Path, typer.Argument(help="A dataset's folder, or its data.yaml.")]
ConfidenceOption = Annotated[
    float | None,
    typer.Option(min=0.001, max=1, help="Lowest score kept. Default: the model's calibrated one."),
]
ModelOption = Annotated[str, typer.Option(help="A bundled model's name, or a path.")]
StoreOption = Annotated[
    Path | None,
    typer.Option(
        dir_okay=False, help="The records database. Default: $LEAFSCOPE_STORE, or your own."
    ),
]
DeviceOption = Annotated[str, typer.Option(help="cpu, cuda or tensorrt.")]


def worded(text: object) -> str:
    return terminal_voice().say(text) if isinstance(text, Message) else str(text)


def say(message: Message | str) -> None:
    # A terminal that has closed must not end the work.
    with suppress(OSError):
        _messages.print(worded(message), soft_wrap=True)


def say_limits(card: "ModelCard") -> None:
    from leafscope.inference.limits import weakness

    if card.simulated:
        say(Message("inference.limit-simulated"))
    if why := weakness(card):
        say(why)


def show(result: Message | str) -> None:
    _results.print(worded(result), soft_wrap=True)


def show_json(result: object) -> None:
    print(json.dumps(result, allow_nan=False), flush=True)


def show_table(header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    table = Table(box=None, header_style="bold")
    for name in header:
        table.add_column(name, overflow="fold")
    for row in rows:
        table.add_row(*("–" if cell is None else worded(cell) for cell in row))
    _results.print(table)


def progress_bar() -> Progress:
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        console=_messages,
        transient=True,
        disable=not _messages.is_terminal,
        redirect_stdout=_results.is_terminal,
    )


@contextmanager
def counting(description: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function that shows how many are done, and of how many."""
    with progress_bar() as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
