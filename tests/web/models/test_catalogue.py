import pytest

from leafscope.core.errors import LeafscopeError
from leafscope.core.messages import verbatim
from leafscope.records.life_cycle import RunRequest, running
from leafscope.records.store import open_store
from leafscope.web.models.catalogue import Catalogue
from tests.web.rig import write_model


def trained(store, folder, names=("leaf",)):
    with open_store(store) as opened, running(opened, RunRequest("train", folder, None)):
        write_model(folder / "model.onnx", names)


def test_a_finished_training_is_offered_until_its_file_is_gone(tmp_path, models):
    catalogue = Catalogue([models.cells], "cpu", tmp_path / "store")
    trained(tmp_path / "store", tmp_path / "a" / "rust")
    trained(tmp_path / "store", tmp_path / "b" / "rust", ("spot",))
    assert catalogue.card("rust-2").names == ("spot",)
    assert catalogue.names == ["cells", "rust", "rust-2"]
    (tmp_path / "a" / "rust" / "model.onnx").unlink()
    assert catalogue.names == ["cells", "rust-2"]


def test_a_replaced_file_is_loaded_again(tmp_path):
    file = write_model(tmp_path / "mine.onnx", ("old",))
    catalogue = Catalogue([str(file)], "cpu", tmp_path / "store")
    assert catalogue.shared_detector("mine").names == ("old",)
    write_model(tmp_path / "next.onnx", ("new",)).replace(file)
    assert catalogue.shared_detector("mine").names == catalogue.card("mine").names == ("new",)


def test_a_choice_outlasts_a_restart_unless_the_command_line_names_another(tmp_path, models):
    store, told = tmp_path / "store", []
    trained(store, tmp_path / "rust")
    catalogue = Catalogue([], "cpu", store)
    assert catalogue.follow("scout", models.cells, switch=told.append) == "cells"
    catalogue.use("scout", "rust")
    catalogue.use("scout", "rust")

    restarted = Catalogue([], "cpu", store)
    assert restarted.follow("scout", models.cells, switch=told.append) == "rust"
    assert Catalogue([], "cpu", store).follow("scout") == "rust"
    assert Catalogue([], "cpu", store).follow("scout", models.stems) == "stems"
    restarted.go_back("scout")
    assert told == ["rust", "rust", "cells"]
    assert (restarted.in_use("scout"), restarted.used_before("scout")) == ("cells", "rust")


def test_a_model_that_the_job_refuses_changes_nothing(tmp_path, models):
    def needs_stems(card):
        if "stem" not in card.names:
            raise LeafscopeError(verbatim("no stems"))

    catalogue = Catalogue([models.cells], "cpu", tmp_path / "store")
    catalogue.follow("belt", models.stems, check=needs_stems)
    with pytest.raises(LeafscopeError, match="no stems"):
        catalogue.use("belt", "cells")
    assert not catalogue.suits("belt", "cells")
    assert (catalogue.in_use("belt"), catalogue.used_before("belt")) == ("stems", None)
