"""How well `dataset split` keeps scenes together, beside a random split of the same sizes.

python benchmarks/dataset_split.py ../shared/data/tea-diseases

The dataset is merged into one folder. Its scenes.csv only judges the result.
"""

import argparse
import csv
import random
import shutil
import statistics
import tempfile
from pathlib import Path

from leafscope.datasets.derived.deriving import split_dataset


def unseen_share(train, held_out):
    seen = set(train)
    return sum(scene not in seen for scene in held_out) / len(held_out)


def merge(data, folder, rename):
    """Copy every photo and label into one folder. Returns the scenes by the photos' new names."""
    with (data / "scenes.csv").open() as file:
        rows = list(csv.DictReader(file))
    random.Random(0).shuffle(rows)
    scenes = {}
    folder.mkdir()
    for number, row in enumerate(rows):
        old = Path(row["image"]).stem
        new = f"{number:04}" if rename else old
        shutil.copyfile(data / row["split"] / "images" / row["image"], folder / f"{new}.jpg")
        shutil.copyfile(data / row["split"] / "labels" / f"{old}.txt", folder / f"{new}.txt")
        scenes[new] = row["scene"]
    return scenes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--rename", action="store_true", help="hide the frame numbers")
    options = parser.parse_args()
    ours, by_chance = [], []
    with tempfile.TemporaryDirectory() as scratch:
        merged = Path(scratch, "merged")
        scenes = merge(options.data, merged, options.rename)
        for seed in range(options.seeds):
            made = split_dataset(merged, Path(scratch, str(seed)), seed=seed)
            train, val, test = ([scenes[s.image.stem] for s in x] for x in made.splits.values())
            ours.append(unseen_share(train, val + test))
            shuffled = random.Random(seed).sample(list(scenes.values()), len(scenes))
            by_chance.append(unseen_share(shuffled[: len(train)], shuffled[len(train) :]))
            print(f"seed {seed}: {len(train)}/{len(val)}/{len(test)} photos, {ours[-1]:.1%}")
    print("val and test photos with no scene-mate in train:")
    for name, shares in (("dataset split", ours), ("random split", by_chance)):
        print(f"  {name}: {statistics.mean(shares):.1%} ({min(shares):.1%} to {max(shares):.1%})")


if __name__ == "__main__":
    main()
