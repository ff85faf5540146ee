import base64
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocotools.coco import COCO

from leafscope.datasets.derived.deriving import convert_dataset
from leafscope.datasets.derived.writing import WRITERS
from leafscope.datasets.loading.reading import load_dataset
from tests.datasets.drawn import BOX, HEIGHT, WIDTH, boxes_of, kinds, labelled, put, tree, voc

SHOOT = {"a.jpg": [("shoot", BOX)]}


@pytest.mark.parametrize(
    "text",
    [
        "0 0.25 0.5 0.2 0.25",
        "\ufeff0 0.25 0.5 0.2 0.25\r\n\r\n",
        "  0\t0.25\t.5  0.2 0.25 \r",
        "0.000e+00 2.5e-01 5.0e-01 2.0e-01 2.5e-01\n",
        "0,0.25,0.5,0.2,0.25\n",
        "0, 0.25, 0.5, 0.2, 0.25\n",
        "0 0,25 0,5 0,2 0,25\n",
        "0;0,25;0,5;0,2;0,25\n",
        "# by Mei\nshoot 0.25 0.5 0.2 0.25\n",
        "0 0.15 0.375 0.35 0.5 0.2 0.625\n",
    ],
)
def test_yolo_lines_as_scripts_and_editors_write_them(tmp_path, text):
    labelled(tmp_path, "a.jpg", 0, text)
    dataset = load_dataset(tmp_path)
    assert (boxes_of(dataset), dataset.problems) == (SHOOT, [])


@pytest.mark.parametrize(
    ("line", "kind"),
    [
        ("0 50 80 40 40", "wrong-units"),
        ("2 0.5 0.5 0.1 0.1", "unknown-class"),
        ("-1 0.5 0.5 0.1 0.1", "unknown-class"),
        ("0.5 0.5 0.1 0.1 0", "unknown-class"),
        ("0 0.5 0.5 0.1", "unreadable-label"),
        ("0 0.5 nan 0.1 0.1", "unreadable-label"),
        ("0 0.5 0.5 0.1 0.10 0.5 0.5 0.1", "unreadable-label"),
    ],
)
def test_a_doubtful_yolo_line_is_named_and_its_photo_is_not_background(tmp_path, line, kind):
    labelled(tmp_path, "a.jpg", 0, f"0 0.25 0.5 0.2 0.25\n\n{line}\n")
    dataset = load_dataset(tmp_path)
    [problem] = dataset.problems
    assert (problem.file, problem.line, problem.kind) == (str(tmp_path / "a.txt"), 3, kind)
    assert problem.blocking
    assert not dataset.samples


def test_a_yolo_line_with_a_score_is_a_models(tmp_path):
    labelled(tmp_path, "a.jpg", 0, "0 0.25 0.5 0.2 0.25 0.91\n")
    dataset = load_dataset(tmp_path)
    assert boxes_of(dataset) == SHOOT
    assert dataset.samples[0].model_labelled


def coco(annotation, **changes):
    image = {"id": 7, "file_name": "D:\\photos\\A.JPG", "width": WIDTH, "height": HEIGHT}
    categories = [
        {"id": 0, "name": "project", "supercategory": "none"},
        {"id": 5, "name": "shoot", "supercategory": "project"},
    ]
    annotations = [{"image_id": 7, "category_id": 5, **annotation}]
    lists = {"images": [image], "categories": categories, "annotations": annotations}
    return json.dumps(lists | changes, indent=1)


def labelme(*shapes, **changes):
    shapes = [{"label": "shoot", **shape} for shape in shapes]
    return json.dumps({"imagePath": "..\\old name.jpg", "shapes": shapes} | changes, indent=1)


