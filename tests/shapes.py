"""A tiny dataset of coloured discs and squares, which a network learns in seconds."""

import cv2
import numpy as np
from PIL import Image

NAMES = ("disc", "square")
LIGHT = "yolov8n,neck=light,head=light"
TINY = ("--network", LIGHT, "--size", "64")


def draw_shapes(random, side=96):
    """Pixels, and a row of class, x1, y1, x2, y2 for each shape. Each has a quarter to itself."""
    ground = random.integers(20, 130, (6, 6, 3), np.uint8)
    pixels, rows = cv2.resize(ground, (side, side), interpolation=cv2.INTER_CUBIC), []
    for quarter in random.permutation(4)[: random.integers(1, 4)]:
        size = int(side * random.uniform(0.25, 0.42))
        corner = np.array(divmod(quarter, 2)) * (side // 2) + random.integers(
            0, side // 2 - size, 2
        )
        (x, y), kind = corner.tolist(), int(random.integers(2))
        if kind:
            pixels[y : y + size, x : x + size] = (70, 150, 250)
        else:
            cv2.circle(pixels, (x + size // 2, y + size // 2), size // 2, (250, 70, 50), -1)
        rows.append((kind, x, y, x + size, y + size))
    return pixels, np.array(rows)


def write_shapes(root, photos=(64, 16, 12), names=NAMES, seed=0):
    random = np.random.default_rng(seed)
    for split, count in zip(("train", "val", "test"), photos, strict=True):
        for kind in ("images", "labels"):
            (root / split / kind).mkdir(parents=True)
        for number in range(count):
            pixels, rows = draw_shapes(random)
            Image.fromarray(pixels).save(root / split / "images" / f"{split}{number}.png")
            lines = [
                f"{names.index(NAMES[kind])} {(x1 + x2) / 192} {(y1 + y2) / 192} "
                f"{(x2 - x1) / 96} {(y2 - y1) / 96}\n"
                for kind, x1, y1, x2, y2 in rows
            ]
            (root / split / "labels" / f"{split}{number}.txt").write_text("".join(lines))
    splits = "".join(f"{split}: {split}/images\n" for split in ("train", "val", "test"))
    (root / "data.yaml").write_text(f"{splits}names: [{', '.join(names)}]\n")
    return root
