from contextlib import closing
from datetime import datetime, timezone
from threading import Event

import av
import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from leafscope.core.errors import LeafscopeError
from leafscope.inference.video.frames import Frame, Unreadable
from leafscope.inference.video.sources import open_source
from leafscope.inference.video.writer import VideoWriter


def shades(count):
    return [np.full((48, 64, 3), 10 + 4 * index, np.uint8) for index in range(count)]


def film(path, pictures, codec="libx264", rotation=0, options=None, **metadata):
    with av.open(str(path), "w", container_options=options) as container:
        container.metadata.update(metadata)
        stream = container.add_stream(codec, 10)
        stream.codec_context.height, stream.codec_context.width = pictures[0].shape[:2]
        stream.codec_context.pix_fmt = {"ffv1": "gray", "mjpeg": "yuvj420p"}.get(codec, "yuv420p")
        if rotation:
            stream.set_display_rotation(rotation)
        for pixels in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode(None))
    return path


def read(*given, skip=0, **options):
    return list(open_source(*given, **options).read(Event(), skip))


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mp4", "libx264"),
        ("茶 12:30.MOV", "libx264"),
        ("a.ts", "libx264"),
        ("a.h264", "libx264"),
        ("a.avi", "mjpeg"),
        ("grey.mkv", "ffv1"),
    ],
)
def test_a_file_loses_no_frame(tmp_path, name, codec):
    frames = read(film(tmp_path / name, shades(50), codec))
    assert [frame.index for frame in frames] == list(range(50))
    assert [f.pixels.mean() for f in frames] == pytest.approx(range(10, 210, 4), abs=2.5)
    assert frames[0].pixels.shape == (48, 64, 3)
    assert [frame.time for frame in frames] == pytest.approx(np.arange(50) / 10)


def test_skipping_keeps_numbers_and_times(tmp_path):
    frames = read(film(tmp_path / "a.mp4", shades(30)), skip=28)
    assert [(frame.index, round(frame.time, 3)) for frame in frames] == [(28, 2.8), (29, 2.9)]


