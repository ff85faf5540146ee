import json
import os

import pytest

from leafscope.cli.dataset import Format
from leafscope.core.errors import LeafscopeError
from leafscope.datasets.derived.deriving import convert_dataset
from leafscope.datasets.derived.writing import WRITERS
from leafscope.datasets.loading.reading import load_dataset
from tests.datasets.drawn import LINE, contents, labelled, put
from tests.systems import link


def test_every_command_works_and_leaves_its_input_alone(leafscope, unsplit, tmp_path):
    before = contents(unsplit)

    def run(*arguments):
        return json.loads(leafscope("dataset", *arguments, "--json", cwd=tmp_path).stdout)

    checked = run("check", unsplit)
    assert (checked["images"], checked["boxes"], checked["problems"]) == (30, 36, [])
    assert checked["classes"] == {"shoot": 30, "leaf": 6}
    assert list(run("split", unsplit, "--out", "s", "--ratio", "8:2")["splits"]) == ["train", "val"]
    assert run("convert", "s", "--out", "c", "--format", "VOC")["formats"] == ["voc"]
    assert run("augment", "c", "--out", "a", "--copies", 1, "--methods", "flip")["images"] == 54
    leafscope("dataset", "check", ".", cwd=unsplit)
    assert contents(unsplit) == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "c", "data", "s"]
    assert [choice.value for choice in Format] == list(WRITERS)


def test_check_names_problems_and_keeps_names_as_text(leafscope, tmp_path):
    data = tmp_path / "data"
    labelled(data, "train/a.jpg", 0)
    labelled(data, "val/b.jpg", 0)
    put(data / "val" / "lost.txt", LINE)
    put(data / "classes.txt", "<script>[red]$x^\n")
    shown = leafscope("dataset", "check", data, "--out", tmp_path / "report", status=1).stdout
    shown = shown.replace(os.sep, "/")
    assert "val/lost.txt: it is for the photo lost" in shown
    assert "val/b.jpg: it is in val, and its copy train/a.jpg is in train" in shown
    assert "<script>[red]$x^" in shown
    page = (tmp_path / "report" / "report.html").read_text("utf-8")
    assert "&lt;script&gt;[red]" in page
    assert "<script>" not in page
    assert (tmp_path / "report" / "contact-sheet.jpg").is_file()


def test_outputs_never_land_on_the_input_or_on_earlier_work(unsplit, tmp_path):
    earlier = put(tmp_path / "earlier" / "notes.txt", "mine")
    link(tmp_path / "link", unsplit)
    for out in (unsplit, unsplit / "new", tmp_path / "link" / "new", earlier.parent, earlier):
        with pytest.raises(LeafscopeError, match="give another out"):
            convert_dataset(unsplit, out)
    assert earlier.read_text() == "mine"


def test_a_stopped_run_leaves_nothing(unsplit, tmp_path):
    def stop_while_writing(done, total):
        if done == 5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        convert_dataset(unsplit, tmp_path / "out", progress=stop_while_writing)
    assert list(tmp_path.iterdir()) == [unsplit]


def test_namesakes_from_two_splits_keep_their_own_labels(leafscope, tmp_path):
    for seed, name in enumerate(("train/1.jpg", "val/1.png", "test/1.jpg", "train/2.jpg")):
        labelled(tmp_path / "data", name, seed, f"0 0.5 0.5 0.{seed + 1} 0.1\n")
    leafscope("dataset", "split", tmp_path / "data", "--out", tmp_path / "out", "--ratio", "3:1")
    before, after = (
        {s.image.read_bytes(): s.boxes.round().tolist() for s in load_dataset(tmp_path / f).samples}
        for f in ("data", "out")
    )
    assert len(after) == 4
    assert after == before
