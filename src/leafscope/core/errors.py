"""Errors that a user can mend. Commands show them as one message, with no traceback."""

from pathlib import Path


class LeafscopeError(Exception):
    """Wrong usage or unusable input. The message names the cause and, if it can, the cure."""


class UnreadableImageError(LeafscopeError):
    """One picture cannot be read whole. A run over many names it and goes on."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(path, reason)
        self.path = path
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.path}: {self.reason}"
