"""What a walk has found so far, in memory that does not grow with a video's length."""

from collections import Counter
from dataclasses import dataclass, field

from leafscope.records.events import Record
from leafscope.scout.leaves import Leaf, Sighting

_EXAMPLES = 6


@dataclass(frozen=True)
class Place:
    """A photo that says where it was taken."""

    latitude: float
    longitude: float
    leaves: int
    diseased: int


@dataclass
class Findings:
    names: tuple[str, ...]
    healthy: frozenset[str]
    counts: Counter[str] = field(default_factory=Counter)
    examples: dict[str, list[Sighting]] = field(default_factory=dict)
    places: list[Place] = field(default_factory=list)
    frames: int = 0
    frames_not_followed: int = 0
    unreadable: list[str] = field(default_factory=list)

    def add(self, leaf: Leaf) -> None:
        self.counts[leaf.name] += 1
        examples = [*self.examples.get(leaf.name, []), leaf.best]
        examples.sort(key=lambda sighting: (sighting.is_whole, sighting.score), reverse=True)
        self.examples[leaf.name] = examples[:_EXAMPLES]

    def as_record(self) -> Record:
        leaves = self.counts.total()
        diseased = leaves - sum(self.counts[name] for name in self.healthy)

        def share(count: int) -> float | None:
            return round(count / leaves, 4) if leaves else None

        classes = {
            name: {
                "leaves": self.counts[name],
                "share": share(self.counts[name]),
                "diseased": name not in self.healthy,
            }
            for name in self.names
        }
        return {
            "frames": self.frames,
            "frames_not_followed": self.frames_not_followed,
            "leaves": leaves,
            "diseased": diseased,
            # With no healthy class, a model cannot tell how common sick leaves are.
            "diseased_share": share(diseased) if self.healthy else None,
            "classes": classes,
        }
