"""Finding one photo in two files, although mirrored, turned, cropped, resized or recompressed.

Cheap descriptions propose a few candidates for each photo. A candidate counts only if, laid over
the photo, its fine detail is the same: a fixed camera's other days and a plain belt are not.
"""

import bisect
import itertools
from collections.abc import Iterator, Sequence
from functools import lru_cache

import cv2
import numpy as np
from cv2.typing import MatLike

from leafscope.core import boxes as geometry
from leafscope.core.arrays import Floats, Mask, Pixels
from leafscope.datasets.dataset import Progress, no_progress
from leafscope.datasets.leaks.likeness import Likeness, nearest, resized

_SIDE = 80
_SAME_DETAIL = 0.9
_SAME_SPARSE_DETAIL = 0.985
_WORST_PATCH = 0.3
_LEAST_OVERLAP = 0.25
_LEAST_TEXTURE = 0.3
_LEAST_MATCHES = 10
_CONSTELLATION = 4


def find_copies(
    queries: Sequence[Likeness], known: Sequence[Likeness], progress: Progress = no_progress
) -> list[tuple[Likeness, Likeness]]:
    """Pairs of a query and a known photo that it copies. The two lists may be the same one."""
    if not queries or not known:
        return []
    itself = int(queries is known)
    by_pattern, by_hues = (
        nearest(np.stack([*map(of, queries)]), np.stack([*map(of, known)]), count + itself)
        for of, count in ((lambda x: x.pattern, 3), (lambda x: x.hues, 2))
    )
    by_name = sorted(known, key=lambda photo: photo.sample.image.stem)
    stems = [photo.sample.image.stem for photo in by_name]
    judge = _Judge()
    pairs = []
    for row, query in enumerate(queries):
        # Augmenting tools add to a photo's name, so its variants sort beside it.
        at = bisect.bisect_left(stems, query.sample.image.stem)
        near = [*by_name[max(at - 1, 0) : at + 1 + itself], *(known[i] for i in by_hues[row])]
        found = itertools.chain(
            (known[i] for i in by_pattern[row] if judge.same_frame(query, known[i])),
            (other for other in dict.fromkeys(near) if judge.moved(query, other)),
        )
        pairs += [(query, other) for other in itertools.islice(found, None if itself else 1)]
        progress(row + 1, len(queries))
    return pairs


class _Judge:
    """Compares pairs, keeping what it worked out for the photos seen last."""

    def __init__(self) -> None:
        self._finder = cv2.ORB.create(160, 1.2, 4, 12, patchSize=21, fastThreshold=8)
        self._matcher = cv2.BFMatcher(cv2.NORM_HAMMING)
        self._corners = lru_cache(2000)(self._find_corners)
        self._square = lru_cache(500)(lambda photo: _detail(resized(photo.grey, _SIDE, _SIDE)))

    def same_frame(self, a: Likeness, b: Likeness) -> bool:
        """The whole of both, after any mirroring, quarter turn or stretch."""
        if a is b:
            return False
        if np.array_equal(a.grey, b.grey):
            return True
        mine, theirs = self._square(a), self._square(b)
        views = list(_views(theirs))
        view, move = max(views, key=lambda view: float(np.vdot(mine, view[0])))
        return _same(a, b, mine, view, np.ones(mine.shape, bool), move)

    def moved(self, a: Likeness, b: Likeness) -> bool:
        """A part of both, after any turn, shift, crop or mirroring."""
        if a is b:
            return False
        for mirrored in (False, True):
            move = self._align(a, b, mirrored)
            if move is not None and _same_after(a, b, move):
                return True
        return False

    def _find_corners(self, photo: Likeness, mirrored: bool) -> tuple[Floats, MatLike]:
        grey = cv2.flip(photo.grey, 1) if mirrored else photo.grey
        corners, codes = self._finder.detectAndCompute(grey, None)
        points = np.array([corner.pt for corner in corners], np.float32).reshape(-1, 2)
        if mirrored:
            points[:, 0] = grey.shape[1] - 1 - points[:, 0]
        return points, codes

    def _align(self, a: Likeness, b: Likeness, mirrored: bool) -> Floats | None:
        """The affine map from b's likeness to a's that most corners agree on."""
        (to, codes), (source, other_codes) = self._corners(a, mirrored), self._corners(b, False)
        if min(len(to), len(source)) < _LEAST_MATCHES:
            return None
        matches = [
            (best.queryIdx, best.trainIdx)
            for best, second in self._matcher.knnMatch(codes, other_codes, 2)
            if best.distance < min(60, 0.8 * second.distance)
        ]
        if len(matches) < _LEAST_MATCHES:
            return None
        mine, theirs = np.array(matches).T
        move, agreeing = cv2.estimateAffine2D(
            source[theirs], to[mine], ransacReprojThreshold=2, maxIters=100
        )
        if move is None or agreeing.sum() < _LEAST_MATCHES:
            return None
        return move.astype(float) if 0.15 < abs(np.linalg.det(move[:, :2])) < 6 else None


