import pytest

from tests.datasets.drawn import LINE, labelled


@pytest.fixture
def unsplit(tmp_path):
    """Thirty unrelated photos in one folder; every fifth also has a `leaf`."""
    for number in range(30):
        leaf = "" if number % 5 else "1 0.7 0.5 0.2 0.2\n"
        labelled(tmp_path / "data", f"p{number:02}.jpg", number, LINE + leaf)
    return tmp_path / "data"