CREATEML = {"label": "shoot", "coordinates": {"x": 50, "y": 80, "width": 40, "height": 40}}
OUTLINE = [[30, 60, 70, 60, 50, 100]]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.xml", voc()),
        ("A.XML", "\ufeff\n<?xml version='1.0' encoding='GBK'?>" + voc(size=(0, 0))),
        ("a.xml", voc(["70.0", " 100 ", "30,0", 60], name=" shoot\n", filename="stale.png")),
        ("Annotations/renamed.xml", voc()),
        ("c.json", coco({"bbox": [30, 60, 40, 40]})),
        ("c.json", coco({"bbox": ["30", "60", "40", "40"], "image_id": "7"})),
        ("c.json", coco({"bbox": [], "segmentation": OUTLINE})),
        ("c.json", coco({"bbox": [30, 60, 40, 40], "segmentation": [[0, 0, 0, 0]]})),
        ("c.json", json.dumps([{"image": "a.jpg", "annotations": [CREATEML]}])),
        ("c.json", json.dumps([{"imagefilename": "a.jpg", "annotation": [CREATEML]}])),
        ("a.json", labelme({"shape_type": "rectangle", "points": [[70, 100], [30, 60]]})),
        ("a.json", labelme({"shape_type": "circle", "points": [[50, 80], [62, 96]]})),
        (
            "a.json",
            labelme(
                {"group_id": 0, "points": [[30, 60], [40, 60], [40, 70]]},
                {"group_id": 0, "points": [[60, 90], [70, 100], [60, 100]]},
            ),
        ),
    ],
)
def test_every_format_gives_the_same_box(tmp_path, name, text):
    dataset = load_dataset(tree(tmp_path, {"a.jpg": 0, name: text}))
    assert (boxes_of(dataset), dataset.names, dataset.problems) == (SHOOT, ("shoot",), [])


def test_coco_keeps_its_ids_and_trusts_an_outline_over_a_wrong_bbox(tmp_path):
    text = coco({"bbox": [1, 2, 90, 20], "segmentation": OUTLINE})
    dataset = load_dataset(tree(tmp_path, {"a.jpg": 0, "c.json": text}))
    assert (boxes_of(dataset), kinds(dataset)) == (SHOOT, ["box-not-outline"])
    assert (dataset.samples[0].coco_id, dataset.category_ids[5]) == (7, "shoot")


@pytest.mark.parametrize(
    ("name", "text", "kind", "on_line"),
    [
        ("a.xml", voc([0.1, 0.2, 0.3, 0.4]), "wrong-units", "<object>"),
        ("a.xml", voc(["", 1, 2, 3]), "unreadable-label", "<object>"),
        ("a.xml", voc(name="R&D"), "unreadable-label", "<object>"),
        ("a.xml", voc(name=""), "unknown-class", "<object>"),
        ("a.xml", voc(size=(300, 160)), "wrong-size", None),
        ("a.xml", '<!DOCTYPE a [<!ENTITY b "c">]>' + voc(), "unreadable-label", None),
        ("c.json", coco({"bbox": [1, 2, 30]}), "unreadable-label", "image_id"),
        ("c.json", coco({"bbox": [1, 2, 30, 1e300]}), "unreadable-label", "image_id"),
        ("c.json", coco({"bbox": [1, 2, 30, 40], "category_id": 9}), "unknown-class", "image_id"),
        ("a.json", labelme({"points": [[1, "x"]]}), "unreadable-label", '"label"'),
        ("a.json", '{\n"shapes": [oops]}', "unreadable-label", "oops"),
        pytest.param("a.json", "[" * 100_000, "unreadable-label", None, id="deep"),
        pytest.param("a.txt", " " * 9 * 2**20, "unreadable-label", None, id="large"),
    ],
)
def test_doubtful_files_block_with_file_and_line(tmp_path, name, text, kind, on_line):
    dataset = load_dataset(tree(tmp_path, {"a.jpg": 0, "classes.txt": "shoot", name: text}))
    [problem] = [problem for problem in dataset.problems if problem.blocking]
    assert (problem.file, problem.kind) == (str(tmp_path / name), kind)
    assert on_line is None or on_line in text.split("\n")[problem.line - 1]
    assert not dataset.samples


