"""What a user asks of a training run."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from leafscope.inference.model_file import ModelCard
from leafscope.networks.spec import NetworkSpec
from leafscope.training.data.framing import Framing
from leafscope.training.recipes import Recipe


class Request(BaseModel):
    """None leaves the choice to the data, the recipe, or the run being resumed."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    network: str | None = None
    recipe: str | None = None
    epochs: int | None = None
    minutes: float | None = None
    size: int | None = None
    batch: int | None = None
    tiles: bool | None = None
    scale: float | None = None
    seed: int | None = None
    start_from: Path | None = None
    qat: bool | None = None
    simulated: bool | None = None


class Hardware(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    accelerator: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    devices: int = 1
    nodes: int = 1


class Plan(BaseModel):
    """A request with every choice made."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    request: Request
    spec: NetworkSpec
    recipe: Recipe
    card: ModelCard
    data: Path
    data_digest: str

    @property
    def seed(self) -> int:
        return self.request.seed or 0

    @property
    def epochs(self) -> int | None:
        """None where only the clock ends the run."""
        return self.request.epochs or (None if self.request.minutes else self.recipe.epochs)

    @property
    def framing(self) -> Framing:
        return Framing(self.card.size, self.card.tiling)
