"""The watcher behind a real Samba server, which this test starts on loopback."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack
from pathlib import Path

import pytest

from leafscope.simulate.flight import Patch, fly, grow_field
from leafscope.simulate.flight_photos import write_boundaries, write_photos
from tests.survey.scenes import LOW, SMALL_FRAME

SMBD = shutil.which("smbd") or shutil.which("smbd", path="/usr/sbin")
FOLDERS = ("private dir", "lock directory", "state directory", "cache directory", "pid directory")

pytestmark = pytest.mark.skipif(
    not (SMBD and shutil.which("smbclient")), reason="Samba's smbd and smbclient are not installed"
)


def wait_until(condition, *processes):
    deadline = time.monotonic() + 120
    while not condition():
        assert all(process.poll() is None for process in processes), "a process ended early"
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def start():
    with ExitStack() as cleanup:

        def started(*command, **options):
            process = cleanup.enter_context(subprocess.Popen(list(map(str, command)), **options))
            cleanup.callback(process.terminate)
            return process

        yield started


@pytest.fixture
def samba(tmp_path_factory, start):
    """The shared folder, and a function that copies a file into it over SMB."""
    import pwd

    home = tmp_path_factory.mktemp("smb")
    share, settings = home / "share", home / "smb.conf"
    share.mkdir()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    lines = [
        "[global]",
        *("interfaces = 127.0.0.1", "bind interfaces only = yes", f"smb ports = {port}"),
        *("disable netbios = yes", "multicast dns register = no", "load printers = no"),
        *("map to guest = bad user", f"guest account = {pwd.getpwuid(os.getuid()).pw_name}"),
        *(f"{name} = {home}" for name in FOLDERS),
        *(f"ncalrpc dir = {home}/rpc", f"log file = {home}/log"),
        *("[drone]", f"path = {share}", "guest ok = yes", "read only = no"),
    ]
    settings.write_text("\n".join(lines) + "\n")
    # In a session of its own, because smbd signals its whole process group when it ends.
    flags = "--foreground", "--no-process-group", "-s", settings, "-l", home
    server = start(SMBD, *flags, stdin=subprocess.PIPE, start_new_session=True)

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    wait_until(is_listening, server)
    address = "//127.0.0.1/drone", "-p", port, "-N", "-s", settings
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    client = start("smbclient", *address, stdin=subprocess.PIPE, bufsize=0, **quiet)

    def copy(content, name):
        # A file of its own, since the client may still be reading the one before.
        outgoing = home / uuid.uuid4().hex
        outgoing.write_bytes(content)
        client.stdin.write(f"put {outgoing} {name}\n".encode())
        arrived = share / name
        wait_until(lambda: arrived.exists() and arrived.read_bytes() == content, server, client)

    return share, copy


def test_a_slow_copy_and_a_killed_watcher_give_the_result_of_run(samba, start, leafscope, tmp_path):
    share, copy = samba
    plots = Patch("west", 0, 0, 2.4, 0.9, 70), Patch("east", 3, 0, 4.6, 1.8, 200)
    field = grow_field(plots)
    shots = fly(plots, 6, 8, height=LOW, size=SMALL_FRAME)
    photos = [path for path, _ in write_photos(tmp_path / "card", field, shots)]
    write_boundaries(tmp_path / "plots.geojson", field)
    options = "--height", LOW, "--plots", tmp_path / "plots.geojson", "--model", "demo-shoots"
    options += ("--json",)
    log = tmp_path / "log"

    def watch():
        command = sys.executable, "-m", "leafscope", "survey", "watch", share, *options
        with log.open("a") as messages:
            return start(*command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=messages)

    def counted():
        lines = log.read_text().splitlines()
        return [line.partition(":")[0] for line in lines if line.startswith("SIM_")]

    def copy_slowly(photo: Path, midway=lambda: time.sleep(0.01)):
        whole = photo.read_bytes()
        half = whole[: len(whole) // 2]
        is_preallocated = photos.index(photo) % 2 == 0
        copy(half.ljust(len(whole), b"\0") if is_preallocated else half, photo.name)
        midway()
        copy(whole, photo.name)

    def kill_and_restart():
        wait_until(lambda: len(counted()) >= 48, watchers[0])
        watchers[0].kill()
        watchers[0].wait()
        watchers.append(watch())
        wait_until(lambda: "After 48" in log.read_text().split("Watching")[-1], watchers[1])

    watchers = [watch()]
    wait_until(lambda: "Watching" in log.read_text(), watchers[0])
    for photo in photos[:48]:
        copy_slowly(photo)
    copy_slowly(photos[48], kill_and_restart)
    for photo in photos[49:]:
        copy_slowly(photo)
    wait_until(lambda: len(counted()) >= 96, watchers[1])
    watchers[1].send_signal(signal.SIGINT)
    watched = json.loads(watchers[1].communicate(timeout=300)[0])

    assert watchers[1].returncode == 0
    assert sorted(counted()) == [photo.name for photo in photos]
    fresh = "--store", tmp_path / "fresh.sqlite", "--out", tmp_path / "run"
    assert watched == json.loads(leafscope("survey", "run", share, *options, *fresh).stdout)
    assert [plot["photos"] for plot in watched["plots"]] == [48, 48]
    assert [folder.name for folder in (tmp_path / "runs").iterdir()] == ["survey"]
    for table in ("photos.csv", "plots.geojson"):
        ran = (tmp_path / "run" / table).read_bytes()
        assert (tmp_path / "runs" / "survey" / table).read_bytes() == ran
