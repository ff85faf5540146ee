"""Sources that do not wait: a thread keeps the newest frame, and reconnects when frames stop."""

import time
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass, field
from threading import Condition, Event, Thread
from typing import Any, Generic, TypeVar

from leafscope.core.arrays import Pixels
from leafscope.core.errors import LeafscopeError
from leafscope.core.messages import Message
from leafscope.inference.video.addresses import identity_of_label
from leafscope.inference.video.frames import Frame, Item, Outage, SourceKind, own_copy

Raw = TypeVar("Raw")

_RETRY_SECONDS = 0.5
# Cameras lock an account that gives a wrong password too often.
_RETRY_SECONDS_IF_REFUSED = 3
_POLL_SECONDS = 0.1
_CLOSING_SECONDS = 6
_SILENT = Message("video.no-frames")


class CameraLostError(Exception):
    """Raised by a connection with a reason that is safe to store."""

    def __init__(self, message: Message) -> None:
        self.message = message
        super().__init__(self.message)


@dataclass
class _Mailbox:
    """Where the camera's thread leaves things for the reader. Times are `time.monotonic()`."""

    changed: Condition = field(default_factory=Condition)
    closed: Event = field(default_factory=Event)
    newest: Any = None
    arrived: float = field(default_factory=time.monotonic)
    trouble: Message | None = None
    """Why there have been no frames since `arrived`."""
    past_outages: list[tuple[float, float, Message]] = field(default_factory=list)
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
        identity: str | None = None,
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
        self.identity: str | None = identity or label
        self.is_trusted = False
        """Whether a refusal before the first frame is a camera that is still starting."""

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
        announced: tuple[float, Message] | None = None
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
                announced = arrived, trouble
                yield Outage(arrived + to_clock, trouble)
            if raw is not None and not trouble:
                if accounted_for and arrived - accounted_for > self._longest_absence:
                    reason = Message("video.fell-behind")
                    yield Outage(accounted_for + to_clock, reason, arrived + to_clock)
                accounted_for = arrived
                yield Frame(self._finish(raw), index, arrived + epoch, arrived + to_clock)
                index += 1
            if has_ended:
                break
        if announced:
            start, reason = announced
            yield Outage(time.time() - (time.monotonic() - start), reason, time.time())

    def _receive(self, mailbox: _Mailbox) -> None:
        has_worked = self.is_trusted
        while not mailbox.closed.is_set():
            trouble, pause = None, _RETRY_SECONDS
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
                trouble, pause = error.message, _RETRY_SECONDS_IF_REFUSED
            except CameraLostError as error:
                trouble = error.message
            except Exception as error:
                # An SDK's message may quote the camera's password.
                trouble = Message("video.camera-failed", kind=type(error).__name__)
            with mailbox.changed:
                if not self._reconnects:
                    mailbox.failure = LeafscopeError(trouble) if trouble else None
                    mailbox.has_ended = True
                    return
                mailbox.trouble = mailbox.trouble or trouble or Message("video.stream-ended")
            mailbox.closed.wait(pause)

    def _post(self, mailbox: _Mailbox, raw: Raw) -> None:
        with mailbox.changed:
            now = time.monotonic()
            if mailbox.trouble or now - mailbox.arrived > self._patience:
                mailbox.past_outages.append((mailbox.arrived, now, mailbox.trouble or _SILENT))
            mailbox.newest, mailbox.arrived, mailbox.trouble = raw, now, None
            mailbox.changed.notify()


def from_camera(
    connect: Callable[[], Iterable[Pixels]],
    label: str,
    *,
    bgr: bool = False,
    reconnects: bool = True,
) -> LiveSource[Pixels]:
    """A live source of the arrays that `connect()` yields. `label` names the camera.

    The arrays are grey or RGB, or with `bgr` in OpenCV's order.
    """

    def copies() -> Iterable[Pixels]:
        return (own_copy(array, bgr=bgr) for array in connect())

    identity = identity_of_label(label)
    return LiveSource(copies, lambda rgb: rgb, label, identity=identity, reconnects=reconnects)
