from pathlib import Path

import numpy as np
import pytest

from leafscope.core.errors import LeafscopeError
from leafscope.datasets.conditions import conditions_of
from leafscope.datasets.dataset import Sample
from leafscope.datasets.names import match_names
from tests.datasets.drawn import put


def samples(*paths):
    return [Sample(Path("/tea", path), 9, 9, np.zeros((0, 4)), np.zeros(0, int)) for path in paths]


def test_folders_name_conditions_across_splits():
    photos = samples("val/images/rain/a.jpg", "test/images/rain/b.jpg", "test/images/c.jpg")
    assert conditions_of(photos, "folders") == {"(not given)": [2], "rain": [0, 1]}
    with pytest.raises(LeafscopeError, match="one folder"):
        conditions_of(samples("val/images/a.jpg", "test/images/b.jpg"), "folders")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("image,light\nA.JPG,Backlit\nb,backlit \nz.jpg,dull", {"Backlit": [0, 1]}),
        ("image,light\ntrain/a.jpg,dull\ntest/a.jpg,sun\nb.jpg,", {"sun": [0], "(not given)": [1]}),
        (
            "cam;File name;rain\n1;a;yes\n1;b;no",
            {"cam: 1": [0, 1], "rain: no": [1], "rain: yes": [0]},
        ),
    ],
)
def test_a_table_names_conditions(tmp_path, text, expected):
    table = put(tmp_path / "by.csv", text)
    assert conditions_of(samples("test/a.jpg", "test/b.jpg"), str(table)) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [("image,light\na,sun\na.jpg,dull", "line 3.*line 2"), ("image,light\nz,sun", "names none")],
)
def test_a_doubtful_table_is_refused(tmp_path, text, cause):
    with pytest.raises(LeafscopeError, match=cause):
        conditions_of(samples("a.jpg"), str(put(tmp_path / "by.csv", text)))


def test_classes_are_matched_by_name():
    assert match_names(["leaf_rust", "茶芽", "mite"], ["茶芽", "Leaf rust"]) == [1, 0, None]
    assert match_names(["A", "a"], ["a"]) == [None, 0]
    with pytest.raises(LeafscopeError, match="none match"):
        match_names(["shoot"], ["bud"])
    with pytest.raises(LeafscopeError, match="ambiguous"):
        match_names(["shoot"], ["Shoot", "SHOOT"])
