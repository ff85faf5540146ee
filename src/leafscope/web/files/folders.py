"""The folders that the page may read."""

import itertools
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from leafscope.core.errors import LeafscopeError
from leafscope.core.messages import Message
from leafscope.web.errors import ForbiddenError, NotFoundError

_DEPTH = 2
_MOST_CHOICES = 300


@dataclass(frozen=True)
class PathChoice:
    path: Path
    label: str


class Folders:
    def __init__(self, roots: Sequence[Path]) -> None:
        for root in roots:
            if not root.is_dir():
                raise LeafscopeError(Message("files.no-such-folder", folder=root))
        self._roots = list(dict.fromkeys(root.resolve() for root in roots))
        self._spellings = [*self._roots, *(root.absolute() for root in roots)]

    def hold(self, path: Path) -> bool:
        """By where it really lies, so that neither `..` nor a link leads out."""
        real = Path(os.path.realpath(path))
        return any(real.is_relative_to(root) for root in self._roots)

    def allowed(self, text: str) -> Path:
        """What lies outside is refused in the same words whether it exists or not."""
        if "\0" in text:
            raise ForbiddenError(Message("web.outside-folders"))
        # By its spelling first: on Windows, merely resolving \\host\share contacts that host.
        path = Path(os.path.abspath(text))  # noqa: PTH100
        if not (any(map(path.is_relative_to, self._spellings)) and self.hold(path)):
            raise ForbiddenError(Message("web.outside-folders"))
        if not os.path.exists(path):  # noqa: PTH110
            raise NotFoundError(Message("files.not-found", path=text))
        return path.resolve()

    def choices(self, suffixes: Sequence[str] = ()) -> list[PathChoice]:
        """The folders near the top or, given `suffixes`, such files in them."""
        choices: list[PathChoice] = []
        for root in self._roots:
            found = itertools.chain([root], self._below(root, _DEPTH, suffixes))
            wanted = (path for path in found if path.is_dir() != bool(suffixes))
            for path in itertools.islice(wanted, _MOST_CHOICES):
                choices.append(PathChoice(path, path.relative_to(root.parent).as_posix()))
        return choices

    def _below(self, folder: Path, depth: int, suffixes: Sequence[str]) -> Iterator[Path]:
        # One share that is away must not take the page with it.
        with suppress(OSError), os.scandir(folder) as entries:
            # Backwards, because names are often dates.
            for entry in sorted(entries, key=lambda entry: entry.name, reverse=True):
                path = Path(entry.path)
                if entry.name.startswith(".") or (entry.is_symlink() and not self.hold(path)):
                    continue
                if entry.is_dir() and depth:
                    yield path
                    yield from self._below(path, depth - 1, suffixes)
                elif path.suffix.lower() in suffixes:
                    yield path
