"""From boxes to leaves: one per leaf in a photo, and one per track in a video."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from leafscope.core import boxes
from leafscope.core.arrays import Floats, Pixels
from leafscope.core.detections import Detections
from leafscope.core.errors import LeafscopeError
from leafscope.core.resizing import shrink
from leafscope.inference.suppression import suppress
from leafscope.inference.video.frames import Frame
from leafscope.inference.video.tracking import Track, Tracker, edges_touched

_SAME_LEAF_IOU = 0.6
# Many frames give a doubtful box many chances. At this share a video counts what a photo would.
_LEAST_SHARE_FOUND = 2 / 3
_CROP_SIDE = 200
_HEALTHY = re.compile(r"(?i)(?<!un)(?<!un.)(?<!no[nt])(?<!no[nt].)healthy|(?<!不)健康")


def healthy_classes(names: Sequence[str], chosen: Sequence[str] = ()) -> frozenset[str]:
    """The classes that are no disease: those chosen, and those that call themselves healthy."""
    for name in chosen:
        if name not in names:
            raise LeafscopeError(
                f"--healthy: the model has no class {name!r}, only: {', '.join(names)}"
            )
    return frozenset(chosen) | {name for name in names if _HEALTHY.search(name)}


def one_box_per_leaf(found: Detections) -> Detections:
    """A model in doubt between two classes draws a box for each. Keep the likelier."""
    return found[suppress(found.boxes, found.scores, np.zeros_like(found.classes), _SAME_LEAF_IOU)]


@dataclass(frozen=True, eq=False)
class Sighting:
    box: Floats
    score: float
    is_whole: bool
    crop: Pixels
    time: float
    clock: float | None


@dataclass(frozen=True)
class Leaf:
    name: str
    best: Sighting
    frames: int


class LeafCounter:
    def __init__(self) -> None:
        self.tracker = Tracker()
        self._votes: dict[int, dict[str, float]] = {}
        self._best: dict[int, dict[str, Sighting]] = {}

    def watch(self, frame: Frame, found: Detections) -> list[Leaf]:
        """Take the next frame. Return the leaves that will not be seen again."""
        if frame.image:
            names = [found.names[index] for index in found.classes]
            return [Leaf(name, _sighting(frame, found, row), 1) for row, name in enumerate(names)]
        gone = self._as_leaves(self.tracker.update(frame.pixels, found.boxes, frame.time))
        for track in self.tracker.tracks.active:
            if track.row is not None:
                self._vote(track, track.row, frame, found)
        return gone

    def finish(self) -> list[Leaf]:
        return self._as_leaves(self.tracker.end_all())

    def still_followed(self) -> Counter[str]:
        return Counter(self._name_of(t) for t in self.tracker.tracks.active if _is_leaf(t))

    def _vote(self, track: Track, row: int, frame: Frame, found: Detections) -> None:
        name, score = found.names[found.classes[row]], float(found.scores[row])
        is_whole = _is_whole(frame, found.boxes[row])
        votes = self._votes.setdefault(track.number, {})
        # The part of a leaf that is out of view may hold its only spot.
        votes[name] = votes.get(name, 0) + score * track.weight * (1 if is_whole else 0.25)
        best = self._best.setdefault(track.number, {})
        if name not in best or (is_whole, score) > (best[name].is_whole, best[name].score):
            best[name] = _sighting(frame, found, row)

    def _name_of(self, track: Track) -> str:
        votes = self._votes[track.number]
        return max(votes, key=votes.__getitem__)

    def _as_leaves(self, ended: list[Track]) -> list[Leaf]:
        leaves = []
        for track in ended:
            if _is_leaf(track):
                name = self._name_of(track)
                leaves.append(Leaf(name, self._best[track.number][name], track.hits))
            del self._votes[track.number], self._best[track.number]
        return leaves


def _is_leaf(track: Track) -> bool:
    return track.is_real and track.share_found >= _LEAST_SHARE_FOUND


def _is_whole(frame: Frame, box: Floats) -> bool:
    return not edges_touched(box, frame.pixels.shape[1], frame.pixels.shape[0]).any()


def _sighting(frame: Frame, found: Detections, row: int) -> Sighting:
    box = found.boxes[row]
    margin = 1 + 0.06 * boxes.sides(box).max() * np.ones(2)
    left, top, right, bottom = np.r_[box[:2] - margin, box[2:] + margin].clip(0).astype(int)
    # A copy, so that a crop does not keep its whole frame in memory.
    crop = shrink(frame.pixels[top:bottom, left:right], _CROP_SIDE).copy()
    return Sighting(
        box, float(found.scores[row]), _is_whole(frame, box), crop, frame.time, frame.clock
    )