def test_corners_written_as_a_coco_bbox_block(tmp_path):
    boxes = [
        {"image_id": 7, "category_id": 5, "bbox": [x, 90, x + 9, 120]} for x in range(120, 180, 10)
    ]
    dataset = load_dataset(tree(tmp_path, {"a.jpg": 0, "c.json": coco({}, annotations=boxes)}))
    assert "wrong-units" in kinds(dataset)


def test_a_photo_inside_a_labelme_file_is_read_without_writing_beside_it(tmp_path):
    photo = put(tmp_path / "a.jpg", 0).read_bytes()
    text = labelme({"points": [BOX[:2], BOX[2:]]}, imageData=base64.b64encode(photo).decode())
    dataset = load_dataset(tree(tmp_path / "data", {"a.json": text}))
    assert boxes_of(dataset) == SHOOT
    assert dataset.samples[0].image.read_bytes() == photo
    assert [path.name for path in dataset.root.iterdir()] == ["a.json"]


NAMES = ["茶芽", "තේ දළු", "a <b> & 'c'", "no", "007"]
sides = st.tuples(st.floats(0, 0.9), st.floats(0.01, 0.1)).map(lambda s: (s[0] + s[1] / 2, s[1]))


@settings(max_examples=15)
@given(
    st.lists(st.tuples(sides, sides), max_size=len(NAMES), min_size=1),
    st.permutations(list(WRITERS)),
)
def test_boxes_stay_within_half_a_pixel_through_every_format(tmp_path_factory, boxes, formats):
    root = tmp_path_factory.mktemp("trip")
    lines = "".join(f"{n} {x} {y} {w} {h}\n" for n, ((x, w), (y, h)) in enumerate(boxes))
    files = {"train/rain/a.b.jpg": 0, "train/rain/a.b.txt": lines, "val/c.png": 1, "val/c.txt": ""}
    source = tree(root / "source", files | {"classes.txt": "\n".join(NAMES)})
    truth = np.array([[x - w / 2, y - h / 2, x + w / 2, y + h / 2] for (x, w), (y, h) in boxes])
    for label_format in formats:
        source = convert_dataset(source, root / label_format, label_format=label_format).root
        dataset = load_dataset(source)
        [photo], [background] = dataset.splits["train"], dataset.splits["val"]
        assert (dataset.formats, dataset.problems) == ((label_format,), [])
        assert [dataset.names[index] for index in photo.classes] == NAMES[: len(boxes)]
        assert np.abs(photo.boxes - truth * (WIDTH, HEIGHT, WIDTH, HEIGHT)).max() <= 0.501
        assert photo.image.parts[-2:] == ("rain", "a.b.jpg")
        assert not len(background.boxes)


def test_pycocotools_reads_what_is_written(tmp_path):
    labelled(tmp_path / "data", "a.jpg", 0)
    convert_dataset(tmp_path / "data", tmp_path / "out", label_format="coco")
    written = COCO(tmp_path / "out" / "_annotations.coco.json")
    [box] = written.anns.values()
    assert box["bbox"] == [30, 60, 40, 40]
    assert written.cats[box["category_id"]]["name"] == "shoot"
    assert written.imgs[box["image_id"]]["file_name"] == "a.jpg"


@pytest.mark.parametrize(
    ("export", "photos", "boxes", "missing"),
    [
        ("createml-roboflow", 20, 27, 0),
        ("cvat-coco", 5, 19, 1),
        ("labelimg-voc", 4, 8, 0),
        ("labelimg-yolo", 3, 12, 0),
        ("labelme", 7, 27, 0),
        ("labelstudio-yolo", 0, 0, 5),
        ("roboflow-yolo", 3, 3, 0),
        ("x-anylabeling", 3, 57, 0),
    ],
)
def test_real_exports(shared_data, export, photos, boxes, missing):
    dataset = load_dataset(shared_data / "label-formats" / export)
    assert len(dataset.samples) == photos
    assert sum(len(sample.boxes) for sample in dataset.samples) == boxes
    assert kinds(dataset).count("missing-photo") == missing
    assert not any(problem.blocking for problem in dataset.problems)
