"""Labels as other tools, and Chinese Windows, save them."""

import json
import math

import pytest
from PIL import Image

from leafscope.datasets.check.api import check_dataset
from leafscope.datasets.loading.reading import load_dataset
from tests.datasets.drawn import (
    BOX,
    HEIGHT,
    LINE,
    WIDTH,
    boxes_of,
    kinds,
    labelled,
    put,
    stems,
    texture,
    tree,
    voc,
)

SHOOT = {"a.jpg": [("shoot", BOX)]}


def coco(bbox, name="shoot", **more):
    return json.dumps(
        {
            "images": [{"id": 1, "file_name": "a.jpg"}],
            "categories": [{"id": 1, "name": name}],
            "annotations": [{"image_id": 1, "category_id": 1, "bbox": bbox, **more}],
        }
    )


def cvat(shapes):
    image = f'<image id="0" name="a.jpg" width="{WIDTH}" height="{HEIGHT}">{shapes}</image>'
    return f"<annotations><version>1.1</version>{image}</annotations>"


SIZE = {"original_width": WIDTH, "original_height": HEIGHT}
REGION = {"x": 15, "y": 37.5, "width": 20, "height": 25, "rectanglelabels": ["shoot"]}


def studio(*values, image="/data/upload/3/1a2b3c4d-a.jpg"):
    done = {"result": [{"id": "x", "value": value, **SIZE} for value in values]}
    skipped = {"result": [], "was_cancelled": True}
    untouched = {"data": {"image": "/data/upload/3/b.jpg"}, "annotations": []}
    return json.dumps([{"data": {"image": image}, "annotations": [done, skipped]}, untouched])


TRACK = """<annotations><track id="0" label="shoot">
<box frame="3" outside="0" xtl="30" ytl="60" xbr="70" ybr="100"/>
<box frame="4" outside="1" xtl="30" ytl="60" xbr="70" ybr="100"/></track></annotations>"""


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("c.csv", "image_path,xmin,ymin,xmax,ymax,label\na.jpg,30.000,60.125,70,100,shoot\n"),
        (
            "c.csv",
            "filename,width,height,class,xmin,ymin,xmax,ymax\n\na.jpg,200,160,shoot,30,60,70,100",
        ),
        ("c.csv", "file;class;x1;y1;x2;y2;width;height\r\nA.JPG;shoot;30,2;60;70;100;39,8;40\r\n"),
        ("c.csv", "a.jpg,30,60,70,100,shoot\n"),
        (
            "c.csv",
            "label_name,bbox_x,bbox_y,bbox_width,bbox_height,image_name\nshoot,30,60,40,40,a.jpg",
        ),
        ("c.txt", "image\txmin\tymin\txmax\tymax\tlabel\na.jpg\t30\t60\t70\t100\tshoot\n"),
        (
            "c.xml",
            cvat('<box label="shoot" xtl="30" ytl="60" xbr="70" ybr="100"/><tag label="x"/>'),
        ),
        ("c.xml", cvat('<polygon label="shoot" points="30,60;70,61;50,100"/>')),
        ("c.xml", cvat('<ellipse label="shoot" cx="50" cy="80" rx="20" ry="20" rotation="30"/>')),
        ("c.xml", cvat('<mask label="shoot" rle="1" left="30" top="60" width="40" height="40"/>')),
        ("c.json", studio(REGION)),
        ("c.json", studio(REGION, image="/data/local-files/?d=%E8%8C%B6%5Ca.jpg")),
        ("c.json", studio(REGION | {"rectanglelabels": []}, {"labels": ["shoot"]})),
        (
            "c.json",
            studio({"points": [[15, 37.5], [35, 40], [20, 62.5]], "polygonlabels": ["shoot"]}),
        ),
        ("c.json", json.dumps([{"image": "https://x/a.jpg?key=1", "label": [REGION | SIZE]}])),
    ],
)
def test_tables_cvat_and_label_studio_give_the_same_box(tmp_path, name, text):
    dataset = load_dataset(tree(tmp_path, {"a.jpg": 0, name: text}))
    assert (boxes_of(dataset), dataset.names, dataset.problems) == (SHOOT, ("shoot",), [])
    assert not dataset.samples[0].model_labelled


