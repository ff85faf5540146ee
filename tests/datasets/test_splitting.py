import numpy as np
import pytest
from PIL import Image

from leafscope.core.errors import LeafscopeError
from leafscope.datasets.check.checking import box_counts
from leafscope.datasets.derived.deriving import split_dataset
from leafscope.datasets.leaks.splitting import parse_ratio
from leafscope.datasets.loading.reading import load_dataset
from tests.datasets.drawn import labelled, put, stems, texture


def sides_of(dataset, wanted):
    return {split for split, names in stems(dataset).items() if set(names) & set(wanted)}


@pytest.mark.parametrize("seed", range(3))
def test_a_rare_class_reaches_every_split(unsplit, tmp_path, seed):
    split_dataset(unsplit, tmp_path / "out", seed=seed)
    dataset = load_dataset(tmp_path / "out")
    assert [box_counts(dataset, samples)[1] for samples in dataset.splits.values()] == [4, 1, 1]
    assert [len(s) for s in dataset.splits.values()] == pytest.approx([21, 6, 3], abs=1)


@pytest.mark.parametrize("seed", range(3))
def test_copies_bursts_scenes_and_given_groups_stay_together(unsplit, tmp_path, seed):
    copies = ["p03", labelled(unsplit, "x.jpg", np.rot90(texture(3))).stem]
    wide = texture(50, 320, 160)
    scene = [labelled(unsplit, f"s{x:03}.jpg", wide[:, x : x + 200]).stem for x in (0, 50, 100)]
    variants = [labelled(unsplit, f"v_jpg.rf.{n}ab.jpg", 60 + n).stem for n in range(3)]
    burst = ["p07", "p17", "p27"]
    for second, stem in enumerate(burst):
        exif = Image.Exif()
        exif.get_ifd(0x8769)[0x9003] = f"2024:05:01 09:00:0{second}"
        Image.fromarray(texture(70 + second)).save(unsplit / f"{stem}.jpg", exif=exif)
    table = put(tmp_path / "groups.csv", "Photo;Note;Bush\nP01.JPG;x;7\np11;y;7\np21.jpg;z;7\n")
    dataset = split_dataset(unsplit, tmp_path / "out", seed=seed, groups=str(table))
    for together in (copies, scene, variants, burst, ["p01", "p11", "p21"]):
        assert len(sides_of(dataset, together)) == 1, together


def test_folders_as_groups_keep_namesakes_apart_and_the_largest_in_train(tmp_path):
    for folder, count in (("east", 2), ("west", 9), ("north", 1)):
        for number in range(count):
            labelled(tmp_path / "data", f"{folder}/{number}.jpg", 20 * count + number)
    dataset = split_dataset(tmp_path / "data", tmp_path / "out", groups="folders")
    folders = [{s.image.parent.name for s in samples} for samples in dataset.splits.values()]
    assert folders[0] == {"west"}
    assert folders[1:] == [{"east"}, {"north"}]


def test_ratios():
    assert parse_ratio("70/20/10") == pytest.approx({"train": 0.7, "val": 0.2, "test": 0.1})
    assert parse_ratio("8:2:0") == parse_ratio("0.8 0.2") == {"train": 0.8, "val": 0.2}
    for wrong in ("7", "7:0:3", "7:2:-1", "a:b", "nan:1", "inf:1", "1:1:1:1"):
        with pytest.raises(LeafscopeError, match="not a ratio"):
            parse_ratio(wrong)
