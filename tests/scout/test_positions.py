import os
import sys
from datetime import datetime, timezone

import av
import numpy as np
import pytest
import shapely

from leafscope.core.errors import LeafscopeError
from leafscope.inference.video.writer import write_video
from leafscope.scout.ground.gps_tracks import dji_track, read_cues, read_gpx
from tests.inference.video.rigs import pan, strip
from tests.scout.rigs import SIDE, SOUTH, WEST, rows, save_photo, scout, write_plots

BEGUN = datetime(2026, 5, 4, 1, tzinfo=timezone.utc)
# The layouts that DJI's drones are reported to write, with a place whose axes could be swapped.
LAYOUTS = [
    '<font size="28">FrameCnt: 1, DiffTime: 33ms\n2026-05-04 09:00:00.380\n[iso: 100] '
    "[latitude: -0.512345] [longitude: 35.254321] [rel_alt: 1.100 abs_alt: 2002.927] </font>",
    "[iso : 110] [latitude : -0.512345] [longtitude : 35.254321] [altitude: 1429.6]",
    "HOME(35.2000,-0.5000) 2026.05.04 09:00:00\nGPS(35.254321,-0.512345,16) BAROMETER:1.9",
    "F/2.8, SS 206.14, ISO 150, EV 0, GPS (35.254321, -0.512345, 10), D 2.80m, H 0.00m",
    "F/6.3, SS 60, RTK (35.254321, -0.512345, 28), HOME (35.2, -0.5, 103.55m), D 75.36m",
    "2026.05.04 09:00:00\nGPS(-0.512345,35.254321,0.0M) BAROMETER:0.3M",
    "HOME(E: 35.2, S: 0.5) 2026-05-04 09:00:00\nGPS(E: 35.254321, S: 0.512345, 21.00m)",
]
PLACE = pytest.approx((-0.512345, 35.254321), abs=1e-4)


def srt(texts):
    cue = "{0}\n00:00:{0:02},000 --> 00:00:{1:02},000\n{2}\n\n"
    return "".join(cue.format(n, n + 1, text) for n, text in enumerate(texts))


def gpx(fixes):
    point = '<trkpt lat="{1}" lon="{2}"><ele>9</ele><time>{0}</time></trkpt>'
    points = "".join(point.format(*fix) for fix in fixes)
    return (
        f'<gpx xmlns="http://www.topografix.com/GPX/1/1"><trk><trkseg>{points}</trkseg></trk></gpx>'
    )


@pytest.mark.parametrize("text", LAYOUTS)
def test_each_layout_of_dji_subtitles_gives_the_same_place(tmp_path, text):
    no_fix = "[latitude: 0.000000] [longitude: 0.000000]"
    (tmp_path / "a.SRT").write_bytes(srt([no_fix, text]).replace("\n", "\r\n").encode("utf-8-sig"))
    track = dji_track(read_cues(tmp_path / "a.SRT"), None)
    assert (track.at(0.5), track.at(1.5), track.at(30)) == (PLACE, PLACE, None)


@pytest.mark.parametrize(
    "text", ["GPS(-0.512345,35.254321,16)", "[latitude: -0.008942] [longtitude: 0.615304]"]
)
def test_the_plots_settle_swapped_axes_and_radians(text):
    assert dji_track([(0, text)], shapely.box(35.25, -0.52, 35.26, -0.51)).at(0) == PLACE


def test_a_gpx_track_is_followed_between_points_but_not_across_a_lost_stretch(tmp_path):
    fixes = [
        ("2026-05-04T01:00:00Z", 30, 120),
        ("2026-05-04T09:00:10.0000000+08:00", 30.0001, 120.0002),
        ("2026-05-04T01:10:00", 30.0001, 120.00021),
        ("2026-05-04T02:20:00.5+0100", 30.01, 120),
    ]
    (tmp_path / "a.gpx").write_text(gpx(fixes))
    track = read_gpx(tmp_path / "a.gpx")
    at = [track.at(BEGUN.timestamp() + seconds) for seconds in (-60, 5, 10, 300, 900, 1202)]
    assert at[:3] == [None, (30.00005, 120.0001), (30.0001, 120.0002)]
    assert at[3:] == [pytest.approx((30.0001, 120.000205), abs=1e-6), None, (30.01, 120)]
    (tmp_path / "a.gpx").write_text(gpx([("", 30, 120)]))
    with pytest.raises(LeafscopeError, match="no track points with a time"):
        read_gpx(tmp_path / "a.gpx")


