"""The photos to train on and to score on: checked, split, and with no leak between them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from leafscope.core.errors import LeafscopeError
from leafscope.datasets.check.checking import Examined, gaps, leaks, usable_photos
from leafscope.datasets.dataset import Dataset, Problem, Progress, Sample, no_progress
from leafscope.datasets.loading.folders import split_named


def for_training(path: Path, seed: int = 0, *, progress: Progress = no_progress) -> Dataset:
    """`train`, `val` and perhaps `test`. A dataset with no val is split here, by `seed`."""
    examined = usable_photos(path, progress)
    if not examined.dataset.splits.keys() & {"train", "all"}:
        held = " and ".join(examined.dataset.splits)
        raise LeafscopeError(f"{path} has only {held}, and no train: run `leafscope dataset split`")
    dataset = _with_val(_without_leaks(examined, progress), examined, seed, progress)
    for split in ("train", "val"):
        if not any(len(sample.boxes) for sample in dataset.splits.get(split, [])):
            raise LeafscopeError(
                f"{path}: {split} has no box{_left_out(dataset)}. Label more photos, or deal "
                "them anew with `leafscope dataset split`"
            )
    return replace(dataset, problems=list(dict.fromkeys([*dataset.problems, *gaps(dataset)])))


def for_scoring(
    path: Path, splits: Sequence[str] | None, seed: int = 0, *, progress: Progress = no_progress
) -> Dataset:
    """The asked splits, as `for_training` gives them. None means test, or else val.

    `("all",)` gives every labelled photo once, under the key `all`, less the leaked ones.
    """
    asked = [split_named(name) or name.strip().lower() for name in splits or ()]
    examined = usable_photos(path, progress)
    dataset = _without_leaks(examined, progress)
    if "all" in asked:
        chosen = {"all": list(dict.fromkeys(dataset.samples))}
        scored = {sample.image for sample in chosen["all"]}
        leaked = [photo for photo in dataset.leaked if photo not in scored]
    else:
        if "test" not in dataset.splits or set(asked) - {"test"}:
            dataset = _with_val(dataset, examined, seed, progress)
        asked = asked or ["test" if "test" in dataset.splits else "val"]
        if missing := [split for split in asked if split not in dataset.splits]:
            raise LeafscopeError(
                f"{path} has no {missing[0]} photos to score{_left_out(dataset)}. "
                f"Its splits: {', '.join([*dataset.splits, 'all'])}"
            )
        chosen = {split: dataset.splits[split] for split in asked}
        saved = {s.image for split in asked for s in examined.dataset.splits.get(split, [])}
        leaked = [photo for photo in dataset.leaked if photo in saved]
    chosen = {split: _checked(samples) for split, samples in chosen.items()}
    if not any(chosen.values()):
        raise LeafscopeError(f"{path} has no photos to score{_left_out(dataset)}")
    return replace(dataset, splits=chosen, leaked=leaked)


def _checked(samples: list[Sample]) -> list[Sample]:
    """A model would be scored against its own opinion, or another model's."""
    return [sample for sample in samples if not sample.model_labelled]


def _without_leaks(examined: Examined, progress: Progress) -> Dataset:
    dataset = examined.dataset
    splits, problems = dict(dataset.splits), list(dataset.problems)
    problems += (problem for problem in gaps(dataset) if problem.kind == "model-labelled")
    leaked: dict[Path, None] = {}
    for split in ("val", "test"):
        found = leaks(examined, split, progress)
        problems += found.values()
        leaked |= dict.fromkeys(found)
        splits[split] = _checked([s for s in splits.get(split, []) if s.image not in found])
    splits = {split: samples for split, samples in splits.items() if samples}
    return replace(dataset, splits=splits, problems=problems, leaked=list(leaked))


def _with_val(dataset: Dataset, examined: Examined, seed: int, progress: Progress) -> Dataset:
    """The dataset with a val split, wherever it has one or one can be made."""
    pool = dataset.splits.get("all") or dataset.splits.get("train")
    if "val" in dataset.splits or not pool:
        return dataset
    from leafscope.datasets.leaks.splitting import (  # SciPy is slow to load.
        DEFAULT_SHARES,
        split_photos,
    )

    kept = {split: samples for split, samples in dataset.splits.items() if split == "test"}
    shares = {split: share for split, share in DEFAULT_SHARES.items() if split not in kept}
    made = split_photos(examined.of(pool), shares, seed=seed, progress=progress)
    made = {split: s if split == "train" else _checked(s) for split, s in made.items()}
    sizes = ", ".join(f"{len(samples)} {split}" for split, samples in made.items())
    note = Problem(
        str(dataset.root), None, "split-made", f"no usable val; seed {seed} gave {sizes}"
    )
    # Where val was train again, its photos are now dealt out, and none is lost.
    in_use = {sample.image for sample in pool}
    return replace(
        dataset,
        splits=made | kept,
        leaked=[photo for photo in dataset.leaked if photo not in in_use],
        problems=[
            *(p for p in dataset.problems if p.kind != "leak" or Path(p.file) not in in_use),
            note,
        ],
    )


def _left_out(dataset: Dataset) -> str:
    unchecked = sum(problem.kind == "model-labelled" for problem in dataset.problems)
    reasons = [f"{len(dataset.leaked)} leaked"] if dataset.leaked else []
    reasons += [f"{unchecked} model-labelled"] if unchecked else []
    return f" ({' and '.join(reasons)} photos are never scored)" if reasons else ""
