"""`dataset check` from Python."""

from dataclasses import dataclass
from pathlib import Path

from leafscope.datasets.check.checking import box_counts, check
from leafscope.datasets.dataset import Dataset, Problem


@dataclass(frozen=True)
class DatasetCheck:
    dataset: Dataset
    images: int
    boxes: int
    classes: dict[str, int]
    """Boxes by class name."""
    problems: list[Problem]
    report: Path | None

    @property
    def is_usable(self) -> bool:
        """Whether it has boxes, and no problem that training and scoring would refuse."""
        return self.boxes > 0 and not any(problem.blocking for problem in self.problems)


def check_dataset(data: str | Path, *, out: str | Path | None = None) -> DatasetCheck:
    """Check a dataset's folder or data.yaml. With `out`, also write the report to that folder."""
    dataset, report = check(Path(data)), None
    if out is not None:
        # Matplotlib is slow to load.
        from leafscope.datasets.check.report import write_check_report

        report = write_check_report(dataset, Path(out))
    samples = list(dict.fromkeys(dataset.samples))
    classes = dict(zip(dataset.names, box_counts(dataset, samples), strict=True))
    return DatasetCheck(
        dataset, len(samples), sum(classes.values()), classes, dataset.problems, report
    )