def embed(video, texts):
    """As the Mavic Mini does: the subtitles are a stream of the video's own file."""
    (text := video.with_name("own.txt")).write_text(srt(texts))
    joined = video.with_suffix(".mkv")
    with av.open(video) as a, av.open(text, format="srt") as b, av.open(joined, "w") as both:
        streams = [both.add_stream_from_template(each.streams[0]) for each in (a, b)]
        for source, stream in zip((a, b), streams, strict=True):
            for packet in (packet for packet in source.demux() if packet.dts is not None):
                packet.stream = stream
                both.mux(packet)
    video.unlink()
    return joined


@pytest.mark.parametrize("kind", ["srt", "embedded", "gpx"])
def test_a_videos_leaves_fall_in_the_plots_that_the_camera_passed(tmp_path, kind):
    video, settings = tmp_path / "DJI_0001.MP4", {}
    write_video(video, pan(np.hstack([strip([1, 1]), strip([0, 0, 0])])), 10)
    path = [(SOUTH + SIDE / 2, WEST + SIDE * (0.5 if second < 6 else 1.5)) for second in range(15)]
    texts = [f"[latitude: {lat:.6f}] [longitude: {lon:.6f}]" for lat, lon in path]
    if kind == "srt":
        video.with_suffix(".SRT").write_text(srt(texts))
    elif kind == "embedded":
        video = embed(video, texts)
    else:
        fixes = [(f"2026-05-04T02:00:{n:02}Z", *place) for n, place in enumerate(path)]
        (track := tmp_path / "a.gpx").write_text(gpx(fixes))
        settings = {"track": track, "start": BEGUN, "clock_offset": 3600}
    plots = write_plots(tmp_path / "plots.geojson", "West", "East")
    result = scout(video, tmp_path / "out", plots=plots, **settings)
    assert [(plot.leaves, plot.diseases[0].leaves) for plot in result.plots] == [(2, 2), (3, 0)]
    assert [leaf["plot"] for leaf in rows(tmp_path / "out/leaves.csv")].count("West") == 2


def test_photos_are_placed_by_a_track_in_their_folder_or_told_why_not(tmp_path):
    for name, hour in ("a", 0), ("b", 3):
        taken = datetime.fromtimestamp(BEGUN.timestamp() + 3600 * hour)
        save_photo(tmp_path / f"walk/{name}.png", strip([1, hour]), None, f"{taken:%Y:%m:%d %X}")
    fix = "2026-05-04T01:00:01Z", SOUTH + SIDE / 2, WEST + SIDE / 2
    (tmp_path / "walk/Morning.GPX").write_text(gpx([fix]))
    result = scout(tmp_path / "walk", tmp_path / "out", plots=write_plots(tmp_path / "p.json", "A"))
    assert result.plots[0].leaves == 2
    assert [note.code for note in result.notes] == ["scout.no-position", "scout.track-misses"]


def test_a_file_of_waypoints_beside_the_track_costs_no_position(tmp_path):
    taken = datetime.fromtimestamp(BEGUN.timestamp())
    save_photo(tmp_path / "walk/a.png", strip([1]), None, f"{taken:%Y:%m:%d %X}")
    fix = "2026-05-04T01:00:01Z", SOUTH + SIDE / 2, WEST + SIDE / 2
    (tmp_path / "walk/Track.gpx").write_text(gpx([fix]))
    (tmp_path / "walk/Waypoints.gpx").write_text('<gpx><wpt lat="30" lon="120"/></gpx>')
    result = scout(tmp_path / "walk", tmp_path / "out", plots=write_plots(tmp_path / "p.json", "A"))
    assert result.plots[0].leaves == 1
    assert [note.code for note in result.notes] == ["scout.track-without-times"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux allows such a name")
def test_names_that_are_not_utf_8_do_no_harm(tmp_path):
    folder = tmp_path / os.fsdecode(b"walk\xb2/\xb2\xe8")
    save_photo(folder / "a.png", strip([1]))
    write_video(tmp_path / "a.mp4", pan(strip([1])), 10)
    (tmp_path / "a.mp4").rename(folder / "a.mp4")
    assert scout(folder.parent, tmp_path / "out", plots="folders").plots[0].leaves == 2