def _detail(grey: Pixels) -> Floats:
    """What is left without the noise and without the lighting."""
    values = grey.astype(np.float32)
    return cv2.GaussianBlur(values, (5, 5), 0.8) - cv2.GaussianBlur(values, (13, 13), 2.5)


def _views(square: Floats) -> Iterator[tuple[Floats, Floats]]:
    """The eight ways to lay a square down, each with its map of shares of the sides."""
    for swap, x, y in itertools.product((False, True), (1, -1), (1, -1)):
        linear = np.diag([x, y]) @ np.eye(2)[:: -1 if swap else 1]
        move = np.column_stack([linear, [x < 0, y < 0]])
        yield (square.T if swap else square)[::y, ::x], move


def _same_after(a: Likeness, b: Likeness, move: Floats) -> bool:
    height, width = a.grey.shape
    size = width // 2, height // 2
    laid, covered = (
        np.asarray(cv2.warpAffine(layer, move, (width, height), borderMode=border), np.uint8)
        for layer, border in (
            (b.grey, cv2.BORDER_REPLICATE),
            (_picture(b.grey), cv2.BORDER_CONSTANT),
        )
    )
    covered &= _picture(a.grey)
    shared = cv2.erode(resized(covered, *size), np.ones((7, 7), np.uint8)) == 255
    if shared.mean() < _LEAST_OVERLAP * min(1, abs(np.linalg.det(move[:, :2]))):
        return False
    mine, theirs = _detail(resized(a.grey, *size)), _detail(resized(laid, *size))
    in_shares = move * (*b.grey.shape[::-1], 1) / np.array([[width], [height]])
    # Any two rods on a plain belt can be laid over each other, but not four.
    if (
        _texture(mine, shared) < _LEAST_TEXTURE
        and _shared_objects(a, b, in_shares) < _CONSTELLATION
    ):
        return False
    return _same(a, b, mine, theirs, shared, in_shares)


def _picture(grey: Pixels) -> Pixels:
    """255, except in patches of one flat value: a turned photo's corners, and cut-outs."""
    kernel = np.ones((3, 3), np.uint8)
    flat = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, kernel) == 0
    patches = cv2.morphologyEx(flat.astype(np.uint8), cv2.MORPH_OPEN, kernel)
    return np.asarray((patches == 0) * 255, np.uint8)


def _texture(detail: Floats, shared: Mask) -> float:
    """The share of the picture that shows something."""
    strength = cv2.blur(np.abs(detail), (5, 5))[shared]
    return float(np.mean(strength > max(0.5, 0.2 * strength.max())))


def _same(
    a: Likeness, b: Likeness, mine: Floats, theirs: Floats, shared: Mask, move: Floats
) -> bool:
    spreads = [float(np.sqrt(np.mean(detail[shared] ** 2))) for detail in (mine, theirs)]
    if min(spreads) < 0.1:
        return False
    mine, theirs = mine * shared / spreads[0], theirs * shared / spreads[1]
    agreement = float(np.vdot(mine, theirs)) / shared.sum()
    if agreement < _SAME_DETAIL:
        return False
    # A still background agrees whatever lies on it, so no patch may differ, unless the objects
    # are in the same places too, as under a watermark or a cut-out.
    difference = cv2.blur((mine - theirs) ** 2, (5, 5))
    strength = cv2.blur(mine**2 + theirs**2, (5, 5))
    worst = float((difference / (strength + 1)).max())
    objects = _shared_objects(a, b, move)
    if _texture(mine, shared) >= _LEAST_TEXTURE:
        return worst < _WORST_PATCH or objects > 0
    # With little to see, chance alone makes pictures agree fairly well.
    is_exact = agreement > _SAME_SPARSE_DETAIL and worst < _WORST_PATCH / 2
    return is_exact or objects >= _CONSTELLATION


def _shared_objects(a: Likeness, b: Likeness, move: Floats) -> int:
    """How many of b's boxes land on one of a's; 0 unless most of those in view do."""
    mine, theirs = (x.sample.boxes / ([x.sample.width, x.sample.height] * 2) for x in (a, b))
    places = geometry.centres(theirs) @ move[:, :2].T + move[:, 2]
    places = places[((places > 0) & (places < 1)).all(axis=1)][:200]
    if not len(places) or not len(mine):
        return 0
    offsets = np.abs(places[:, None] - geometry.centres(mine)) / geometry.sides(mine)
    landed = offsets.max(axis=2).min(axis=1) < 0.2
    return int(landed.sum()) if landed.mean() > 0.7 else 0
