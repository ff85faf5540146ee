"""A request with every choice made."""

import math
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from leafscope.core.messages import Message
from leafscope.inference.model_file import ModelCard
from leafscope.networks.spec import NetworkSpec
from leafscope.training.data.framing import Framing
from leafscope.training.frozen.shaping import crop_for
from leafscope.training.recipes import Recipe
from leafscope.training.settings import Request

_STUDENT_ZOOMS = 0.75, 1.35


class Plan(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    request: Request
    spec: NetworkSpec
    recipe: Recipe
    card: ModelCard
    data: Path
    data_digest: str
    own_files: dict[str, str] = {}
    """The SHA-256 of the network's file, the recipe's file and each plug-in, by name."""
    start_from: Path | None = None
    """The model whose weights it begins with: the one asked for, or a stand-in for a backbone."""
    folds: tuple[int | None, ...] = ()
    """Where there is no val: each training photo's fold, or None if it is never scored."""
    notes: tuple[Message, ...] = ()
    """What was chosen, and why."""
    teaching: "Teaching | None" = None

    @property
    def seed(self) -> int:
        return self.request.seed or 0

    @property
    def epochs(self) -> int | None:
        """None where only the clock ends the run."""
        is_open = self.request.minutes and not self.recipe.adjusting
        return self.request.epochs or (None if is_open else self.recipe.epochs)

    @property
    def uses_unlabelled(self) -> bool:
        return self.spec.is_frozen or bool(self.teaching)

    @property
    def framing(self) -> Framing:
        size, tiling = self.card.size, self.card.tiling
        if self.teaching:
            return Framing(size, tiling, self.teaching.crop, _STUDENT_ZOOMS)
        return Framing(size, tiling, crop_for(self.spec, self.card))

    @property
    def fitting_seconds(self) -> float:
        """The run's time, less what scoring and exporting take."""
        seconds = 60 * (self.request.minutes or math.inf)
        if self.spec.is_frozen or self.teaching:
            return max(1, seconds - 15)
        return seconds - min(45, seconds / 4)


class Teaching(BaseModel):
    """A frozen network learns first, and labels more photos for the small one that is delivered."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    teacher: Plan
    crop: int
    """The side of the student's training pictures."""
