"""A dataset in figures, as `--json` prints them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from leafscope.core import boxes as geometry
from leafscope.core.arrays import Floats
from leafscope.core.messages import Message, Voice
from leafscope.datasets.check.checking import box_counts
from leafscope.datasets.dataset import Dataset, Problem, Sample


def summarise(dataset: Dataset) -> dict[str, Any]:
    def counts(samples: Sequence[Sample]) -> dict[str, Any]:
        classes = dict(zip(dataset.names, box_counts(dataset, samples), strict=True))
        return {"images": len(samples), "boxes": sum(classes.values()), "classes": classes}

    samples = list(dict.fromkeys(dataset.samples))
    sizes = box_sizes(samples)
    spread = np.percentile(sizes, (5, 50, 95)).round(1).tolist() if len(sizes) else [None] * 3
    return {
        **counts(samples),
        "problems": list(map(_as_json, dataset.problems)),
        "formats": list(dataset.formats),
        "splits": {split: counts(members) for split, members in dataset.splits.items()},
        "background": sum(not len(sample.boxes) for sample in samples),
        "leaked": len(dataset.leaked),
        "box_size": dict(zip(("p5", "median", "p95"), spread, strict=True)),
    }


def _as_json(problem: Problem) -> dict[str, Any]:
    return {
        "file": problem.file,
        "line": problem.line,
        "kind": problem.kind,
        "message": Voice(audience="terminal").say(problem.message),
        "message_code": problem.message.code,
        "blocking": problem.blocking,
    }


def box_sizes(samples: Sequence[Sample]) -> Floats:
    """The root of each box's area, in pixels."""
    boxes = np.concatenate([np.zeros((0, 4)), *(sample.boxes for sample in samples)])
    return np.sqrt(geometry.area(boxes))


def problems_by_kind(dataset: Dataset) -> dict[str, list[Problem]]:
    """For people to read: the gravest first, and paths shortened to within the dataset."""
    inside = str(dataset.root / "_")[:-1]
    by_kind = defaultdict(list)
    for problem in sorted(dataset.problems, key=lambda p: (not p.blocking, p.kind != "leak")):
        file = (
            dataset.root.name if problem.file == inside[:-1] else problem.file.removeprefix(inside)
        )
        values = {
            name: value.removeprefix(inside) if isinstance(value, str) else value
            for name, value in problem.message.values.items()
        }
        message = Message(problem.message.code, **values)
        by_kind[problem.kind].append(replace(problem, file=file, message=message))
    return dict(by_kind)