def test_cvats_tracks_label_the_frames_that_show_them(tmp_path):
    files = {"images/frame_000003.PNG": 0, "annotations.xml": TRACK}
    assert boxes_of(load_dataset(tree(tmp_path, files))) == {"frame_000003.PNG": [("shoot", BOX)]}


def test_a_table_marks_background_splits_and_a_models_boxes(tmp_path):
    head = "image_path,xmin,ymin,xmax,ymax,label,score\n"
    files = {"a.jpg": 0, "b.jpg": 1, "train_labels.csv": head + "a.jpg,30,60,70,100,shoot,0.8"}
    dataset = load_dataset(tree(tmp_path, files | {"val.csv": head + "b.jpg,0,0,0,0,shoot,"}))
    assert (boxes_of(dataset), stems(dataset)) == (
        SHOOT | {"b.jpg": []},
        {"train": ["a"], "val": ["b"]},
    )
    assert [sample.model_labelled for sample in dataset.samples] == [True, False]
    put(tmp_path / "val.csv", head + "b.jpg,5,five,9,9,shoot,")
    [problem] = [problem for problem in load_dataset(tmp_path).problems if problem.blocking]
    assert (problem.line, problem.kind) == (2, "unreadable-label")


ROTATION = (
    "<attributes><attribute><name>rotation</name><value>30.0</value></attribute></attributes>"
)
ROBNDBOX = (
    f"<robndbox><cx>100</cx><cy>50</cy><w>80</w><h>10</h><angle>{math.pi / 6}</angle></robndbox>"
)
# The corner that was top left, after the turn: (100, 50) + (-40, -5) turned by 30°.
PIVOT = {"x": 67.859 / 2, "y": 25.670 / 1.6, "width": 40, "height": 6.25, "rotation": 30}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("c.json", coco([60, 45, 80, 10], attributes={"occluded": False, "rotation": 30.0})),
        ("a.xml", voc([60, 45, 140, 55]).replace("</object>", f"{ROTATION}</object>")),
        ("a.xml", f"<annotation><object><name>shoot</name>{ROBNDBOX}</object></annotation>"),
        ("c.xml", cvat('<box label="shoot" xtl="60" ytl="45" xbr="140" ybr="55" rotation="30"/>')),
        ("c.json", studio(REGION | PIVOT)),
    ],
)
def test_a_rotated_box_becomes_its_bounds(tmp_path, name, text):
    dataset = load_dataset(tree(tmp_path, {"a.jpg": 0, name: text}))
    assert boxes_of(dataset) == {"a.jpg": [("shoot", [63, 26, 137, 74])]}


@pytest.mark.parametrize(
    ("endings", "is_models"),
    [
        (("0", "1"), False),
        (("1", "27"), False),
        (("1.000000", ""), False),
        (("1", "0.83"), True),
        (("0.9 1", "0.8 2"), True),
    ],
)
def test_track_ids_are_no_scores(tmp_path, endings, is_models):
    labelled(
        tmp_path, "a.jpg", 0, "0 0.25 0.5 0.2 0.25 {}\n1 0.25 0.5 0.2 0.25 {}\n".format(*endings)
    )
    dataset = load_dataset(tmp_path)
    assert boxes_of(dataset) == {"a.jpg": [("shoot", BOX), ("leaf", BOX)]}
    assert dataset.samples[0].model_labelled == is_models


@pytest.mark.parametrize(
    ("encoding", "name"),
    [("gbk", "嫩芽"), ("big5", "病葉"), ("cp1252", "thé fané"), ("utf-16", "茶芽")],
)
@pytest.mark.parametrize(
    "files",
    [
        {"a.txt": LINE, "classes.txt": "{}\r\n"},
        {"a.txt": LINE, "data.yaml": "# {}\nnames:\n  0: {}\n"},
        {"a.xml": voc(name="{}")},
        {"c.json": coco([30, 60, 40, 40], "{}")},
        {"c.csv": "image,xmin,ymin,xmax,ymax,label\na.jpg,30,60,70,100,{}"},
    ],
    ids=lambda files: list(files)[-1],
)
def test_every_encoding_reads_like_utf_8(tmp_path, files, encoding, name):
    for file, text in files.items():
        (tmp_path / file).write_bytes(text.replace("{}", name).encode(encoding))
    assert boxes_of(load_dataset(tree(tmp_path, {"a.jpg": 0}))) == {"a.jpg": [(name, BOX)]}


