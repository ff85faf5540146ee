"""Long work in threads of its own, which reports its progress and can be cancelled."""

import logging
import sqlite3
import threading
import uuid
from collections.abc import Callable
from typing import Any, Literal, TypeAlias

from leafscope.core.errors import LeafscopeError
from leafscope.core.messages import Message, Voice, message_of
from leafscope.records.jobs import Job
from leafscope.web.errors import BusyError, ConflictError, NotFoundError

State: TypeAlias = Literal["running", "done", "cancelled", "failed"]
_MOST_OF_A_KIND = 4
_MOST_REMEMBERED = 200
_log = logging.getLogger(__name__)


class Task:
    def __init__(
        self, work: Callable[["Task"], object], total: int | None, on_cancel: Callable[[], object]
    ) -> None:
        self.id = uuid.uuid4().hex
        self.state: State = "running"
        self.done = 0
        self.total = total
        """None for work that goes on until it is stopped."""
        self.cause: Message | None = None
        """Why it failed, or what it is waiting for."""
        self.stop = threading.Event()
        self._on_cancel = on_cancel
        self.thread = threading.Thread(target=self._run, args=[work], daemon=True)

    @property
    def is_running(self) -> bool:
        return self.state == "running"

    @property
    def trouble(self) -> str | None:
        return Voice(audience="page").say(self.cause) if self.cause else None

    def cancel(self) -> None:
        self.stop.set()
        self._on_cancel()

    def _run(self, work: Callable[["Task"], object]) -> None:
        try:
            work(self)
        except (LeafscopeError, OSError, sqlite3.DatabaseError) as error:
            _log.error("Error: %s", error)
            self.cause, self.state = message_of(error), "failed"
        except Exception:
            _log.exception("A task failed")
            self.cause, self.state = Message("web.unexpected-fault"), "failed"
        else:
            self.state = "cancelled" if self.stop.is_set() else "done"


class Tasks:
    """The latest task for each subject, such as ("survey", 3)."""

    def __init__(self) -> None:
        self._latest: dict[tuple[str, object], Task] = {}
        self._lock = threading.Lock()

    def start(
        self,
        kind: str,
        subject: object,
        work: Callable[[Task], object],
        total: int | None,
        on_cancel: Callable[[], object] = lambda: None,
    ) -> Task:
        with self._lock:
            if (earlier := self.of(kind, subject)) and earlier.is_running:
                raise ConflictError(Message("web.already-running"))
            self.require_room(kind)
            ended = [key for key, task in self._latest.items() if not task.is_running]
            for key in ended[:-_MOST_REMEMBERED]:
                del self._latest[key]
            task = self._latest[kind, subject] = Task(work, total, on_cancel)
            task.thread.start()
            return task

    def start_job(self, kind: str, subject: object, job: Job[Any]) -> Task:
        """Run a job, whose progress and cancelling become the task's."""

        def work(task: Task) -> None:
            def follow(done: int) -> None:
                task.done, task.total, task.cause = done, job.total, job.waiting_for

            job.run(follow)

        return self.start(kind, subject, work, job.total, job.stop)

    def require_room(self, kind: str) -> None:
        running = [key[0] for key, task in self._latest.copy().items() if task.is_running]
        if running.count(kind) >= _MOST_OF_A_KIND:
            raise BusyError

    def of(self, kind: str, subject: object) -> Task | None:
        return self._latest.get((kind, subject))

    def find(self, task_id: str) -> Task:
        for task in self._latest.copy().values():
            if task.id == task_id:
                return task
        raise NotFoundError(Message("web.no-such-task"))

    def close(self) -> None:
        """Let each end in good order, with its records and its report written."""
        running = [task for task in self._latest.copy().values() if task.is_running]
        for task in running:
            task.cancel()
        for task in running:
            task.thread.join()
