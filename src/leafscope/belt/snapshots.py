"""Pictures of failed bunches, within a quota of disk space."""

import re
from collections import deque
from pathlib import Path

import numpy as np

from leafscope.belt.judge import View
from leafscope.core.detections import Detections
from leafscope.core.drawing import annotate
from leafscope.core.images import write_image

_FOLDER = "snapshots"
_NAME = re.compile(r"bunch-\d{9}\.jpg")
_LONGEST = 1024


class Snapshots:
    """The oldest are deleted to make room."""

    def __init__(self, run_folder: Path, quota_bytes: float) -> None:
        self._run_folder, self._quota = run_folder, quota_bytes
        files = sorted(f for f in (run_folder / _FOLDER).glob("*") if _NAME.fullmatch(f.name))
        self._kept = deque((file, file.stat().st_size) for file in files)
        self._used = sum(size for _, size in self._kept)

    def save(self, number: int, view: View, title: str) -> str | None:
        """Return its path within the run's folder, or None if it alone is over the quota."""
        if not self._quota:
            return None
        classes = [0] * len(view.stem_boxes) + [1]
        boxes = np.vstack([view.stem_boxes, view.box])
        found = Detections.of(boxes, np.ones(len(boxes)), classes, ["stem", "bunch"])
        picture = annotate(view.pixels, found, title=title, captions=[], longest=_LONGEST)
        name = f"{_FOLDER}/bunch-{number:09d}.jpg"
        file = self._run_folder / name
        # After a crash the same bunch may be saved again, over its own picture.
        if file.exists():
            self._kept = deque(kept for kept in self._kept if kept[0] != file)
            self._used = sum(size for _, size in self._kept)
        write_image(file, picture)
        self._kept.append((file, file.stat().st_size))
        self._used += self._kept[-1][1]
        while self._used > self._quota:
            oldest, size = self._kept.popleft()
            oldest.unlink(missing_ok=True)
            self._used -= size
        return name if self._kept else None
