"""A walk's nozzles: each frame's decision, told to the sprayer, the listener and the records."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from leafscope.core.arrays import Floats
from leafscope.inference.video.frames import Frame
from leafscope.records.events import Event, Listener, Record
from leafscope.records.recorder import Outputs
from leafscope.scout.ground.places import Place
from leafscope.scout.spray.nozzles import Nozzles, Sprayer


class Spraying:
    """With no `nozzles` it does nothing. Its methods return an event where the decision changed."""

    def __init__(self, nozzles: Nozzles | None, listener: Listener, *, simulated: bool) -> None:
        self._nozzles, self._listener, self._simulated = nozzles, listener, simulated
        self.opened = [False] * nozzles.count if nozzles else []
        self._sprayer: Sprayer | None = None

    @contextmanager
    def connected(self, outputs: Outputs) -> Iterator[None]:
        if not (self._nozzles and outputs.mqtt):
            yield
            return
        with closing(Sprayer(outputs.mqtt, self._nozzles.count, outputs.notify)) as self._sprayer:
            try:
                yield
            finally:
                self._sprayer = None

    def aim(self, frame: Frame, place: Place, diseased: Floats, arrived: float) -> list[Event]:
        if not self._nozzles:
            return []
        if frame.image:
            self._nozzles.forget()
        opened = self._nozzles.decide(diseased, frame.pixels.shape[1], frame.time)
        if self._sprayer:
            self._sprayer.command(opened, time.time() - arrived)
        when = {"image": place.image} if place.image else {"time": place.time}
        return self._tell(opened, {"frame": frame.index, **when}, frame.clock)

    def close_all(self) -> list[Event]:
        if not self._nozzles:
            return []
        self._nozzles.forget()
        if self._sprayer:
            self._sprayer.close_all()
        return self._tell([False] * self._nozzles.count, {"frame": None}, None)

    def _tell(self, opened: list[bool], when: Record, clock: float | None) -> list[Event]:
        body = {**when, "open": opened, "simulated": self._simulated}
        self._listener(body)
        has_changed, self.opened = opened != self.opened, opened
        return [Event("nozzles", body, clock)] if has_changed else []
