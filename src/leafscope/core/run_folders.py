"""Giving each run a folder of its own, even when several start at once."""

import itertools
from collections.abc import Collection
from pathlib import Path

MARKER = ".leafscope-run"


def claim_folder(wanted: Path, outputs: Collection[str], owner: str = "") -> Path:
    """The first of `wanted`, `wanted-2`… that is `owner`'s, or that can be made so.

    A folder is taken if another has claimed it, or if one of the patterns `outputs` finds earlier
    results in it. The user's other files may stay there.
    """
    wanted = wanted.resolve()
    # Beside the working folder is somebody else's place.
    stem = wanted / "run" if wanted == Path.cwd() or not wanted.name else wanted
    numbered = (stem.with_name(f"{stem.name}-{n}") for n in itertools.count(2))
    for folder in itertools.chain([wanted], numbered):
        if owner and owner_of(folder) == owner:
            break
        if any(any(folder.glob(pattern)) for pattern in outputs):
            continue
        folder.mkdir(parents=True, exist_ok=True)
        try:
            with (folder / MARKER).open("x", encoding="utf-8") as marker:
                marker.write(owner)
        except FileExistsError:
            continue
        break
    return folder


def owner_of(folder: Path) -> str | None:
    try:
        return (folder / MARKER).read_text(encoding="utf-8", errors="replace")
    except (FileNotFoundError, NotADirectoryError):
        return None


def release_if_unused(folder: Path, outputs: Collection[str]) -> bool:
    """So that a run which wrote nothing does not use up the folder's name."""
    is_unused = not any(any(folder.glob(pattern)) for pattern in outputs)
    if is_unused:
        (folder / MARKER).unlink(missing_ok=True)
    return is_unused
