import itertools
import threading
import time
import traceback
from contextlib import closing

import numpy as np
import pytest

from leafscope.core.errors import LeafscopeError
from leafscope.inference.video.frames import Frame, Outage
from leafscope.inference.video.live import LiveSource, from_camera
from leafscope.inference.video.sources import open_source
from tests.inference.video.rigs import Camera, wait_until


def grey(shade=100):
    return np.full((48, 64, 3), shade, np.uint8)


def reading(source):
    stop = threading.Event()
    watchdog = threading.Timer(60, stop.set)
    watchdog.daemon = True
    watchdog.start()
    return closing(source.read(stop))


def first(items, kind, condition=lambda item: True):
    return next(item for item in items if isinstance(item, kind) and condition(item))


@pytest.mark.parametrize("scheme", ["http", "rtsp"])
def test_a_cut_stream_is_a_gap_and_comes_back(scheme):
    with Camera(scheme, grey) as camera, reading(open_source(camera.address)) as items:
        before = first(items, Frame)
        camera.cut()
        lost = first(items, Outage, lambda outage: outage.end is None)
        camera.picture = lambda: grey(200)
        restored = time.time()
        camera.restore()
        gap, after = first(items, Outage), first(items, Frame)
    assert (before.pixels.mean(), after.pixels.mean()) == pytest.approx((100, 200), abs=3)
    assert gap.start == pytest.approx(lost.start, abs=0.01)
    assert before.clock - 0.01 <= gap.start < restored < gap.end <= after.clock + 0.01
    assert "s3cret" not in lost.reason + gap.reason
    assert "pwd=s3cret" in camera.requests[0][0]


def test_a_stream_that_stays_open_but_silent_is_a_gap_too():
    with Camera("http", grey) as camera, reading(open_source(camera.address)) as items:
        first(items, Frame)
        camera.is_frozen = True
        assert first(items, Outage, lambda outage: not outage.end).reason == "no frames arrived"
        camera.is_frozen = False
        gap = first(items, Outage)
    assert gap.end - gap.start >= 2


def test_a_slow_reader_gets_the_newest_frame_so_lag_stays_bounded():
    sent = []

    def numbered():
        sent.append(len(sent))
        bits = np.unpackbits(np.array([sent[-1]], ">u2").view(np.uint8)) * 255
        return np.dstack([np.tile(bits.repeat(8), (16, 1))] * 3)

    lags = []
    with Camera("http", numbered) as camera, reading(open_source(camera.address)) as items:
        for _ in range(6):
            pixels = first(items, Frame).pixels
            number = int(np.packbits(pixels[8, 4::8, 0] > 128).view(">u2")[0])
            lags.append(len(sent) - number)
            # A detector that takes as long as ten frames.
            busy_until = len(sent) + 10
            wait_until(lambda end=busy_until: len(sent) >= end)
    # A queue would be 45 frames behind by now.
    assert min(lags[-3:]) <= 5


def test_an_outage_that_ends_while_the_reader_is_busy_is_still_recorded():
    connections, fail = [], threading.Event()

    def connect():
        connections.append(0)
        while not (len(connections) == 1 and fail.is_set()):
            time.sleep(0.01)
            yield grey()
            connections[-1] += 1
        raise RuntimeError("login admin:s3cret failed")

    with reading(from_camera(connect, "line 1")) as items:
        first(items, Frame)
        fail.set()
        wait_until(lambda: connections[1:] and connections[1])
        gap = next(items)
    assert gap.end > gap.start
    assert gap.reason == "the camera failed (RuntimeError)"


def test_a_reader_that_stays_away_is_a_gap():
    def connect():
        while True:
            time.sleep(0.01)
            yield grey()

    with reading(LiveSource(connect, np.copy, "line 1", longest_absence=0.1)) as items:
        first(items, Frame)
        time.sleep(0.3)
        assert first(items, Outage).reason == "detection fell behind"


def test_a_camera_that_does_not_reconnect_ends_with_its_last_frame():
    source = from_camera(lambda: map(grey, range(50)), "line 1", reconnects=False)
    with reading(source) as items:
        assert list(itertools.islice(items, 60))[-1].pixels.max() == 49


@pytest.mark.parametrize("scheme", ["http", "rtsp"])
def test_a_wrong_password_is_an_error_that_does_not_repeat_it(scheme, capfd):
    with Camera(scheme, grey) as camera, reading(open_source(camera.address)) as items:
        camera.status = "401 Unauthorized"
        with pytest.raises(LeafscopeError, match="401") as caught:
            first(items, Frame)
    assert "s3cret" not in "".join([*traceback.format_exception(caught.value), *capfd.readouterr()])


@pytest.mark.parametrize(
    ("address", "label"),
    [
        ("rtsp://admin:s3cret@camera.invalid:554/main", "rtsp://camera.invalid:554/main"),
        ("RTSP://admin:s3@cret@camera.invalid/main", "rtsp://camera.invalid/main"),
        ("http://camera.invalid/v?p=s3cret&channel=2", "http://camera.invalid/v?p=***&channel=2"),
        ("http://camera.invalid/v?s3cret", "http://camera.invalid/v?***"),
        (
            "rtsp://camera.invalid/user=a_password=s3_cret_channel=1_stream=0.sdp",
            "rtsp://camera.invalid/user=a_password=***_channel=1_stream=0",
        ),
    ],
)
def test_a_label_tells_cameras_apart_and_holds_no_password(address, label):
    # Nothing connects until a source is read.
    assert open_source(address).label == label


@pytest.mark.parametrize(
    "given",
    [
        ["rtsp://admin:s3/cret@camera.invalid/main"],
        ["rtsp://admin:12#cret@camera.invalid/main"],
        ["rtsp://admin:12?cret@camera.invalid/main"],
        ["rtps://admin:s3cret@camera.invalid/main"],
        ["rtsp:/admin:s3cret@camera.invalid/main"],
        ["admin:s3cret@camera.invalid/main"],
        ["camera.invalid/video?pwd=s3cret"],
        ["rtsp://admin:s3cret"],
        [".", "rtsp://admin:s3cret@camera.invalid/main"],
    ],
)
def test_a_mistyped_address_is_refused_without_being_repeated(given):
    with pytest.raises(LeafscopeError) as caught:
        open_source(*given)
    assert "cret" not in str(caught.value)
