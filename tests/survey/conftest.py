import shutil

import pytest

from leafscope.records.store import open_store
from leafscope.simulate.flight import Patch, fly, grow_field
from tests.survey.scenes import write_dots


@pytest.fixture
def store():
    with open_store() as opened:
        yield opened


@pytest.fixture(scope="session")
def dotted_flight(tmp_path_factory):
    """Twelve photos, for `DotDetector` and a shoot size of 0.1 m, and their field."""
    plots = Patch("=1+1", 0, 0, 8, 6, 20), Patch("<b>东坡</b>", 10, 0, 18, 6, 90)
    field = grow_field(plots, patchiness=0)
    folder = tmp_path_factory.mktemp("flight")
    for number, shot in enumerate(fly(plots, 2, 3, size=(684, 456)), 1):
        write_dots(folder / f"DJI_{number:04}.JPG", field, shot)
    return folder, field


@pytest.fixture
def photos(dotted_flight, tmp_path):
    """A copy of that flight, which a test may change."""
    return shutil.copytree(dotted_flight[0], tmp_path / "photos")


@pytest.fixture
def field(dotted_flight):
    return dotted_flight[1]


@pytest.fixture
def no_pictures(monkeypatch):
    """The report's pictures take most of a small survey's time."""
    monkeypatch.setattr("leafscope.survey.output.report._MOST_PICTURES", 0)
