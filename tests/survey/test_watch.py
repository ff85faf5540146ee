import os
import shutil
import threading

import pytest

from leafscope.records.surveys import past_plots
from leafscope.survey import watch
from leafscope.survey.output.exports import as_json
from leafscope.survey.output.report import claim_folder
from leafscope.survey.readings import Reading
from leafscope.survey.results import SurveyResult
from leafscope.survey.watch import FolderState, Watcher
from tests.survey.scenes import counted, dot_survey


class Script(threading.Event):
    """Does its next step whenever the watcher would sleep, and stops it after the last."""

    def __init__(self, *steps):
        super().__init__()
        self.steps = list(steps)

    def wait(self, timeout=None):
        (self.steps.pop(0) if self.steps else self.set)()


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(watch, "_LONGEST_RETRY_SECONDS", 0)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "share").mkdir()
    return tmp_path / "share"


def names(news):
    return [item.name for item in news if isinstance(item, Reading)]


def test_a_preallocated_file_waits_although_its_size_and_date_never_change(
    store, dotted_flight, folder
):
    whole = (dotted_flight[0] / "DJI_0012.JPG").read_bytes()
    survey = dot_survey(store, folder)

    def copy(share):
        assert not survey.readings
        (folder / "a.jpg").write_bytes(whole[: int(len(whole) * share)].ljust(len(whole), b"\0"))
        os.utime(folder / "a.jpg", (0, 0))

    steps = [lambda share=share: copy(share) for share in (0, 0.5, 0.5, 0.5, 0.99, 1)]
    assert names(Watcher(survey, Script(*steps))) == ["a.jpg"]
    assert len(survey.detector.scales) == 1
    assert not survey.unreadable


def test_a_restart_counts_nothing_twice_and_records_nothing_short(store, dotted_flight, folder):
    shutil.copytree(dotted_flight[0], folder, dirs_exist_ok=True)
    first, stop = dot_survey(store, folder), threading.Event()
    for _ in Watcher(first, stop):
        if len(first.readings) == 5:
            stop.set()
    second = dot_survey(store, folder)
    news = list(Watcher(second, Script()))
    assert len(first.detector.scales) == 5
    assert len(first.unreadable) == 7
    assert names(news) == [f"DJI_{number:04}.JPG" for number in range(6, 13)]
    assert all(len(item.photos) > 5 for item in news if isinstance(item, SurveyResult))
    whole = counted(dot_survey(store, folder))
    assert as_json(second, second.result()) == as_json(whole, whole.result())


def test_renaming_clearing_and_losing_the_folder_lose_nothing(store, dotted_flight, folder):
    shutil.copytree(dotted_flight[0], folder, dirs_exist_ok=True)
    survey = dot_survey(store, folder)
    script = Script(
        lambda: None,
        lambda: (folder / "DJI_0001.JPG").rename(folder / "first.jpg"),
        lambda: (folder / "abandoned.jpg").write_bytes(bytes(999)),
        lambda: shutil.rmtree(folder),
        lambda: None,
        folder.mkdir,
    )
    news = list(Watcher(survey, script))
    survey.record(survey.result())
    assert [bool(item.error) for item in news if isinstance(item, FolderState)] == [True, False]
    assert len(survey.detector.scales) == len(survey.readings) == 12
    assert folder / "first.jpg" in survey.readings
    assert not survey.unreadable
    assert [plot.photos for plot in past_plots(store)] == [12]


def test_when_idle_it_ends_and_names_what_never_became_whole(store, dotted_flight, folder):
    shutil.copytree(dotted_flight[0], folder, dirs_exist_ok=True)
    os.truncate(folder / "DJI_0003.JPG", 3000)
    survey = dot_survey(store, folder)
    assert len(names(Watcher(survey, threading.Event(), idle=0))) == 11
    assert list(survey.unreadable) == [folder / "DJI_0003.JPG"]


def test_a_new_flight_does_not_replace_the_last_ones_report(store, dotted_flight, folder, tmp_path):
    shutil.copytree(dotted_flight[0], folder, dirs_exist_ok=True)
    survey, out = counted(dot_survey(store, folder)), tmp_path / "out"
    (claim_folder(survey, out, watched=True) / "report.html").touch()
    assert claim_folder(survey, out, watched=True) == out
    shutil.copy(folder / "DJI_0001.JPG", folder / "DJI_0012.JPG")
    assert claim_folder(survey, out, watched=True) == tmp_path / "out-2"
