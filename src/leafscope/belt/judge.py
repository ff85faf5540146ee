"""Judging each bunch on a moving belt once, from all the frames that show it whole."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import cv2
import numpy as np

from leafscope.belt.rule import Bunches
from leafscope.core import boxes
from leafscope.core.arrays import Floats, Pixels
from leafscope.inference.video.frames import Frame
from leafscope.inference.video.tracking import Track, Tracker, Tracks, edges_touched

_LEAST_TRAVEL = 0.03
_LOOK_SIDE = 24
_LOOKS_KEPT = 32
_SAME_LOOK = 0.6


@dataclass
class Tally:
    """What is known of one tracked bunch."""

    votes: dict[int, float] = field(default_factory=dict)
    """Weight by stem count, from the frames that cut the fewest of its sides."""
    sides_cut: int = 4
    frames: int = 0
    box: list[float] = field(default_factory=list)
    time: float = 0
    clock: float | None = None
    has_cleared: list[bool] = field(default_factory=lambda: [False] * 4)
    """Which edges of the view it has been seen away from."""
    was_last_seen_whole: bool = False
    look: list[int] | None = None
    is_judged: bool = False

    @property
    def stems(self) -> int:
        """The weighted median. A tie takes the higher count, since stems are more often missed."""
        counts = sorted(self.votes, reverse=True)
        reached = np.cumsum([self.votes[count] for count in counts])
        return counts[int(np.searchsorted(reached, reached[-1] / 2))]

    @property
    def is_whole(self) -> bool:
        return self.sides_cut == 0


@dataclass
class BeltState:
    """All that a run needs to go on after a crash."""

    tracks: Tracks = field(default_factory=Tracks)
    tallies: dict[int, Tally] = field(default_factory=dict)
    lingering: list[list[int]] = field(default_factory=list)
    """The looks of bunches that were judged and then lost from sight, but may still lie there."""
    size: tuple[int, int] = (0, 0)
    judged: int = 0


@dataclass(frozen=True, eq=False)
class View:
    pixels: Pixels
    box: Floats
    stem_boxes: Floats


@dataclass(frozen=True, eq=False)
class Judged:
    number: int
    tally: Tally
    view: View | None


class BeltJudge:
    def __init__(self, state: BeltState | None = None) -> None:
        self.state = state or BeltState()
        self.tracker = Tracker(self.state.tracks)
        self._views: dict[int, View] = {}

    def judge_photo(self, frame: Frame, bunches: Bunches) -> list[Judged]:
        judged = []
        for row, (box, stems) in enumerate(zip(bunches.boxes, bunches.counts, strict=True)):
            self.state.judged += 1
            tally = Tally({stems: 1}, 0, 1, box.tolist(), clock=frame.clock)
            view = View(frame.pixels, box, bunches.stems_of(row)) if frame.pixels.size else None
            judged.append(Judged(self.state.judged, tally, view))
        return judged

    def watch(self, frame: Frame, bunches: Bunches) -> list[Judged]:
        """Take the next frame. Return the bunches that are about to leave, or have been lost."""
        size = frame.pixels.shape[1], frame.pixels.shape[0]
        judged = [] if size == self.state.size else self.interrupt()
        self.state.size = size
        judged += self._close(self.tracker.update(frame.pixels, bunches.boxes, frame.time))
        for track in self.state.tracks.active:
            if track.row is not None:
                self._count(track, track.row, frame, bunches)
            tally = self.state.tallies[track.number]
            if not tally.is_judged and track.is_real and self._is_leaving(track, tally):
                tally.time, tally.clock = frame.time, frame.clock
                tally.box = boxes.clip(np.array(track.box), *size).tolist()
                # Views do not outlive a crash.
                no_stems = View(frame.pixels, np.array(tally.box), np.zeros((0, 4)))
                self._views.setdefault(track.number, no_stems)
                judged.append(self._judge(track, tally))
        return judged

    def interrupt(self) -> list[Judged]:
        """No more frames follow on from the last: judge what has been seen whole."""
        return list(self._close(self.tracker.end_all()))

    def counts_so_far(self) -> dict[int, int]:
        """By row among the newest frame's bunches."""
        seen = ((t.row, self.state.tallies[t.number]) for t in self.state.tracks.active)
        return {row: tally.stems for row, tally in seen if row is not None and tally.is_whole}

    def _count(self, track: Track, row: int, frame: Frame, bunches: Bunches) -> None:
        box = bunches.boxes[row]
        touches = edges_touched(box, *self.state.size)
        tally = self.state.tallies.setdefault(track.number, Tally())
        tally.has_cleared = (~touches | tally.has_cleared).tolist()
        tally.was_last_seen_whole = not touches.any()
        if tally.was_last_seen_whole or not tally.is_whole:
            tally.look = _look_of(frame.pixels, box)
            # Only one that has just turned up can have been lying there.
            if track.hits <= 3 and not tally.is_judged:
                tally.is_judged = self._recognise(tally.look)
        if tally.is_judged or touches.sum() > tally.sides_cut:
            return
        if touches.sum() < tally.sides_cut:
            tally.votes, tally.frames, tally.sides_cut = {}, 0, int(touches.sum())
        stems = bunches.counts[row]
        tally.votes[stems] = tally.votes.get(stems, 0) + track.weight
        tally.frames += 1
        tally.box, tally.time, tally.clock = box.tolist(), frame.time, frame.clock
        # The snapshot should show as many stems as the record says.
        if stems == tally.stems or track.number not in self._views:
            self._views[track.number] = View(frame.pixels, box, bunches.stems_of(row))

    def _is_leaving(self, track: Track, tally: Tally) -> bool:
        axis = int(np.argmax(np.abs(track.travel)))
        if abs(track.travel[axis]) < _LEAST_TRAVEL * max(self.state.size):
            return False
        front = axis + 2 * (track.travel[axis] > 0)
        next_box = np.add(track.box, track.step * 2)
        # One that was already on its way out when first seen belongs to the time before.
        return tally.has_cleared[front] and bool(edges_touched(next_box, *self.state.size)[front])

    def _judge(self, track: Track, tally: Tally) -> Judged:
        tally.is_judged = True
        self.state.judged += 1
        return Judged(self.state.judged, tally, self._views.pop(track.number, None))

    def _close(self, ended: list[Track]) -> Iterator[Judged]:
        for track in ended:
            tally = self.state.tallies.pop(track.number)
            if not tally.is_judged and track.is_real and tally.is_whole:
                yield self._judge(track, tally)
            self._views.pop(track.number, None)
            box = np.array(track.box)
            view = np.array([0, 0, *self.state.size], float)
            was_covered = track.is_adrift and tally.was_last_seen_whole
            may_linger = was_covered or boxes.share_inside(box, view) > 0.95
            if tally.is_judged and tally.look and may_linger:
                self.state.lingering = [*self.state.lingering, tally.look][-_LOOKS_KEPT:]

    def _recognise(self, look: list[int]) -> bool:
        for known in self.state.lingering:
            if _likeness(look, known) >= _SAME_LOOK:
                self.state.lingering.remove(known)
                return True
        return False


def _look_of(pixels: Pixels, box: Floats) -> list[int]:
    left, top, right, bottom = box.clip(0, np.tile(pixels.shape[1::-1], 2) - 1).astype(int).tolist()
    patch = cv2.cvtColor(pixels[top : bottom + 1, left : right + 1], cv2.COLOR_RGB2GRAY)
    thumbnail = cv2.resize(patch, (_LOOK_SIDE, _LOOK_SIDE), interpolation=cv2.INTER_AREA)
    return [int(shade) for shade in thumbnail.flat]


def _likeness(a: list[int], b: list[int]) -> float:
    """Correlation of the detail, since every bunch is a bright heap on a dark belt."""
    if a == b:
        return 1
    pictures = (np.array(look, np.float32).reshape(_LOOK_SIDE, -1) for look in (a, b))
    first, second = (picture - cv2.blur(picture, (5, 5)) for picture in pictures)
    return float(cv2.matchTemplate(first, second[2:-2, 2:-2], cv2.TM_CCORR_NORMED).max())
