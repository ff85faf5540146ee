import shlex
import shutil
import signal
import subprocess
import time
from dataclasses import dataclass

import pytest

from tests.faults.kills import JOBS, Job, Training, kill_and_restart
from tests.systems import posix_only


@dataclass
class Unbroken:
    job: Job
    outcome: object
    seconds: float


@pytest.fixture(scope="module", params=JOBS)
def unbroken(request, tmp_path_factory):
    scratch = tmp_path_factory.mktemp("unbroken")
    job = request.param(scratch)
    seconds = job.finish(scratch / "run")
    return Unbroken(job, job.outcome(scratch / "run"), seconds)


def test_random_kills_lose_and_double_nothing(unbroken, tmp_path):
    kills = 1 if isinstance(unbroken.job, Training) else 3
    assert kill_and_restart(unbroken.job, tmp_path, kills, 1, unbroken.outcome, unbroken.seconds)


@posix_only
def test_ctrl_c_and_a_second_process_end_in_a_message_and_intact_data(unbroken, tmp_path):
    job = unbroken.job
    with job.start(tmp_path) as first:
        # Its first file shows that it has begun, and so that it hears signals.
        while first.poll() is None and not list(tmp_path.glob("out*/[!.]*")):
            time.sleep(0.02)
        with job.start(tmp_path) as second:
            first.send_signal(signal.SIGINT)
            for process in (first, second):
                messages = process.communicate()[1]
                assert messages.strip() and "Traceback" not in messages, messages
    job.assert_intact(tmp_path)
    job.finish(tmp_path)
    assert job.outcome(tmp_path) == unbroken.outcome


def test_a_read_only_and_then_a_full_disk_are_named_and_lose_nothing(unbroken, tmp_path):
    disk, job = tmp_path / "disk", unbroken.job
    disk.mkdir()
    own_mounts = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = f"mount -t tmpfs -o ro none {shlex.quote(str(disk))}"
    if not shutil.which("unshare") or subprocess.run([*own_mounts, mount]).returncode:
        pytest.skip("this machine does not let a test mount a small disk of its own")
    command = shlex.join(job.command(disk))
    script = f"""
        {mount}; {command} 2> read-only; echo "status $?" >> read-only
        mount -o remount,rw,size=200k disk; {command} 2> full; echo "status $?" >> full
        mount -o remount,size=300m disk; {command} && cp -r disk after
    """
    done = subprocess.run([*own_mounts, script], cwd=tmp_path, capture_output=True, text=True)
    for name, causes in [("read-only", ["Read-only", "is read-only"]), ("full", ["space", "full"])]:
        messages = (tmp_path / name).read_text()
        assert messages.endswith("status 2\n") and "Traceback" not in messages, messages
        assert any(cause in messages for cause in causes), messages
    assert done.returncode == 0, done.stderr
    assert job.outcome(tmp_path / "after") == unbroken.outcome
