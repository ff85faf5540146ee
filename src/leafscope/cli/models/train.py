"""`leafscope train`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from rich.progress import Progress, TaskID

from leafscope.cli.output import DataArgument, JsonOption, progress_bar, say, show, show_json

if TYPE_CHECKING:
    from leafscope.inference.model_file import ModelCard

EpochsOption = Annotated[int | None, typer.Option(min=1, help="Passes over the photos.")]
MinutesOption = Annotated[
    float | None, typer.Option(min=0.05, help="Fit the schedule to this much time.")
]
SizeOption = Annotated[
    int | None, typer.Option(help="Side of the training pictures. Default: from the labels.")
]
RecipeOption = Annotated[
    str | None,
    typer.Option(help="leafscope (default), yolo, or a paper's network name for its own recipe."),
]
TilesOption = Annotated[
    bool | None, typer.Option(help="Learn on crops and detect in tiles. Default: from the labels.")
]


@dataclass
class TrainingProgress:
    bar: Progress
    task: TaskID

    def say(self, message: str) -> None:
        say(message)

    def advance(self, progress: float) -> None:
        self.bar.update(self.task, completed=100 * progress)


@contextmanager
def training_progress() -> Iterator[TrainingProgress]:
    with progress_bar() as bar:
        try:
            yield TrainingProgress(bar, bar.add_task("Training", total=100))
        except KeyboardInterrupt:
            say("Stopped. The last whole epoch is saved, and the run can be resumed.")
            raise


def train(
    data: DataArgument,
    out: Annotated[Path, typer.Option(help="A new folder for the run.")],
    network: Annotated[
        str | None,
        typer.Option(help="A preset (default: leafscope-n), PRESET,key=value,… or a YAML file."),
    ] = None,
    epochs: EpochsOption = None,
    size: SizeOption = None,
    minutes: MinutesOption = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with the run in --out.")] = False,
    start_from: Annotated[
        Path | None, typer.Option("--from", help="Fine-tune this finished run.")
    ] = None,
    recipe: RecipeOption = None,
    batch: Annotated[int | None, typer.Option(min=2, help="Pictures per batch and device.")] = None,
    tiles: TilesOption = None,
    scale: Annotated[
        float | None,
        typer.Option(
            min=0.05, max=1, help="Shrink photos by this before tiling, to detect faster."
        ),
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="For weights and augmentation.")] = None,
    qat: Annotated[
        bool, typer.Option("--qat", help="With --from: learn to bear INT8's rounding.")
    ] = False,
    simulated: Annotated[
        bool, typer.Option("--simulated", help="Mark the model as knowing only drawn scenes.")
    ] = False,
    device: Annotated[
        Literal["auto", "cpu", "cuda", "mps"], typer.Option(help="What to train on.")
    ] = "auto",
    devices: Annotated[int, typer.Option(min=1, help="GPUs, or CPU processes, per machine.")] = 1,
    nodes: Annotated[int, typer.Option(min=1, help="Machines, which share --out.")] = 1,
    as_json: JsonOption = False,
) -> None:
    """Train a detector, and write OUT/model.onnx.

    Example: leafscope train my-photos --out runs/first --minutes 20
    """
    from leafscope.training import run
    from leafscope.training.settings import Hardware, Request

    request = Request(
        network=network,
        recipe=recipe,
        epochs=epochs,
        minutes=minutes,
        size=size,
        batch=batch,
        tiles=tiles,
        scale=scale,
        seed=seed,
        start_from=start_from,
        qat=qat or None,
        simulated=simulated or None,
    )
    hardware = Hardware(accelerator=device, devices=devices, nodes=nodes)
    with training_progress() as listener:
        card = run.train(data, out, request, hardware, listener, resume=resume)
    if card:
        show_model(out / "model.onnx", card, as_json)


def show_model(path: Path, card: "ModelCard", as_json: bool) -> None:
    if as_json:
        show_json({"model": str(path), **card.model_dump(mode="json", exclude={"trained_on"})})
        return
    for split, figures in card.scores.items():
        known = (f"{key} {value:.3f}" for key, value in figures.items() if value is not None)
        show(f"{split}: {'  '.join(known)}")
    show(f"Wrote {path}, with confidence {card.confidence:.2f}.")
