"""Errors that a user can mend. Commands show them as one message, with no traceback."""

from pathlib import Path

from leafscope.core.messages import Message


class LeafscopeError(Exception):
    """Wrong usage or unusable input. The message names the cause and, if it can, the cure."""

    def __init__(self, message: Message) -> None:
        super().__init__(message)
        self.message = message

    def __str__(self) -> str:
        return str(self.message)


class UnreadableImageError(LeafscopeError):
    """One picture cannot be read whole. A run over many names it and goes on."""

    def __init__(self, path: Path, reason: Message) -> None:
        self.path, self.reason = path, reason
        super().__init__(Message("core.about-file", file=path, cause=self.reason))

    def __reduce__(self) -> tuple[type, tuple[Path, Message]]:
        return type(self), (self.path, self.reason)