@pytest.mark.skipif(av.__version__ < "18", reason="PyAV 17 reads a rotation, but cannot write one")
@pytest.mark.parametrize("rotation", [90, -90, 180])
def test_a_phones_rotation_is_honoured_as_opencv_does(tmp_path, rotation):
    picture = np.zeros((48, 64, 3), np.uint8)
    picture[:16, :16] = 255
    path = film(tmp_path / "a.mp4", [picture] * 3, rotation=rotation)
    expected = cv2.VideoCapture(str(path)).read()[1]
    pixels = read(path)[0].pixels
    assert pixels[:16, :16].max() < 30
    assert np.abs(pixels.astype(int) - expected).mean() < 2


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_cut_off_file_gives_what_it_has_and_says_so(tmp_path, name):
    noise = list(np.random.default_rng(0).integers(0, 255, (60, 48, 64, 3), np.uint8))
    options = {"movflags": "faststart"} if name == "a.mp4" else None
    path = film(tmp_path / name, noise, options=options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    items = read(path)
    assert 15 < sum(isinstance(item, Frame) for item in items) < 40
    assert "cut off or damaged" in str(items[-1].message)


@pytest.mark.parametrize("content", [b"", b"not a video\n" * 200])
@pytest.mark.parametrize("name", ["a.mp4", "a.txt"])
def test_what_is_no_video_is_refused(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(LeafscopeError, match="video"):
        read(tmp_path / name)


def test_the_clock_comes_from_the_file_or_the_user_or_is_unknown(tmp_path):
    made = datetime(2026, 5, 4, 6, tzinfo=timezone.utc)
    dated = film(tmp_path / "a.mp4", shades(11), creation_time="2026-05-04T06:00:00Z")
    assert read(dated)[10].clock == pytest.approx(made.timestamp() + 1, abs=1e-3)
    assert read(dated, start=made.replace(hour=7))[0].clock == made.timestamp() + 3600
    assert read(film(tmp_path / "b.mp4", shades(1)))[0].clock is None


def test_photos_come_in_order_and_a_bad_one_is_named(tmp_path):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif).update({0x9003: "2026:05:04 14:00:00"})
    Image.new("L", (8, 6)).save(tmp_path / "a.jpg", exif=exif)
    (tmp_path / "b.jpg").write_bytes(b"broken")
    Image.new("RGB", (8, 6)).save(tmp_path / "c.png")
    first, second, third = read(tmp_path)
    assert first.clock == datetime(2026, 5, 4, 14).timestamp()
    assert isinstance(second, Unreadable) and "b.jpg" in str(second.message)
    assert (third.image, third.index, third.clock) == (str(tmp_path / "c.png"), 2, None)


def test_every_video_of_a_folder_is_read_after_its_photos_and_a_bad_one_is_named(tmp_path):
    (tmp_path / "day 2").mkdir()
    for name in "a.mp4", "day 2/c.MOV", "live.mov", "annotated.mp4":
        film(tmp_path / name, shades(5))
    for name in "b.mp4", "events.jsonl", "a.SRT":
        (tmp_path / name).write_bytes(b"no video")
    Image.new("RGB", (8, 6)).save(tmp_path / "live.jpg")
    items = read(tmp_path)
    photo, *filmed = frames = [item for item in items if isinstance(item, Frame)]
    assert photo.image.endswith("live.jpg") and "b.mp4" in str(items[6].message)
    assert [frame.video.path.name for frame in filmed] == ["a.mp4"] * 5 + ["c.MOV"] * 5
    assert [frame.seconds for frame in filmed] == pytest.approx([0, 0.1, 0.2, 0.3, 0.4] * 2)
    assert all(np.diff([frame.time for frame in frames]) > 0)
    own, live = map(str, open_source(tmp_path).notes)
    assert "annotated.mp4" in own and "Live Photo" in live
    rest = read(tmp_path, skip=filmed[7].index)
    assert [(f.index, f.time) for f in rest] == [(f.index, f.time) for f in filmed[7:]]
    assert len(read(tmp_path / "a.mp4", tmp_path / "a.SRT", tmp_path / "day 2/c.MOV")) == 10


def test_an_earlier_runs_snapshots_are_read_only_if_they_are_asked_for(tmp_path):
    run = tmp_path / "runs/belt"
    own, snapshot = tmp_path / "snapshots/a.jpg", run / "snapshots/unmarked/bunch-1.jpg"
    for photo in own, snapshot:
        photo.parent.mkdir(parents=True)
        Image.new("RGB", (8, 6)).save(photo)
    (run / "events.jsonl").touch()
    assert open_source(tmp_path).photos == [own]
    assert open_source(run / "snapshots").photos == open_source(snapshot).photos == [snapshot]


def test_a_title_that_is_not_utf_8_does_no_harm(tmp_path):
    path = film(tmp_path / "a.mp4", shades(3), title="XXXXXX")
    path.write_bytes(path.read_bytes().replace(b"XXXXXX", "茶园一".encode("gbk")))
    assert len(read(path)) == 3


def test_a_phones_own_tags_give_the_start_of_its_video(tmp_path):
    begun = datetime(2026, 5, 4, 6, tzinfo=timezone.utc).timestamp()
    phones = (
        {"com.android.version": "14"},
        {"com.apple.quicktime.creationdate": "2026-05-04T14:00:00+0800"},
    )
    for tags in phones:
        tags |= {"creation_time": "2026-05-04T06:00:02Z"}
        path = film(
            tmp_path / "a.mp4", shades(20), options={"movflags": "use_metadata_tags"}, **tags
        )
        assert read(path)[0].clock == pytest.approx(begun, abs=0.01)


def test_an_sdk_may_reuse_its_grey_buffer():
    def sdk():
        buffer = np.zeros((2048, 2448), np.uint8)
        for shade in 1, 2:
            buffer[:] = shade
            yield buffer

    assert [frame.pixels[0, 0].tolist() for frame in read(sdk())] == [[1, 1, 1], [2, 2, 2]]
    with pytest.raises(LeafscopeError, match="uint8"):
        read([np.zeros((4, 4), np.uint16)])


def test_written_video_keeps_uneven_times_odd_sides_and_survives_a_crash(tmp_path):
    times = [1000, 1000.1, 1000.5, 1003, *range(1004, 1060)]
    with closing(VideoWriter(tmp_path / "a.mp4")) as writer:
        for time in times:
            writer.write(np.full((47, 63, 3), 99, np.uint8), time)
        (tmp_path / "crashed.mp4").write_bytes((tmp_path / "a.mp4").read_bytes())
    assert [frame.time + 1000 for frame in read(tmp_path / "a.mp4")] == pytest.approx(times)
    assert len(read(tmp_path / "crashed.mp4")) >= 50
