"""Sources that do not wait: a thread keeps the newest frame, and reconnects when frames stop."""

import time
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass, field
from threading import Condition, Event, Thread
from typing import Any, Generic, TypeVar

from leafscope.core.arrays import Pixels
from leafscope.core.errors import LeafscopeError
from leafscope.inference.video.frames import Frame, Item, Outage, SourceKind, own_copy

Raw = TypeVar("Raw")

_RETRY_SECONDS = 0.5
_POLL_SECONDS = 0.1
_CLOSING_SECONDS = 6
_SILENT = "no frames arrived"


class CameraLostError(Exception):
    """Raised by a connection with a reason that is safe to store."""


@dataclass
class _Mailbox:
    """Where the camera's thread leaves things for the reader. Times are `time.monotonic()`."""

    changed: Condition = field(default_factory=Condition)
    closed: Event = field(default_factory=Event)
    newest: Any = None
    arrived: float = field(default_factory=time.monotonic)
    trouble: str | None = None
    """Why there have been no frames since `arrived`."""
    past_outages: list[tuple[float, float, str]] = field(default_factory=list)
    has_ended: bool = False
    failure: LeafscopeError | None = None


class LiveSource(Generic[Raw]):
    """`connect` opens the camera and yields its frames; it is called again whenever that fails.

    `finish` makes pixels of what `connect` yields, and runs only on frames that are used.
    A silence of `patience` seconds is an outage. So is a reader that is away for `longest_absence`.
    """

    kind: SourceKind = "live"
    length: int | None = None

    def __init__(
        self,
        connect: Callable[[], Iterable[Raw]],
        finish: Callable[[Raw], Pixels],
        label: str,
        *,
        reconnects: bool = True,
        patience: float = 2,
        longest_absence: float = 5,
    ) -> None:
        self._connect = connect
        self._finish = finish
        self._reconnects = reconnects
        self._patience = patience
        self._longest_absence = longest_absence
        self.label = label
        self.identity: str | None = label

    def read(self, stop: Event, skip: int = 0) -> Generator[Item, None, None]:
        mailbox = _Mailbox()
        thread = Thread(target=self._receive, args=[mailbox], daemon=True)
        thread.start()
        try:
            yield from self._deliver(mailbox, stop, skip)
        finally:
            mailbox.closed.set()
            thread.join(_CLOSING_SECONDS)

    def _deliver(self, mailbox: _Mailbox, stop: Event, index: int) -> Generator[Item, None, None]:
        epoch = time.time() - time.monotonic()
        announced: Outage | None = None
        accounted_for: float | None = None
        while not stop.is_set():
            with mailbox.changed:
                mailbox.changed.wait_for(lambda: mailbox.newest is not None, _POLL_SECONDS)
                raw, mailbox.newest = mailbox.newest, None
                past, mailbox.past_outages = mailbox.past_outages, []
                arrived, has_ended = mailbox.arrived, mailbox.has_ended
                if not has_ended and time.monotonic() - arrived > self._patience:
                    mailbox.trouble = mailbox.trouble or _SILENT
                trouble = mailbox.trouble
            if mailbox.failure:
                raise mailbox.failure
            # Read afresh, since a small computer often sets its clock after it has started.
            to_clock = time.time() - time.monotonic()
            for start, end, reason in past:
                yield Outage(start + to_clock, reason, end + to_clock)
                announced, accounted_for = None, end
            if trouble and not announced:
                announced = Outage(arrived + to_clock, trouble)
                yield announced
            if raw is not None and not trouble:
                if accounted_for and arrived - accounted_for > self._longest_absence:
                    yield Outage(
                        accounted_for + to_clock, "detection fell behind", arrived + to_clock
                    )
                accounted_for = arrived
                yield Frame(self._finish(raw), index, arrived + epoch, arrived + to_clock)
                index += 1
            if has_ended:
                break
        if announced:
            yield Outage(announced.start, announced.reason, time.time())

    def _receive(self, mailbox: _Mailbox) -> None:
        has_worked = False
        while not mailbox.closed.is_set():
            trouble = None
            try:
                for raw in self._connect():
                    has_worked = True
                    self._post(mailbox, raw)
                    if mailbox.closed.is_set():
                        return
            except LeafscopeError as error:
                # At the start this is the user's mistake. Later it is a camera that is restarting.
                if not has_worked:
                    mailbox.failure = error
                    return
                trouble = str(error)
            except CameraLostError as error:
                trouble = str(error)
            except Exception as error:
                # An SDK's message may quote the camera's password.
                trouble = f"the camera failed ({type(error).__name__})"
            with mailbox.changed:
                if not self._reconnects:
                    mailbox.failure = LeafscopeError(trouble) if trouble else None
                    mailbox.has_ended = True
                    return
                mailbox.trouble = mailbox.trouble or trouble or "the stream ended"
            mailbox.closed.wait(_RETRY_SECONDS)

    def _post(self, mailbox: _Mailbox, raw: Raw) -> None:
        with mailbox.changed:
            now = time.monotonic()
            if mailbox.trouble or now - mailbox.arrived > self._patience:
                mailbox.past_outages.append((mailbox.arrived, now, mailbox.trouble or _SILENT))
            mailbox.newest, mailbox.arrived, mailbox.trouble = raw, now, None
            mailbox.changed.notify()


def from_camera(
    connect: Callable[[], Iterable[Pixels]], label: str, *, reconnects: bool = True
) -> LiveSource[Pixels]:
    """A live source of the grey or RGB arrays that `connect()` yields. `label` names the camera."""
    return LiveSource(
        lambda: map(own_copy, connect()), lambda rgb: rgb, label, reconnects=reconnects
    )