def test_xml_that_declares_its_encoding(tmp_path):
    text = '<?xml version="1.0" encoding="GB2312"?>\n' + voc(name="茶芽")
    (tmp_path / "a.xml").write_bytes(text.encode("gbk"))
    assert load_dataset(tree(tmp_path, {"a.jpg": 0})).names == ("茶芽",)


def test_a_half_turn_that_leaves_no_trace_gets_the_notice(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 3
    Image.fromarray(texture(0)).save(tmp_path / "a.jpg", exif=exif)
    dataset = load_dataset(tree(tmp_path, {"a.xml": voc()}))
    assert (boxes_of(dataset), kinds(dataset)) == (SHOOT, ["exif-turn"])


def test_numbered_classes_take_their_names_from_the_same_boxes(tmp_path):
    files = {"images/a.jpg": 0, "labels/a.txt": LINE, "images/b.jpg": 1, "labels/b.txt": LINE}
    dataset = load_dataset(tree(tmp_path, files | {"c.json": coco([30, 60, 40, 40])}))
    assert boxes_of(dataset) == SHOOT | {"b.jpg": [("shoot", BOX)]}
    assert (dataset.names, dataset.problems) == (("shoot",), [])
    put(tmp_path / "c.json", coco([90, 60, 40, 40]))
    assert "conflicting-labels" in kinds(load_dataset(tmp_path))


def test_datasets_side_by_side_keep_their_own_names_and_splits(tmp_path):
    for farm, names in (("east", "[shoot, leaf]"), ("west", "[leaf, rust]")):
        files = {"data.yaml": f"train: day1\nval: day2\nnames: {names}"}
        for day in ("day1", "day2"):
            files |= {f"{day}/{farm}-{day}.jpg": 0, f"{day}/{farm}-{day}.txt": LINE}
        tree(tmp_path / farm, files)
    dataset = load_dataset(tmp_path)
    assert (dataset.names, dataset.problems) == (("shoot", "leaf", "rust"), [])
    assert stems(dataset) == {
        "train": ["east-day1", "west-day1"],
        "val": ["east-day2", "west-day2"],
    }
    assert [dataset.names[s.classes[0]] for s in dataset.splits["val"]] == ["shoot", "leaf"]


def test_a_data_yaml_whose_splits_were_never_made_is_usable(tmp_path):
    text = "path: .\ntrain: images/train\nval: images/val\nnames: [shoot]"
    result = check_dataset(
        str(tree(tmp_path, {"images/a.jpg": 0, "labels/a.txt": LINE, "data.yaml": text}))
    )
    assert (result.is_usable, result.classes, stems(result.dataset)) == (
        True,
        {"shoot": 1},
        {"all": ["a"]},
    )


def test_a_confined_data_yaml_reaches_nothing_outside(tmp_path):
    labelled(tmp_path / "private", "a.jpg", 0)
    for path in (tmp_path / "private", "../private", "private"):
        put(tmp_path / "upload" / "data.yaml", f"train: {path}\nnames: [shoot]")
        assert load_dataset(tmp_path / "upload").samples
        assert not load_dataset(tmp_path / "upload", confined=True).samples


def test_files_that_look_like_input_are_named_once_by_kind(tmp_path):
    other = json.dumps({"objects": [{"geometryType": "rectangle"}]})
    files = {
        "a.jpg": 0,
        "a.jpg.json": other,
        "b.jpg.json": other,
        "boxes.xlsx": "PK",
        "c.dng": "II",
    }
    files |= {"README.txt": "bounding boxes", "train.py": "xmin"}
    said = [str(p) for p in load_dataset(tree(tmp_path, files)).problems if p.kind == "unread-file"]
    assert len(said) == 3
    assert "a.jpg.json: 2 JSON files" in said[0] and "boxes.xlsx" in said[1] and "DNG" in said[2]


def test_the_report_is_also_in_chinese(tmp_path):
    labelled(tmp_path / "data", "a.jpg", 0, LINE * 2)
    report = check_dataset(tmp_path / "data", out=tmp_path / "out").report
    assert "有一个“shoot”框与前面的框重复" in report.with_name("report.zh.html").read_text("utf-8")
