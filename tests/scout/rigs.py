"""Walks whose truth is known: photos with a position, plots, and a model with a measured error."""

import csv
import json

import numpy as np
from PIL import ExifTags, Image

from leafscope.inference.model_file import ClassTally, HeldOut
from leafscope.inference.video.sources import open_source
from leafscope.records.recorder import Outputs
from leafscope.scout.job import ScoutJob
from leafscope.scout.settings import ScoutSettings
from tests.inference.video.rigs import LeafFinder, strip

SOUTH, WEST, SIDE = 30.0, 120.0, 0.001
"""Plots are squares in a row from west to east."""
GOOD = ((990, 2, 8), (4, 990, 6), (3, 3, 0))


def rows(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def held_out(names, confusion=GOOD, map50=0.9, confidence=0.5):
    table = np.array(confusion)
    tallies = {
        name: ClassTally(labelled=table[i].sum(), counted=table[:, i].sum(), right=table[i, i])
        for i, name in enumerate(names)
    }
    scores = {"confidence": confidence, "map50": map50, "confusion": confusion}
    return HeldOut(scored_by="val", photos=100, per_class=tallies, **scores)


def finder(**scores):
    made = LeafFinder()
    update = {"size": 1024, "held_out": held_out(made.names, **scores)}
    made.card = made.card.model_copy(update=update)
    return made


def write_plots(path, *names):
    def square(n):
        corners = (0, 0), (1, 0), (1, 1), (0, 1), (0, 0)
        ring = [[WEST + SIDE * (n + x), SOUTH + SIDE * y] for x, y in corners]
        return {"type": "Polygon", "coordinates": [ring]}

    features = [
        {"type": "Feature", "properties": {"name": name}, "geometry": square(n)}
        for n, name in enumerate(names)
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


def save_photo(path, pixels, position=None, taken="2026:05:04 09:00:00"):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[0x9003] = taken
    if position:
        degrees = [(int(each), 0.0, each % 1 * 3600) for each in position]
        exif.get_ifd(ExifTags.IFD.GPSInfo).update({1: "N", 2: degrees[0], 3: "E", 4: degrees[1]})
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, exif=exif.tobytes())


def walk_plot(folder, plot, diseased, leaves=5, draw=None, **tags):
    """A photo for each entry of `diseased`, which says how many of its leaves are."""
    for number, sick in enumerate(diseased):
        pixels = draw(sick) if draw else strip([1] * sick + [0] * (leaves - sick), width=8)
        pixels[0, 0, 2], pixels[0, 4, 2] = number, plot  # No two are copies.
        along = (number + 0.5) / len(diseased)
        position = SOUTH + SIDE * (0.15 + 0.7 * (number * 0.38 % 1)), WEST + SIDE * (plot + along)
        save_photo(folder / f"{plot}-{number:02}.png", pixels, position, **tags)


def job_of(source, out, detector=None, on_event=lambda record: None, **settings):
    chosen = ScoutSettings.load(**settings)
    opened = source if hasattr(source, "read") else open_source(source, start=chosen.start)
    return ScoutJob(opened, detector or finder(), Outputs(out, on_event=on_event), chosen)


def scout(*given, **settings):
    job = job_of(*given, **settings)
    job.run()
    return job.result
