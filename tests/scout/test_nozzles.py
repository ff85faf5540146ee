import subprocess
import sys
import time
from contextlib import closing

import numpy as np

from leafscope.inference.video.sources import open_source
from leafscope.records.mqtt import Broker
from leafscope.records.recorder import Outputs
from leafscope.scout.job import ScoutJob
from leafscope.scout.settings import ScoutSettings
from leafscope.scout.spray import nozzles
from leafscope.scout.spray.nozzles import Nozzles, Sprayer
from tests.inference.video.rigs import Camera, LeafFinder, running, strip, wait_until
from tests.records.brokers import Mosquitto

CLOSED = {"open": [False, False], "until": None}


def test_bands_open_under_a_leaf_and_hold():
    bands, nothing = Nozzles(4, hold=0.5), np.zeros((0, 4))
    assert bands.decide(np.array([[90, 0, 200, 9]]), 400, 10) == [True, True, False, False]
    assert bands.decide(np.array([[310, 0, 400, 9]]), 400, 10.4) == [True, True, False, True]
    assert bands.decide(nothing, 400, 10.6) == [False, False, False, True]
    assert not any(bands.decide(nothing, 400, 11))


def test_a_lost_camera_and_the_exit_close_every_nozzle(tmp_path, monkeypatch):
    monkeypatch.setattr(nozzles, "VALID_SECONDS", 600)
    view = strip([0, 1], pitch=80)[:, 150:310]

    def is_last(opened):
        return heard and heard[-1]["open"] == opened

    with (
        Camera("http", lambda: view) as camera,
        Mosquitto(tmp_path) as broker,
        broker.subscriber("scout/nozzles") as heard,
    ):
        outputs = Outputs(tmp_path / "out", mqtt=Broker(broker.address))
        job = ScoutJob(
            open_source(camera.address), LeafFinder(), outputs, ScoutSettings(nozzles=2, hold=60)
        )
        with running(job) as summaries:
            wait_until(lambda: is_last([False, True]))
            camera.cut()
            wait_until(lambda: is_last([False, False]))
            camera.restore()
            wait_until(lambda: is_last([False, True]))
        wait_until(lambda: is_last([False, False]))
    assert summaries[0]["leaves"] == 2


def test_an_open_from_while_the_broker_was_down_is_never_delivered(tmp_path):
    news = []
    with Mosquitto(tmp_path) as broker:
        with closing(Sprayer(Broker(broker.address), 2, news.append)) as sprayer:
            with broker.subscriber("scout/nozzles") as heard:
                wait_until(lambda: heard)
            sprayer.command([True, False], age=0)
            broker.stop()
            wait_until(lambda: news)
            sprayer.command([True, True], age=0)
            broker.start()
            with broker.subscriber("scout/nozzles") as heard:
                wait_until(lambda: "is back" in str(news[-1]))
                wait_until(
                    lambda: sprayer.command([False, True], 0) or heard[-1:] not in ([], [CLOSED])
                )
        assert not any(message["open"][0] for message in heard)


def test_a_stalled_detector_closes_them_and_a_late_decision_opens_none(tmp_path):
    with (
        Mosquitto(tmp_path) as broker,
        broker.subscriber("scout/nozzles") as heard,
        closing(Sprayer(Broker(broker.address), 2, print)) as sprayer,
    ):
        wait_until(lambda: heard)
        sprayer.command([True, True], age=5)
        sprayer.command([True, False], age=0.8)
        wait_until(lambda: len(heard) == 4)
        assert [sum(message["open"]) for message in heard] == [0, 0, 1, 0]
        assert heard[2]["until"] <= time.time() + 0.001


def test_the_last_will_closes_them_after_a_kill(tmp_path):
    program = (
        "import sys, time\n"
        "from leafscope.records.mqtt import Broker\n"
        "from leafscope.scout.spray.nozzles import Sprayer\n"
        "sprayer = Sprayer(Broker(sys.argv[1]), 2, print)\n"
        "while True: sprayer.command([True, True], -600); time.sleep(0.05)"
    )
    with Mosquitto(tmp_path) as broker, broker.subscriber("scout/nozzles") as heard:
        with subprocess.Popen([sys.executable, "-c", program, broker.address]) as process:
            try:
                wait_until(lambda: heard and all(heard[-1]["open"]))
            finally:
                process.kill()
        wait_until(lambda: heard[-1] == CLOSED)
        with broker.subscriber("scout/nozzles", "late") as retained:
            assert wait_until(lambda: retained) == [CLOSED]
