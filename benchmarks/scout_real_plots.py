"""How often a disease's interval holds the labels' share, in plots drawn from real photos.

python -m benchmarks.scout_real_plots MODEL ../shared/data/tea-diseases NEW_FOLDER

The val and test photos are scouted once. Each plot then has its own random mix of their classes,
and is seen through 40 photos drawn from that mix.
"""

import csv
import os
import sys
from pathlib import Path

import numpy as np
from scipy.stats import binomtest

from leafscope import run_scout
from leafscope.inference.loading import read_card
from leafscope.scout.verdicts.shares import share_interval

PLOTS, PHOTOS = 200, 40


def labelled_in(image, classes):
    labels = image.parents[1] / "labels" / f"{image.stem}.txt"
    lines = labels.read_text().splitlines()
    return np.bincount([int(line.split()[0]) for line in lines if line.strip()], minlength=classes)


def main(model, data, out):
    os.environ["LEAFSCOPE_STORE"] = str(out / "records.sqlite")
    result = run_scout([data / split / "images" for split in ("val", "test")], model=model, out=out)
    card = read_card(model)
    with (result.folder / "views.csv").open(encoding="utf-8-sig") as file:
        views = [view for view in csv.DictReader(file) if view["leaves"]]
    counted = np.array([[int(view[f"{name} leaves"]) for name in card.names] for view in views])
    labelled = np.array([labelled_in(Path(view["image"]), len(card.names)) for view in views])
    print(f"mAP50 {card.map50:.2f}; set aside {result.set_aside}; notes {result.notes}")
    random, kinds = np.random.default_rng(0), labelled.argmax(axis=1)
    confusion = np.array(card.held_out.confusion)
    for index, (name, row) in enumerate(result.classes.items()):
        if not row.diseased or row.share is None:
            continue
        outcomes = []
        for _ in range(PLOTS):
            chances = random.dirichlet(np.ones(len(card.names)))[kinds] / np.bincount(kinds)[kinds]
            truth = chances @ labelled[:, index] / (chances @ labelled.sum(axis=1))
            counts = counted[random.choice(len(views), PHOTOS, p=chances / chances.sum())]
            low, high = share_interval(counts, np.arange(len(card.names)) == index, confusion)
            plain = binomtest(counts[:, index].sum(), counts.sum()).proportion_ci()
            outcomes.append([low <= truth <= high, high - low, plain.low <= truth <= plain.high])
        held, width, plain = np.mean(outcomes, axis=0)
        true_share = labelled[:, index].sum() / labelled.sum()
        print(
            f"{name}: counted {row.share:.1%}, labelled {true_share:.1%}; held in {held:.0%} of "
            f"plots, mean width {width:.0%}; a binomial interval held in {plain:.0%}"
        )


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
