import socket
from contextlib import closing

import pytest

from leafscope.core.errors import LeafscopeError
from leafscope.records import mqtt
from leafscope.records.mqtt import Broker, Connection
from tests.inference.video.rigs import wait_until
from tests.records.brokers import Mosquitto, only_3_1_1


def test_events_wait_out_a_stopped_broker_and_arrive_in_order(tmp_path):
    news = []
    with Mosquitto(tmp_path) as broker, broker.subscriber("events") as heard:
        with closing(Connection(Broker(broker.address), "status", 1, 0, news.append)) as link:
            link.send("events", 0)
            wait_until(lambda: heard)
            broker.stop()
            wait_until(lambda: news)
            for number in range(1, 50):
                link.send("events", number)
            broker.start()
            wait_until(lambda: 49 in heard)
        assert list(dict.fromkeys(heard)) == list(range(50))
        with broker.subscriber("status", "late") as status:
            assert wait_until(lambda: status)[-1] == 0
    assert "is back" in str(news[1]) and "s3cret" not in repr(news)


def test_events_reach_a_broker_that_speaks_only_3_1_1(tmp_path):
    with Mosquitto(tmp_path) as broker, broker.subscriber("#") as heard, only_3_1_1(broker) as old:
        link = Connection(Broker(old), "status", "on", "off", print, for_commands=False)
        with closing(link):
            wait_until(lambda: heard)
            link.send("events", 7)
        assert wait_until(lambda: heard[2:] and heard[:3]) == ["on", 7, "off"]


def test_a_mute_broker_blocks_nothing_and_the_queue_is_bounded(monkeypatch):
    monkeypatch.setattr(mqtt, "MOST_QUEUED", 10)
    monkeypatch.setattr(mqtt, "_PATIENCE_SECONDS", 1)
    news = []
    with socket.create_server(("127.0.0.1", 0)) as mute:
        broker = Broker(f"mqtt://127.0.0.1:{mute.getsockname()[1]}")
        with closing(Connection(broker, "status", 1, 0, news.append)) as link:
            for number in range(500):
                link.send("events", number)
            assert link._undelivered() == 10
    assert "did not get 500 events" in str(news[-1])


@pytest.mark.parametrize("address", ["broker.invalid", "mqtt://broker.invalid/a/+", "mqtt://:1"])
def test_a_bad_address_is_refused(address):
    with pytest.raises(LeafscopeError):
        Broker(address)
