"""Running any job from the terminal: its progress, and its stopping in good order."""

import signal
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from leafscope.cli.output import progress_bar

if TYPE_CHECKING:
    from leafscope.records.jobs import Job

Result = TypeVar("Result")
# SIGHUP is a closed terminal, and SIGBREAK a closed console on Windows.
_STOPS = [
    getattr(signal, name)
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
    if hasattr(signal, name)
]


def run_job(
    job: "Job[Result]", describe: Callable[[], str], seconds: float | None = None
) -> Result:
    """Ctrl-C, SIGTERM, a closed terminal and the time limit all stop it with its records whole."""

    def stop(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A second Ctrl-C does not wait.
        # From a thread, because the interrupted one may hold the flag's lock.
        threading.Thread(target=job.stop).start()

    # A signal that `nohup` or a service manager has turned off stays off.
    heeded = [n for n in _STOPS if n == signal.SIGINT or signal.getsignal(n) != signal.SIG_IGN]
    before = {number: signal.signal(number, stop) for number in heeded}
    try:
        with progress_bar() as bar:
            task = bar.add_task(describe(), total=job.total)
            return job.run(
                lambda done: bar.update(
                    task, completed=done, total=job.total, description=describe()
                ),
                seconds,
            )
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
