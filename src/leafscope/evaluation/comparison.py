"""Several detectors in one table, with their curves overlaid."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from leafscope.core.images import read_image
from leafscope.core.outputs import atomic_path, write_text
from leafscope.core.tables import write_csv
from leafscope.datasets.dataset import Dataset
from leafscope.evaluation.curves import f1_png, precision_recall_png
from leafscope.evaluation.evaluating import evaluate_model
from leafscope.evaluation.metrics import HEADINGS, Scores
from leafscope.inference.detector import Detector
from leafscope.inference.loading import LoadedModel
from leafscope.inference.model_file import Tiling

_COSTS = {"parameters": "{:,}", "gflops": "{:.2f}", "mb": "{:.1f}", "fps": "{:.1f}"}
COLUMNS = ("name", "seeds", *HEADINGS.values(), "parameters", "GFLOPs", "MB", "FPS")


@dataclass(frozen=True)
class Entry:
    name: str
    seeds: list[Scores]
    costs: dict[str, float] = field(default_factory=dict)
    """Those of parameters, gflops, mb and fps that are known."""

    def as_json(self) -> dict[str, Any]:
        """Means over the seeds; `_sd` is the sample standard deviation."""
        row: dict[str, Any] = {"name": self.name, "seeds": len(self.seeds)}
        for key in HEADINGS:
            values = [scores.figures[key] or 0 for scores in self.seeds]
            row[key] = float(np.mean(values))
            row[f"{key}_sd"] = float(np.std(values, ddof=1)) if len(values) > 1 else None
        return row | {key: self.costs.get(key) for key in _COSTS}

    def as_cells(self) -> list[str]:
        row = self.as_json()
        spreads = {
            k: "" if row[f"{k}_sd"] is None else f" ± {row[f'{k}_sd']:.3f}" for k in HEADINGS
        }
        figures = (f"{row[key]:.3f}{spreads[key]}" for key in HEADINGS)
        costs = ("–" if row[key] is None else form.format(row[key]) for key, form in _COSTS.items())
        return [self.name, str(row["seeds"]), *figures, *costs]


def running_costs(
    model: LoadedModel, photo: Path, tiling: Tiling | None = None
) -> dict[str, float]:
    """The file's size, and photos a second from array to boxes."""
    detector, pixels = Detector(model, tiling=tiling), read_image(photo)
    detector(pixels)
    seconds: list[float] = []
    while len(seconds) < 3 or (sum(seconds) < 1 and len(seconds) < 20):
        began = time.perf_counter()
        detector(pixels)
        seconds.append(time.perf_counter() - began)
    return {"mb": model.path.stat().st_size / 1e6, "fps": 1 / float(np.median(seconds))}


def score_model(model: LoadedModel, dataset: Dataset, tiling: Tiling | None) -> Entry:
    scores = evaluate_model(model, dataset, tiling=tiling).scores()
    name = model.title + (f", tile {tiling.size}, overlap {tiling.overlap:g}" if tiling else "")
    return Entry(name, [scores], running_costs(model, dataset.samples[0].image, tiling))


def _as_markdown(text: str) -> str:
    return "".join(f"\\{c}" if c in "\\|<>*_`[]" else c for c in " ".join(text.split()))


def write_comparison(folder: Path, entries: Sequence[Entry]) -> None:
    rows = [entry.as_json() for entry in entries]
    write_csv(folder / "table.csv", list(rows[0]), (row.values() for row in rows))
    lines = [COLUMNS, ["---"] * len(COLUMNS), *(map(_as_markdown, e.as_cells()) for e in entries)]
    write_text(folder / "table.md", "".join(f"| {' | '.join(line)} |\n" for line in lines))
    precisions = {e.name: np.mean([s.precision_by_recall for s in e.seeds], 0) for e in entries}
    f1s = {e.name: np.mean([s.f1_by_confidence for s in e.seeds], 0) for e in entries}
    for name, png in (("pr.png", precision_recall_png(precisions)), ("f1.png", f1_png(f1s))):
        with atomic_path(folder / name) as draft:
            draft.write_bytes(png)
