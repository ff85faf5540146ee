import os
import re
import signal
import subprocess
import sys
import threading
from dataclasses import replace

import pytest

from leafscope import Detector, LeafscopeError
from leafscope.belt.job import BeltJob
from leafscope.records.recorder import Outputs
from leafscope.web.belt.preferences import read_preferences
from tests.web.rig import PATIENCE, HandCamera, bunch, client_of, png, serving, until


def word_on(served, path="/belt"):
    return re.search("<strong>(.*)</strong>", served.http.get(path).text)[1]


def test_the_limit_and_the_run_survive_a_restart(options):
    with serving(options) as served:
        for wrong in (0, 2.5, True, "7", 10**30):
            assert served.http.put("/api/belt/limit", json={"limit": wrong}).status_code == 422
        served.http.put("/api/belt/limit", json={"limit": 5}).raise_for_status()
    with serving(options) as served:
        options.belt.source.show(bunch(5))
        line = until(lambda: (now := served.json("/api/belt"))["bunch"] and now)
        assert (line["run"], line["limit"], line["bunch"]["verdict"]) == (1, 5, "unqualified")

        served.http.post("/api/belt/stop")
        until(lambda: word_on(served) == "Not watching")
        assert served.http.get("/api/belt/picture").status_code == 204
        assert served.http.get("/api/runs/1/files/bunches.csv").text.count("unqualified") == 1
        assert served.http.post("/api/belt/start").status_code == 202
        assert served.http.post("/api/belt/start").status_code == 409
        assert served.json("/api/belt")["limit"] == 5


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"format_version": 2}', "upgrade"),
        ('{"format_version": 1, "belt_limits": {"a": 0}}', "damaged"),
        ("[", "damaged"),
    ],
)
def test_settings_that_cannot_be_read_never_become_the_default(tmp_path, text, words):
    (tmp_path / "settings.json").write_text(text)
    with pytest.raises(LeafscopeError, match=words):
        read_preferences(tmp_path / "settings.json")


def test_a_line_that_another_process_runs_is_followed_through_the_store(options, models):
    camera = HandCamera("line 2", options.store.parent)
    job = BeltJob(camera, Detector(models.stems), Outputs(options.out / "own", options.store))
    with serving(replace(options, belt=None, scout=None)) as served:
        assert "--belt-model" in served.http.get("/belt").text
        assert "--scout-model" in served.http.get("/scout").text
        thread = threading.Thread(target=job.run)
        thread.start()
        try:
            camera.show(bunch(9))
            until(lambda: job.monitor.frames)
            # A fresh frame each time, since a line that falls silent is taken to have stopped.
            until(lambda: word_on(served) == "Unqualified" or camera.show(bunch(9)))
            camera.unplug()
            until(lambda: word_on(served) == "Camera lost")
        finally:
            job.stop()
            thread.join()
        assert word_on(served) == "Not watching"
        events = served.json("/api/runs/1/events")
        assert served.json("/api/runs/1/events", after=events[0]["id"], most=1) == events[1:2]
        assert served.json("/api/runs/1")["summary"]["unqualified"] == len(events) - 1
        snapshot = served.http.get(f"/api/runs/1/files/{events[0]['snapshot']}")
        assert snapshot.headers["content-type"] == "image/jpeg"
        assert served.http.get("/api/runs/1/files/..%2F..%2Frecords.sqlite").status_code == 404
        assert served.http.get("/belt?run=7").status_code == 404


def test_viewers_share_one_drawing_of_each_frame(served, options, monkeypatch):
    drawn = []
    monkeypatch.setattr("leafscope.web.live_view.as_jpeg", lambda _: drawn.append(1) or b"jpeg")
    options.belt.source.show(bunch(3))
    until(lambda: served.json("/api/belt")["frames"])
    assert [served.http.get("/api/belt/picture").content for _ in range(10)] == [b"jpeg"] * 10
    assert drawn == [1]
    assert served.http.get("/api/belt/picture?after=1").status_code == 204


@pytest.mark.skipif(os.name != "posix", reason="it sends SIGTERM")
def test_the_command_serves_and_ends_in_good_order(models, tmp_path):
    (tmp_path / "bunch.png").write_bytes(png(bunch(9)))
    command = [sys.executable, "-m", "leafscope", "serve", "--port", "0"]
    command += ["--belt", tmp_path / "bunch.png", "--belt-model", models.stems]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        try:
            address = re.fullmatch(r"Open (http://127.0.0.1:\d+)/\n", process.stdout.readline())[1]
            with client_of(address) as http:
                until(lambda: http.get("/api/belt").json()["state"] == "finished")
                assert http.get("/api/runs/1").json()["summary"]["unqualified"] == 1
                assert http.get("/docs").status_code == 404
        finally:
            process.send_signal(signal.SIGTERM)
        assert "Traceback" not in process.communicate(timeout=PATIENCE)[1]
    assert process.returncode == 0
