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
