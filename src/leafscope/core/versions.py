"""Every stored format carries a version."""

from pathlib import Path

from leafscope.core.errors import LeafscopeError


def refuse_newer(source: Path, version: int, known: int) -> None:
    if version > known:
        raise LeafscopeError(
            f"{source} has format version {version}, and this leafscope reads up to {known}: "
            "upgrade leafscope"
        )
