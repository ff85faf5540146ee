import sqlite3
import subprocess
import sys
from contextlib import closing
from types import SimpleNamespace

import pytest

from leafscope.core.errors import LeafscopeError
from leafscope.records.store import FORMAT_VERSION, default_store_path, open_store, transaction

WRITER = """
import sys
from pathlib import Path
from leafscope.records.store import open_store, transaction
with open_store(Path(sys.argv[1])) as store:
    store.execute("CREATE TABLE IF NOT EXISTS tally (n)")
    for _ in range(25):
        with transaction(store):
            rows = store.execute("SELECT count(*) FROM tally").fetchone()
            store.execute("INSERT INTO tally VALUES (?)", rows)
    if sys.argv[2:]:
        with transaction(store):
            store.execute("DELETE FROM tally")
            print("halfway", flush=True)
            input()
"""


def tally(path):
    with open_store(path) as store:
        return [row["n"] for row in store.execute("SELECT n FROM tally")]


def test_a_new_store_is_versioned_and_enforces_its_keys():
    with open_store() as store:
        settings = "user_version", "journal_mode", "foreign_keys"
        got = [store.execute(f"PRAGMA {name}").fetchone()[0] for name in settings]
    assert got == [FORMAT_VERSION, "wal", 1]
    assert default_store_path().is_file()


def test_a_failed_transaction_leaves_nothing():
    with open_store() as store:
        store.execute("CREATE TABLE tally (n)")
        with pytest.raises(KeyboardInterrupt), transaction(store):
            store.execute("INSERT INTO tally VALUES (1)")
            raise KeyboardInterrupt
    assert tally(None) == []


@pytest.mark.parametrize(
    ("kind", "cause"),
    [("newer", "upgrade leafscope"), ("foreign", "another program"), ("text", "cannot open")],
)
def test_a_file_that_is_not_ours_is_refused_and_left_alone(tmp_path, kind, cause):
    path = tmp_path / "records.sqlite"
    if kind == "newer":
        with open_store(path) as store:
            store.execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}")
    elif kind == "foreign":
        with closing(sqlite3.connect(path)) as other:
            other.execute("CREATE TABLE accounts (name)")
    else:
        path.write_text("photo,count\n" * 100)
    before = path.read_bytes()
    with pytest.raises(LeafscopeError, match=cause), open_store(path):
        pass
    assert path.read_bytes() == before


def test_processes_that_make_and_write_one_store_at_once_lose_nothing(tmp_path):
    path = tmp_path / "new" / "records.sqlite"
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, path]) for _ in range(4)]
    assert [writer.wait(timeout=300) for writer in writers] == [0] * 4
    assert tally(path) == list(range(100))


def test_a_writer_killed_halfway_leaves_what_it_had_committed(tmp_path):
    path = tmp_path / "records.sqlite"
    command = [sys.executable, "-c", WRITER, path, "stall"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        assert writer.stdout.readline().strip() == b"halfway"
        writer.kill()
    assert tally(path) == list(range(25))


def test_a_store_on_a_network_share_is_refused_with_the_reason(tmp_path, monkeypatch):
    kinds = {"/": "ext4", tmp_path / "share": "cifs", tmp_path / "share/disk": "ext4"}
    mounts = [SimpleNamespace(mountpoint=str(at), fstype=kind) for at, kind in kinds.items()]
    monkeypatch.setattr("psutil.disk_partitions", lambda all: mounts)
    with pytest.raises(LeafscopeError, match="network share"):
        open_store(tmp_path / "share/a/records.sqlite").__enter__()
    assert not (tmp_path / "share").exists()
    with open_store(tmp_path / "share/disk/records.sqlite") as store:
        assert store.execute("PRAGMA user_version").fetchone()[0] == FORMAT_VERSION
