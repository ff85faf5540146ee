import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image

from leafscope.cli.demo.live import demo_scout
from leafscope.core.detections import Detections
from leafscope.core.errors import LeafscopeError
from leafscope.inference.video.recordings import ArraySource
from leafscope.inference.video.sources import open_source
from leafscope.inference.video.writer import write_video
from leafscope.records.recorder import Outputs
from leafscope.records.runs import read_run
from leafscope.records.store import default_store_path, open_store
from leafscope.scout.count.leaves import healthy_classes, one_box_per_leaf
from leafscope.scout.job import ScoutJob
from leafscope.scout.run import run_scout
from leafscope.simulate.walk import SimulatedWalk
from tests.inference.video.rigs import LeafFinder, pan, strip
from tests.scout.rigs import rows


def test_a_pan_counts_each_leaf_once_under_the_class_that_whole_views_give(tmp_path):
    source = ArraySource(pan(strip([0, 1, 0, 0, 1])), fps=10)
    job = ScoutJob(source, LeafFinder(), Outputs(tmp_path, video=True))
    summary = job.run()
    assert (summary["leaves"], summary["diseased_share"]) == (5, 0.4)
    assert [(r["class"], r["leaves"], r["diseased"]) for r in rows(tmp_path / "classes.csv")] == [
        ("healthy", "3", "False"),
        ("rust", "2", "True"),
    ]
    assert len(rows(tmp_path / "leaves.csv")) == job.counts.total() == 5
    assert (tmp_path / "report.html").read_text("utf-8").count("data:image/jpeg") == 5
    assert (
        len(list(open_source(tmp_path / "annotated.mp4").read(job.stopping))) == summary["frames"]
    )


def test_photos_with_gps_are_mapped_and_names_stay_text(tmp_path):
    class Marked(LeafFinder):
        names = ("<i>mite</i>", "=rust")

    for number, dots in enumerate([[0, 1], [1]]):
        exif = Image.Exif()
        place = {1: "S", 2: (7.0, 30.0, float(number)), 3: "E", 4: (110.0, 0.0, 0.0)}
        exif.get_ifd(ExifTags.IFD.GPSInfo).update(place)
        Image.fromarray(strip(dots)).save(tmp_path / f"{number}.jpg", exif=exif, quality=95)
    summary = ScoutJob(open_source(tmp_path), Marked(), Outputs(tmp_path / "out")).run()
    assert (summary["diseased"], summary["diseased_share"]) == (3, None)
    leaves = rows(tmp_path / "out/leaves.csv")
    assert [float(leaf["latitude"]) for leaf in leaves] == pytest.approx(
        [-7.5, -7.5, -7.5 - 1 / 3600]
    )
    assert leaves[-1]["class"] == "'=rust"
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert "A map of where" in page and "<i>" not in page


def test_leaves_in_view_are_stored_when_the_source_fails(tmp_path):
    def failing():
        yield from pan(strip([1, 1]), range(100, 150, 8))
        raise OSError

    with pytest.raises(OSError):
        ScoutJob(ArraySource(failing(), fps=10), LeafFinder(), Outputs(tmp_path)).run()
    assert (tmp_path / "events.jsonl").read_text().count('"event": "leaf"') == 2


def test_which_classes_are_healthy():
    names = ["Healthy", "tea_healthy_leaf", "健康", "unhealthy", "not healthy", "不健康", "bud"]
    assert healthy_classes(names) == set(names[:3])
    assert healthy_classes(names, ["bud"]) == {*names[:3], "bud"}
    with pytest.raises(LeafscopeError, match="no class “Bud”"):
        healthy_classes(names, ["Bud"])


def test_a_leaf_with_a_box_of_each_class_is_one_leaf():
    found = Detections.of([[0, 0, 50, 50], [1, 1, 50, 51]], [0.4, 0.7], [0, 1], ["a", "b"])
    assert one_box_per_leaf(found).counts() == {"a": 0, "b": 1}


def test_the_command_names_a_bad_photo_and_does_the_rest(leafscope, tmp_path):
    walk = SimulatedWalk(12, seed=2)
    Image.fromarray(walk.frame(0)).save(tmp_path / "a.png")
    (tmp_path / "b.jpg").write_bytes(b"broken")
    options = "--model", "demo-scout", "--nozzles", 4, "--json"
    done = leafscope("scout", tmp_path, *options, "--out", tmp_path / "out", status=1)
    records = list(map(json.loads, done.stdout.splitlines()))
    assert records[-1]["leaves"] == pytest.approx(len(walk.labels(0)), abs=1)
    assert len(records[0]["open"]) == 4 and records[0]["simulated"]
    assert "b.jpg" in done.stderr


def test_a_closed_pipe_stops_the_walk_with_its_leaves_and_its_report(tmp_path):
    write_video(tmp_path / "a.mp4", SimulatedWalk(12, seed=2).frames(), 10)
    command = ["scout", tmp_path / "a.mp4", "--model", "demo-scout", "--nozzles", "2", "--json"]
    reader, writer = os.pipe()
    os.close(reader)
    subprocess.run([sys.executable, "-m", "leafscope", *command], stdout=writer, cwd=tmp_path)
    os.close(writer)
    assert "did not reach its end" in (tmp_path / "runs/scout/report.html").read_text("utf-8")
    with open_store() as store:
        assert read_run(store, 1).status == "stopped"


def test_without_a_model_it_says_how_to_train_one(leafscope):
    assert "leafscope train" in leafscope("scout", "walk.mp4", status=2).stderr


def test_the_demo_is_near_the_truth_and_keeps_out_of_the_users_records(tmp_path, capsys):
    demo_scout(tmp_path)
    table = [line.split() for line in capsys.readouterr().out.splitlines()[2:5]]
    counted, true = np.array([row[1:] for row in table], int).T
    assert np.abs(counted - true).sum() <= 0.1 * true.sum()
    assert not default_store_path().exists()


def test_python_takes_the_commands_options_and_a_settings_file(tmp_path):
    walk = SimulatedWalk(12, seed=2)
    (tmp_path / "limits.csv").write_text("disease,treat\nany,2%\n")
    (tmp_path / "walk.toml").write_text('model = "demo-scout"\nthresholds = "limits.csv"\n')
    frames = (frame[..., ::-1] for frame in walk.frames())
    options = {"out": str(tmp_path / "out"), "name": "Row 1", "bgr": True}
    result = run_scout(frames, settings=tmp_path / "walk.toml", **options)
    assert result.leaves == pytest.approx(12, abs=1) and result.set_aside == {}
    assert (result.plots[0].name, result.plots[0].diseases[0].threshold.treat) == ("Row 1", 0.02)
    assert (result.folder / "report.zh.html").exists()
    with pytest.raises(LeafscopeError, match="no setting named plot"):
        run_scout(tmp_path, model="demo-scout", plot="x")


def test_a_table_that_a_spreadsheet_has_locked_loses_no_report(tmp_path, monkeypatch):
    replace = Path.replace

    def locked(draft, target):
        if Path(target).name == "leaves.csv":
            raise PermissionError
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", locked)
    ScoutJob(ArraySource(pan(strip([1])), fps=10), LeafFinder(), Outputs(tmp_path)).run()
    assert (tmp_path / "report.html").exists() and len(rows(tmp_path / "leaves (newer).csv")) == 1


def test_python_takes_a_cameras_number(monkeypatch):
    def refuse(name, resolution):
        raise LookupError(name)

    monkeypatch.setattr("leafscope.inference.video.sources.open_camera", refuse)
    with pytest.raises(LookupError, match="0"):
        run_scout(0, model="demo-scout")
