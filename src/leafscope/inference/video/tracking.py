"""Following objects from frame to frame, so that each is counted once.

A track moves with the picture under it, not with a speed of its own. So it stays on its object
when the detector misses it, when a belt stops, and when a camera turns back.
"""

from dataclasses import dataclass, field

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from leafscope.core import boxes
from leafscope.core.arrays import Floats, Mask, Pixels
from leafscope.inference.video.motion import Motion, small_grey

EDGE_MARGIN = 0.01
"""A box this near the frame's edge, as a share of the long side, may go on beyond it."""
_LEAST_IOU = 0.2
_LEAST_HITS = 2
_LEAST_HIT_SHARE = 0.5
_MEMORY_SECONDS = 10
_ADRIFT_SECONDS = 1
_MISSES_COUNT_SECONDS = 3
_BLIND_SECONDS = 3
_STILL_WEIGHT = 0.02


@dataclass
class Track:
    """Plain numbers, so that a run can save its tracks and go on after a crash."""

    number: int
    box: list[float]
    """Where it is believed to be, which may be outside the frame."""
    cut: list[bool]
    """Which of left, top, right and bottom have yet to come into view."""
    last_seen: float
    row: int | None
    """Its box among the newest frame's, or None if it was not found there."""
    hits: int = 1
    weight: float = 1
    """What the newest frame adds: little, unless the object has moved since the one before."""
    seen: float = 1
    missed: float = 0
    step: list[float] = field(default_factory=lambda: [0.0, 0.0])
    travel: list[float] = field(default_factory=lambda: [0.0, 0.0])
    is_adrift: bool = False

    @property
    def is_real(self) -> bool:
        """Found in at least half of the views of it: a flicker is not an object."""
        return self.hits >= _LEAST_HITS and self.share_found >= _LEAST_HIT_SHARE

    @property
    def share_found(self) -> float:
        return self.seen / (self.seen + self.missed)


@dataclass
class Tracks:
    active: list[Track] = field(default_factory=list)
    begun: int = 0
    size: list[int] | None = None
    """The width and height of the frames whose pixels the boxes are in."""
    judged_at: float = 0


def edges_touched(box: Floats, width: int, height: int) -> Mask:
    margin = EDGE_MARGIN * max(width, height)
    is_far_side = box[..., 2:] >= np.array([width, height]) - margin
    return np.concatenate([box[..., :2] <= margin, is_far_side], axis=-1)


