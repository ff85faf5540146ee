"""Version 1 kept a camera's path, which may hold a token, and gaps that began in 1970."""

import json
import sqlite3
from urllib.parse import urlsplit

from leafscope.inference.video.addresses import identity_of_label, without_secrets
from leafscope.records.events import CLOCK_WAS_SET_AFTER, iso_time, unix_time


def migrate(store: sqlite3.Connection) -> None:
    store.execute("PRAGMA secure_delete = ON")
    query = "SELECT id, source, identity FROM camera_runs WHERE source_kind = 'live'"
    for run_id, label, identity in store.execute(query).fetchall():
        if (hidden := identity_of_label(label)) != label:
            _hide_address(store, run_id, label, identity and identity.replace(label, hidden))
        _shorten_gaps_from_1970(store, run_id)


def _hide_address(store: sqlite3.Connection, run_id: int, label: str, identity: str | None) -> None:
    host = without_secrets(urlsplit(label))
    query = "UPDATE camera_runs SET source = ?, identity = ? WHERE id = ?"
    store.execute(query, [host, identity, run_id])
    store.execute(
        "UPDATE camera_events SET body = replace(body, ?, ?) "
        "WHERE run_id = ? AND kind IN ('outage', 'gap')",
        [json.dumps(label)[1:-1], json.dumps(host)[1:-1], run_id],
    )


def _shorten_gaps_from_1970(store: sqlite3.Connection, run_id: int) -> None:
    """Each begins instead at the last event before it that has a true time."""
    query = "SELECT id, clock, body FROM camera_events WHERE run_id = ? AND kind = 'gap'"
    for event_id, end, text in store.execute(query, [run_id]).fetchall():
        body = json.loads(text)
        if unix_time(body["start"]) < CLOCK_WAS_SET_AFTER <= end:
            (known,) = store.execute(
                "SELECT max(clock) FROM camera_events "
                "WHERE run_id = ? AND id < ? AND clock BETWEEN ? AND ?",
                [run_id, event_id, CLOCK_WAS_SET_AFTER, end],
            ).fetchone()
            start = known or end
            body |= {"start": iso_time(start), "seconds": round(end - start, 3)}
            query = "UPDATE camera_events SET body = ? WHERE id = ?"
            store.execute(query, [json.dumps(body), event_id])
