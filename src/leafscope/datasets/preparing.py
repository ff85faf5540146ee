"""The photos to train on and to score on: checked, split, and with no leak between them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from leafscope.core.errors import LeafscopeError
from leafscope.core.messages import Message
from leafscope.datasets.check.checking import Examined, gaps, leaks, usable_photos
from leafscope.datasets.dataset import SPLITS, Dataset, Problem, Progress, Sample, no_progress
from leafscope.datasets.folds import Folds, deal_folds
from leafscope.datasets.leaks.likeness import Likeness
from leafscope.datasets.loading.folders import split_named

FEW_PHOTOS = 100
"""With no more than this, a val split would be too small to trust and too dear to spare."""
_FOLDS = 4


def for_training(path: Path, seed: int = 0, *, progress: Progress = no_progress) -> Dataset:
    """`train`, `val` and perhaps `test`. A dataset with no val is split here, by `seed`."""
    return for_learning(path, seed, use_all=False, progress=progress)[0]


def for_learning(
    path: Path, seed: int = 0, *, use_all: bool | None = None, progress: Progress = no_progress
) -> tuple[Dataset, Folds]:
    """As `for_training`, but a few photos with no val all stay in `train`, and are given folds."""
    examined = usable_photos(path, progress)
    if not examined.dataset.splits.keys() & {"train", "all"}:
        raise LeafscopeError(
            Message("training.no-train", data=path, splits=examined.dataset.splits)
        )
    dataset = _without_leaks(examined, progress)
    pool = dataset.splits.get("all") or dataset.splits.get("train", [])
    if use_all is None:
        use_all = len(_checked(pool)) <= FEW_PHOTOS
    folds: Folds = ()
    if use_all and pool and "val" not in dataset.splits:
        dataset, folds = _with_folds(dataset, examined.of(pool), progress)
    else:
        dataset = _with_val(dataset, examined, seed, progress)
    for split in ("train",) if folds else ("train", "val"):
        if not any(len(sample.boxes) for sample in dataset.splits.get(split, [])):
            fault = Message("training.split-has-no-box", data=path, split=split)
            raise LeafscopeError(_with_left_out(fault, dataset))
    problems = list(dict.fromkeys([*dataset.problems, *gaps(dataset)]))
    return replace(dataset, problems=problems), folds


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
            known = [*dataset.splits, "all"]
            fault = Message("training.no-such-split", data=path, split=missing[0], splits=known)
            raise LeafscopeError(_with_left_out(fault, dataset))
        chosen = {split: dataset.splits[split] for split in asked}
        saved = {s.image for split in asked for s in examined.dataset.splits.get(split, [])}
        leaked = [photo for photo in dataset.leaked if photo in saved]
    chosen = {split: _checked(samples) for split, samples in chosen.items()}
    if not any(chosen.values()):
        raise LeafscopeError(
            _with_left_out(Message("training.nothing-to-score", data=path), dataset)
        )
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
    # SciPy is slow to load.
    from leafscope.datasets.leaks.splitting import DEFAULT_SHARES, split_photos

    kept = dataset.splits.keys() & {"test"}
    shares = {split: share for split, share in DEFAULT_SHARES.items() if split not in kept}
    made = split_photos(examined.of(pool), shares, seed=seed, progress=progress)
    made = {split: s if split == "train" else _checked(s) for split, s in made.items()}
    sizes = {split: len(made.get(split, [])) for split in SPLITS}
    note = Problem(str(dataset.root), None, "split-made", Message("training.split-made", **sizes))
    dataset = _dealt(dataset, pool, made)
    return replace(dataset, problems=[*dataset.problems, note])


def _with_folds(
    dataset: Dataset, photos: Sequence[Likeness], progress: Progress
) -> tuple[Dataset, Folds]:
    from leafscope.datasets.leaks.grouping import group_photos  # SciPy is slow to load.

    samples = [photo.sample for photo in photos]
    folds = deal_folds(samples, group_photos(photos, [], progress), _FOLDS)
    if not folds:
        raise LeafscopeError(Message("training.too-few-photos", data=dataset.root))
    return _dealt(dataset, samples, {"train": samples}), folds


def _dealt(dataset: Dataset, pool: Sequence[Sample], made: dict[str, list[Sample]]) -> Dataset:
    # Where val was train again, its photos are now dealt out, and none is lost.
    in_use = {sample.image for sample in pool}
    return replace(
        dataset,
        splits=made | {split: each for split, each in dataset.splits.items() if split == "test"},
        leaked=[photo for photo in dataset.leaked if photo not in in_use],
        problems=[p for p in dataset.problems if p.kind != "leak" or Path(p.file) not in in_use],
    )


def _with_left_out(fault: Message, dataset: Dataset) -> Message:
    unchecked = sum(problem.kind == "model-labelled" for problem in dataset.problems)
    if dataset.leaked:
        fault = Message("training.and-leaked", fault=fault, count=len(dataset.leaked))
    return Message("training.and-unchecked", fault=fault, count=unchecked) if unchecked else fault
