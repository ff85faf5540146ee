"""Answers that many viewers ask for at once, worked out once."""

import asyncio
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

_MOST_TIME_SPENT = 0.03
_MOST_STRETCH = 4
_MOST_KEPT = 64


@dataclass
class _Answer:
    body: bytes = b""
    expires: float = 0
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class SharedAnswers:
    def __init__(self) -> None:
        self._answers: dict[Hashable, _Answer] = {}

    async def get(self, key: Hashable, seconds: float, make: Callable[[], bytes]) -> bytes:
        """An answer lasts for `seconds`, or longer where it was costly."""
        if len(self._answers) > _MOST_KEPT:
            self._answers.clear()
        answer = self._answers.setdefault(key, _Answer())

        def renew() -> None:
            began = time.thread_time()
            answer.body = make()
            earned = min((time.thread_time() - began) / _MOST_TIME_SPENT, _MOST_STRETCH * seconds)
            answer.expires = time.monotonic() + max(seconds, earned)

        async with answer.lock:
            if time.monotonic() >= answer.expires:
                await asyncio.to_thread(renew)
        return answer.body
