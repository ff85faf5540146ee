import json
from dataclasses import replace

import numpy as np
import pytest
from leafscope.survey.ground.coverage import Sample

from leafscope.core.errors import LeafscopeError
from leafscope.survey.checks.calibration import (
    Calibration,
    CheckedPhoto,
    calibrate,
    read_calibration,
    write_calibration,
)
from leafscope.survey.checks.own_counts import read_counts
from leafscope.survey.estimate import estimate
from leafscope.survey.settings import Scale
from tests.survey.scenes import DOTS, DotDetector, counted, dot_survey

VERSION_1 = """{"format_version": 1, "model_digest": "00", "confidence": 0.3, "shoot_size": null,
"photos": [{"image": "a", "yours": 30, "counted": 10}, {"image": "b", "yours": 30, "counted": 20}]}
"""


def calibration_of(yours, found):
    photos = [CheckedPhoto(image="", yours=a, counted=b) for a, b in zip(yours, found, strict=True)]
    return Calibration(model_digest="", confidence=0.5, shoot_size=None, photos=photos)


def test_a_calibration_corrects_the_survey(store, dotted_flight, tmp_path):
    plain = counted(dot_survey(store, *dotted_flight))
    yours = {path: 3 * len(reading.found) for path, reading in list(plain.readings.items())[::3]}
    write_calibration(tmp_path / "site.json", calibrate(yours, DotDetector(), DOTS))
    site = read_calibration(tmp_path / "site.json")
    corrected = counted(dot_survey(store, *dotted_flight, calibration=site))
    for before, after in zip(plain.result().plots, corrected.result().plots, strict=True):
        assert after.estimate.density == pytest.approx(3 * before.estimate.density)

    for scale in (Scale(), replace(DOTS, shoot_size=0.2)):
        with pytest.raises(LeafscopeError, match="another scale"):
            dot_survey(store, *dotted_flight, calibration=site, scale=scale)
    with pytest.raises(LeafscopeError, match="another model"):
        dot_survey(store, *dotted_flight, calibration=site.model_copy(update={"confidence": 0.1}))
    with pytest.raises(LeafscopeError, match="too high"):
        calibrate(yours, DotDetector(), Scale(height=40))


@pytest.mark.parametrize("photos", [2, 5])
def test_the_factors_interval_holds_the_true_factor(photos):
    rng, held = np.random.default_rng(0), []
    for _ in range(300):
        yours = rng.poisson(rng.uniform(80, 160, photos))
        found = rng.binomial(yours, rng.beta(12, 8, photos))
        got = calibration_of(yours, found).as_json()
        held.append(got["low"] <= 1 / 0.6 <= got["high"])
    assert np.mean(held) >= 0.9


def test_a_calibration_on_sparse_photos_does_not_make_a_dense_plot_ready():
    error = calibration_of([16, 20, 24, 28, 32], [4, 5, 6, 7, 8]).count_error(0.2)
    like, unlike = (estimate([Sample(found, 1)] * 40, error, 0, 50) for found in (6, 30))
    assert like.verdict == "not_ready"
    assert (like.density, unlike.density) == (4 * 6, 30 + 3 * 12)
    assert unlike.low < 30 and unlike.verdict == "unknown"
    assert "no photo like" in unlike.advice


def test_the_error_after_is_measured_on_photos_left_out(tmp_path):
    (tmp_path / "site.json").write_text(VERSION_1)
    got = read_calibration(tmp_path / "site.json").as_json()
    assert (got["factor"], got["count_error_before"], got["count_error_after"]) == (2, 0.5, 35 / 60)


def test_nothing_found_is_no_calibration():
    with pytest.raises(LeafscopeError, match="found shoots"):
        calibration_of([50, 60], [0, 3]).count_error()


@pytest.mark.parametrize(
    ("text", "cause"),
    [(json.dumps({"format_version": 2}), "upgrade leafscope"), ("photo,count\n", "not a calibr")],
)
def test_other_files_are_refused(tmp_path, text, cause):
    (tmp_path / "site.json").write_text(text)
    with pytest.raises(LeafscopeError, match=cause):
        read_calibration(tmp_path / "site.json")


@pytest.fixture
def counts(tmp_path):
    def read(text):
        (tmp_path / "counts.csv").write_text(text, encoding="utf-8")
        photos = [tmp_path / f"DJI_000{number}.JPG" for number in (1, 2, 3)]
        return {p.name: n for p, n in read_counts(tmp_path / "counts.csv", photos).items()}

    return read


@pytest.mark.parametrize(
    "text",
    [
        "image,count\nDJI_0001.JPG,52\nDJI_0002.JPG,1204\n",
        "\ufeffMy counts\n\nPhoto;Shoots\ndji_0001;52,0\nD:\\DCIM\\DJI_0002.jpg;1.204\nDJI_0003;\n",
        "photo,count\nDJI_0001,52\nDJI_0002,1204\nDJI_0001,52\nTotal,1308\n",
    ],
)
def test_counts_as_people_save_them(counts, text):
    assert counts(text) == {"DJI_0001.JPG": 52, "DJI_0002.JPG": 1204}


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("DJI_0009,4", "line 3: there is no photo named 'DJI_0009'"),
        ("DJI_0001,53", "two counts"),
        ("DJI_0002,-4", "whole number"),
        ("DJI_0002,9999999", "limit"),
        ("", "at least 2"),
    ],
)
def test_bad_counts_name_their_cause(counts, rows, cause):
    with pytest.raises(LeafscopeError, match=cause):
        counts(f"photo,count\nDJI_0001,52\n{rows}\n")