class Tracker:
    def __init__(self, tracks: Tracks | None = None) -> None:
        self.tracks = tracks or Tracks()
        self.frames_not_followed = 0
        """Frames that showed nothing of the one before, so that tracks could only coast."""
        self._before: Pixels | None = None

    def prime(self, pixels: Pixels) -> None:
        """Show the frame that restored tracks were last updated with."""
        self._before = small_grey(pixels)

    def update(self, pixels: Pixels, found: Floats | None, time: float) -> list[Track]:
        """Take a frame and the boxes found in it. Return the tracks that have ended.

        `found` is None for a frame that could not be judged. It counts against no track, and for
        a few seconds those in view are held, however little of them can be followed.
        """
        height, width = pixels.shape[:2]
        self._fit_to(width, height)
        is_judged, found = found is not None, np.zeros((0, 4)) if found is None else found
        active = self.tracks.active
        if is_judged:
            self.tracks.judged_at = time
        elif time - self.tracks.judged_at <= _BLIND_SECONDS:
            for track in active:
                if time - track.last_seen <= _ADRIFT_SECONDS:
                    track.last_seen = time
        were = np.array([track.box for track in active]).reshape(-1, 4)
        expected = were + np.tile(self._shifts(pixels, were), 2)
        # A side that the frame's edge hid may be anywhere up to that edge.
        is_cut = np.array([track.cut for track in active], bool).reshape(-1, 4)
        visible = boxes.clip(expected, width, height)
        reach = np.where(is_cut, [0, 0, width, height], visible)
        overlap = np.maximum(boxes.iou(visible[:, None], found), boxes.iou(reach[:, None], found))
        rows = self._match(overlap, time)
        in_view = is_judged & (boxes.area(visible) >= 0.8 * boxes.area(expected))
        for place, track in enumerate(active):
            track.row = rows.get(place)
            if track.row is None:
                _coast(track, expected[place], time, in_view=bool(in_view[place]))
            else:
                _place(track, expected[place], found[track.row], time, (width, height))
        for row in sorted(set(range(len(found))) - set(rows.values())):
            self.tracks.begun += 1
            cut = edges_touched(found[row], width, height).tolist()
            active.append(Track(self.tracks.begun, found[row].tolist(), cut, time, row))
        self.tracks.active = [track for track in active if not _has_ended(track, time)]
        return [track for track in active if _has_ended(track, time)]

    def end_all(self) -> list[Track]:
        ended, self.tracks.active, self._before = self.tracks.active, [], None
        return ended

    def _fit_to(self, width: int, height: int) -> None:
        """A recorder or a stream may change its resolution at any frame."""
        was, self.tracks.size = self.tracks.size, [width, height]
        if was and was != self.tracks.size:
            growth = np.divide(self.tracks.size, was)
            for track in self.tracks.active:
                track.box = (np.tile(growth, 2) * track.box).tolist()
                track.step = (growth * track.step).tolist()
                track.travel = (growth * track.travel).tolist()

    def _shifts(self, pixels: Pixels, were: Floats) -> Floats:
        before, self._before = self._before, small_grey(pixels)
        active = self.tracks.active
        shifts = np.zeros((len(active), 2))
        if not active or before is None:
            return shifts
        height, width = pixels.shape[:2]
        longest = max(height, width)
        before = np.asarray(cv2.resize(before, self._before.shape[::-1]), np.uint8)
        motion = Motion.between(before, self._before, longest)
        self.frames_not_followed += motion.has_lost()
        inside = motion.inside(were)
        # Objects come first: the rest of the picture may be a still frame around a belt.
        on_objects = inside[[track.row is not None for track in active]].sum(axis=0) > 0
        common = motion.shift_of(on_objects)
        common = motion.shift_of() if common is None else common
        for place, track in enumerate(active):
            own = None if any(track.cut) else motion.shift_of(inside[place])
            shifts[place] = next(s for s in (own, common, track.step) if s is not None)
            moved = were[place] + np.tile(shifts[place], 2)
            is_at_edge = edges_touched(moved, width, height).any()
            track.is_adrift |= motion.has_lost(True if is_at_edge else inside[place])
            track.weight = float(
                np.clip(np.hypot(*shifts[place]) / longest * 200, _STILL_WEIGHT, 1)
            )
        return shifts

    def _match(self, overlap: Floats, time: float) -> dict[int, int]:
        # Of two tracks that fit a box, the one that has long been missing gives way.
        active = self.tracks.active
        absence = np.array([time - track.last_seen for track in active])
        standing = np.array([1 if track.is_real else 0.7 for track in active])
        # After an outage the camera may be looking at something else.
        standing[[track.is_adrift and _has_ended(track, time) for track in active]] = 0
        fit = np.where(overlap >= _LEAST_IOU, overlap, 0) * (standing / (1 + absence))[:, None]
        pairs = zip(*linear_sum_assignment(fit, maximize=True), strict=True)
        return {int(place): int(row) for place, row in pairs if fit[place, row] > 0}


def _coast(track: Track, expected: Floats, time: float, *, in_view: bool) -> None:
    _move(track, expected, expected[:2] - track.box[:2])
    if in_view and not track.is_adrift and time - track.last_seen <= _MISSES_COUNT_SECONDS:
        track.missed += track.weight


def _place(track: Track, expected: Floats, box: Floats, time: float, size: tuple[int, int]) -> None:
    touches = edges_touched(box, *size)
    # What has gone out of view keeps its size, so that it is known if it comes back.
    outer = np.concatenate([np.minimum(box[:2], expected[:2]), np.maximum(box[2:], expected[2:])])
    placed = np.where(touches, outer, box)
    is_known = ~(touches | track.cut).reshape(2, 2)
    moved = ((placed - track.box).reshape(2, 2) * is_known).sum(axis=0)
    _move(track, placed, moved / is_known.sum(axis=0).clip(1))
    track.cut = (touches & track.cut).tolist()
    track.last_seen, track.is_adrift = time, False
    track.hits += 1
    track.seen += track.weight


def _move(track: Track, box: Floats, step: Floats) -> None:
    track.box, track.step = box.tolist(), step.tolist()
    track.travel = (step + track.travel).tolist()


def _has_ended(track: Track, time: float) -> bool:
    return time - track.last_seen > (_ADRIFT_SECONDS if track.is_adrift else _MEMORY_SECONDS)
