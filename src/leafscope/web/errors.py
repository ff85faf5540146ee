"""Refusals that have an HTTP status of their own. Any other LeafscopeError is a 400."""

from leafscope.core.errors import LeafscopeError
from leafscope.core.messages import Message


class RefusalError(LeafscopeError):
    status = 400


class ForbiddenError(RefusalError):
    status = 403


class NotFoundError(RefusalError):
    status = 404


class ConflictError(RefusalError):
    status = 409


class TooLargeError(RefusalError):
    status = 413


class BusyError(RefusalError):
    status = 503

    def __init__(self) -> None:
        super().__init__(Message("web.busy"))


class DiskFullError(RefusalError):
    status = 507
