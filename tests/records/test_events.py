import json
from dataclasses import replace

import pytest

from leafscope.core.errors import LeafscopeError
from leafscope.inference.video.frames import Outage
from leafscope.records.camera_runs import CameraRequest, claim_run, read_run
from leafscope.records.events import Event, Journal, read_events, read_gaps, trouble_event
from leafscope.records.store import open_store


@pytest.fixture
def store():
    with open_store() as opened:
        yield opened


@pytest.fixture
def asked(tmp_path):
    return CameraRequest("belt", "a.mp4", "video", "same", None, False, tmp_path / "out", False)


def test_the_file_is_mended_from_the_store_and_a_keyed_event_is_kept_once(store, asked):
    events = [Event("bunch", {"stems": number}, key=str(number)) for number in range(3)]
    file, heard = asked.out / "events.jsonl", []
    with claim_run(store, asked) as run:
        Journal(store, run, [heard.append]).save(events[:2])
    file.write_text(file.read_text()[:-9])
    with claim_run(store, asked) as run:
        Journal(store, run, [heard.append]).save(events[1:])
    assert [record["stems"] for record in heard] == [0, 1, 2]
    assert list(map(json.loads, file.read_text().splitlines())) == heard
    assert list(read_events(store, run.id)) == heard


def test_events_and_progress_are_saved_together_or_not_at_all(store, asked):
    with claim_run(store, asked) as run:
        journal = Journal(store, run, [])
        journal.frames, journal.state = 5, lambda: 1 / 0
        with pytest.raises(ZeroDivisionError):
            journal.save([Event("bunch", {})])
    assert (read_run(store, run.id).frames, list(read_events(store, run.id))) == (0, [])


def test_one_source_is_run_by_one_process_at_a_time(store, asked):
    with claim_run(store, asked), pytest.raises(LeafscopeError, match="already running"):
        claim_run(store, asked).__enter__()


def test_earlier_results_are_never_replaced(store, asked):
    folders = []
    for identity in "first", "second", "first", None, None:
        with claim_run(store, replace(asked, identity=identity)) as run:
            folders.append(run.folder.name)
    assert folders == ["out", "out-2", "out", "out-3", "out-4"]


def test_an_outage_counts_as_a_gap_before_it_has_ended(store, asked):
    with claim_run(store, asked) as run:
        journal = Journal(store, run, [])
        journal.save([trouble_event(Outage(1e9, "cut"))])
        assert [gap["seconds"] for gap in read_gaps(store, run.id)] == [None]
        journal.save([trouble_event(Outage(1e9, "cut", 1e9 + 4))])
        assert [gap["seconds"] for gap in read_gaps(store, run.id)] == [4]
