"""Choosing where results go."""

from collections.abc import Iterable
from pathlib import Path

from leafscope.core.outputs import new_folder


def folder_without(wanted: Path, outputs: Iterable[str]) -> Path:
    """`wanted`, unless it holds a file that one of the patterns matches: then `wanted-2`…"""
    if not any(any(wanted.glob(pattern)) for pattern in outputs):
        wanted.mkdir(parents=True, exist_ok=True)
        return wanted
    # Beside "." is somebody else's place.
    return new_folder(wanted / "run" if wanted.name in ("", "..") else wanted)
