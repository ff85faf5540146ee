"""Runs of `scout` and `belt` in the store, and the folder that each writes to."""

import itertools
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from leafscope.core.errors import LeafscopeError
from leafscope.records.store import storable, transaction

EVENTS_FILE = "events.jsonl"
_TABLES = ("bunches.csv", "hours.csv", "shifts.csv", "leaves.csv", "classes.csv")
_OUTPUTS = ("report.html", "snapshots", "annotated*.mp4", *_TABLES)


@dataclass(frozen=True)
class CameraRun:
    """A row of `camera_runs`, whose schema explains the fields."""

    id: int
    job: str
    source: str
    source_kind: str
    identity: str | None
    model: str | None
    simulated: bool
    folder: Path | None
    started: float
    finished: float | None
    frames: int
    watched_until: float | None
    state: str | None


@dataclass(frozen=True)
class RunRequest:
    job: str
    source: str
    source_kind: str
    identity: str | None
    model: str | None
    simulated: bool
    out: Path
    wants_video: bool


def list_runs(store: sqlite3.Connection, job: str) -> list[CameraRun]:
    """Newest first."""
    rows = store.execute("SELECT * FROM camera_runs WHERE job = ? ORDER BY id DESC", [job])
    return [_as_run(row) for row in rows]


def read_run(store: sqlite3.Connection, run_id: int) -> CameraRun:
    row = store.execute("SELECT * FROM camera_runs WHERE id = ?", [run_id]).fetchone()
    if row is None:
        raise LeafscopeError(f"the records have no run {run_id}")
    return _as_run(row)


@contextmanager
def claim_run(store: sqlite3.Connection, request: RunRequest) -> Iterator[CameraRun]:
    """Begin a run, or take up the one of the same identity, and keep others off it."""
    with _exclusive(store, request):
        with transaction(store):
            run_id = _begin(store, request)
        yield read_run(store, run_id)


def _begin(store: sqlite3.Connection, request: RunRequest) -> int:
    row = store.execute(
        "SELECT * FROM camera_runs WHERE job = ? AND identity = ?", [request.job, request.identity]
    ).fetchone()
    run_id: int = row["id"] if row else _insert(store, request)
    folder = _folder_for(store, request.out.resolve(), run_id)
    lacks_video = request.wants_video and not (folder / "annotated.mp4").exists()
    if request.source_kind != "live" and (lacks_video or not (folder / EVENTS_FILE).exists()):
        # Only reading the files again can make its pictures. No event is stored twice.
        store.execute("UPDATE camera_runs SET frames = 0, state = NULL WHERE id = ?", [run_id])
    folder.mkdir(parents=True, exist_ok=True)
    (folder / EVENTS_FILE).touch()
    store.execute("UPDATE camera_runs SET folder = NULL WHERE folder = ?", [storable(folder)])
    store.execute(
        "UPDATE camera_runs SET folder = ?, model = ?, simulated = ?, finished = NULL WHERE id = ?",
        [storable(folder), request.model and storable(request.model), request.simulated, run_id],
    )
    return run_id


def _insert(store: sqlite3.Connection, request: RunRequest) -> int:
    cursor = store.execute(
        "INSERT INTO camera_runs (job, source, source_kind, identity, simulated, started) "
        "VALUES (?, ?, ?, ?, 0, ?)",
        [
            request.job,
            storable(request.source),
            request.source_kind,
            request.identity,
            time.time(),
        ],
    )
    assert cursor.lastrowid
    return cursor.lastrowid


def _folder_for(store: sqlite3.Connection, wanted: Path, run_id: int) -> Path:
    """The first of `wanted`, `wanted-2`… that is this run's, or holds no earlier results."""
    numbered = (wanted.with_name(f"{wanted.name}-{n}") for n in itertools.count(2))
    for folder in itertools.chain([wanted], numbered):
        query = "SELECT id FROM camera_runs WHERE folder = ?"
        owner = store.execute(query, [storable(folder)]).fetchone()
        events = folder / EVENTS_FILE
        if events.exists() and owner and owner["id"] == run_id:
            break
        is_taken = events.exists() and (owner or events.stat().st_size)
        if not is_taken and not any(any(folder.glob(name)) for name in _OUTPUTS):
            break
    return folder


@contextmanager
def _exclusive(store: sqlite3.Connection, request: RunRequest) -> Iterator[None]:
    if request.identity is None:
        yield
        return
    folder = Path(store.execute("PRAGMA database_list").fetchone()["file"] + "-locks")
    folder.mkdir(exist_ok=True)
    name = sha256(f"{request.job} {request.identity}".encode()).hexdigest()[:16]
    # An empty database is a lock that works on every system, and that dies with its process.
    with closing(sqlite3.connect(folder / name, timeout=1)) as lock:
        try:
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if "locked" not in str(error):
                raise
            raise LeafscopeError(f"{request.job} is already running on {request.source}") from error
        yield


def _as_run(row: sqlite3.Row) -> CameraRun:
    folder = Path(row["folder"]) if row["folder"] else None
    return CameraRun(**{**row, "folder": folder, "simulated": bool(row["simulated"])})
