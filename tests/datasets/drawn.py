"""Small drawn photos and datasets for the tests."""

import cv2
import numpy as np
from PIL import Image

WIDTH, HEIGHT = 200, 160
LINE = "0 0.25 0.5 0.2 0.25\n"
BOX = [30, 60, 70, 100]
"""What `LINE` means in pixels."""


def texture(seed, width=WIDTH, height=HEIGHT):
    """Blotches in colours of their own, as unlike another seed's as two bushes are."""
    chance = np.random.default_rng(seed)
    tint = chance.uniform(0.3, 1, 3)
    coarse = chance.uniform(0, 200, (height // 8, width // 8, 1)) + chance.uniform(0, 55, (1, 1, 3))
    small = (coarse * tint).astype(np.uint8)
    return cv2.resize(small, (width, height), interpolation=cv2.INTER_CUBIC)


def put(path, content):
    """Write text, or a picture from pixels or from a texture's seed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        path.write_bytes(content.encode())
    else:
        pixels = texture(content) if isinstance(content, int) else content
        Image.fromarray(pixels).save(path, quality=90)
    return path


def tree(root, files):
    for name, content in files.items():
        put(root / name, content)
    return root


def labelled(root, name, content, labels=LINE):
    """A photo with its YOLO labels beside it."""
    put(root / "classes.txt", "shoot\nleaf\n")
    put((root / name).with_suffix(".txt"), labels)
    return put(root / name, content)


def voc(box=BOX, name="shoot", size=(WIDTH, HEIGHT), filename="a.jpg"):
    keys = ("xmin", "ymin", "xmax", "ymax")
    corners = "".join(f"<{key}>{side}</{key}>" for key, side in zip(keys, box, strict=True))
    return (
        f"<annotation>\n<filename>{filename}</filename>\n"
        f"<size><width>{size[0]}</width><height>{size[1]}</height></size>\n"
        f"<object><name>{name}</name><bndbox>{corners}</bndbox></object>\n</annotation>\n"
    )


def boxes_of(dataset):
    """{photo's name: [(class, rounded box)]}"""
    return {
        sample.image.name: [
            (dataset.names[index], [round(side) for side in box])
            for index, box in zip(sample.classes, sample.boxes.tolist(), strict=True)
        ]
        for sample in dataset.samples
    }


def kinds(dataset):
    return [problem.kind for problem in dataset.problems]


def stems(dataset):
    return {split: [s.image.stem for s in samples] for split, samples in dataset.splits.items()}


def contents(folder):
    return {p.relative_to(folder): p.is_file() and p.read_bytes() for p in folder.rglob("*")}
