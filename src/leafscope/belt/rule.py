"""Whose stem is whose, and what a bunch's count means."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from leafscope.core import boxes
from leafscope.core.arrays import Floats, Ints
from leafscope.core.detections import Detections
from leafscope.core.errors import LeafscopeError

Verdict: TypeAlias = Literal["qualified", "unqualified", "undetermined"]
DEFAULT_LIMIT = 8
MOST_BOXES = 5000


@dataclass(frozen=True, eq=False)
class Bunches:
    """The bunches in one picture."""

    boxes: Floats
    stem_boxes: Floats
    owners: Ints
    """For each stem, its bunch's row, or -1."""

    @property
    def counts(self) -> list[int]:
        owned = self.owners[self.owners >= 0]
        return [int(count) for count in np.bincount(owned, minlength=len(self.boxes))]

    def stems_of(self, row: int) -> Floats:
        return self.stem_boxes.compress(self.owners == row, axis=0)


@dataclass(frozen=True)
class Rule:
    inside: float = 0.7
    """The least share of a stem's box that must lie in a bunch's."""
    stem_class: str = "stem"
    bunch_class: str = "bunch"

    def __post_init__(self) -> None:
        if not 0 < self.inside <= 1:
            raise LeafscopeError("--inside is a share above 0 and up to 1, such as 0.7")
        if self.stem_class == self.bunch_class:
            raise LeafscopeError("--stem-class and --bunch-class must differ")

    def check_names(self, names: Sequence[str], whose: str) -> None:
        for option, name in ("--stem-class", self.stem_class), ("--bunch-class", self.bunch_class):
            if name not in names:
                raise LeafscopeError(
                    f"{whose} has no class {name!r}, only: {', '.join(names)}. Choose with {option}"
                )

    def apply(self, found: Detections) -> Bunches:
        """Give each stem to the bunch that holds most of its box; of equals, to the smallest."""
        names = np.array(found.names, str)[found.classes]
        stems, bunches = (
            found.boxes[names == self.stem_class],
            found.boxes[names == self.bunch_class],
        )
        if not len(bunches):
            return Bunches(bunches, stems, np.full(len(stems), -1))
        smallest_first = np.argsort(boxes.area(bunches), kind="stable")
        # Rounded, so that a sliver of a pixel decides nothing.
        shares = boxes.share_inside(stems[:, None], bunches[smallest_first]).astype(float).round(2)
        is_held = shares.max(axis=1) >= self.inside
        return Bunches(bunches, stems, np.where(is_held, smallest_first[shares.argmax(axis=1)], -1))


def check_limit(limit: int) -> int:
    if not isinstance(limit, int) or limit < 1:
        raise LeafscopeError("the limit is a whole number of stems, 1 or more")
    return limit


def verdict_for(stems: int, limit: int, *, whole: bool = True) -> Verdict:
    """A bunch that was never wholly seen may have more stems, so it can fail but cannot pass."""
    if stems >= limit:
        return "unqualified"
    return "qualified" if stems and whole else "undetermined"


def loosening_rate(stems: int, limit: int) -> float | None:
    """In percent. A bunch qualifies above 100."""
    return round(100 * limit / stems, 2) if stems else None
