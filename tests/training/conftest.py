import pytest
import timm
import torch
from safetensors.torch import save_file

from leafscope.networks.spec import PRESETS

FEW = PRESETS["leafscope-few"]


@pytest.fixture(scope="module")
def brought_cache(tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    (cache / "backbones").mkdir()
    torch.manual_seed(0)
    weights = timm.create_model(FEW.timm_name).state_dict()
    save_file(weights, cache / "backbones" / f"{FEW.timm_name}.safetensors")
    return cache


@pytest.fixture
def brought(brought_cache, monkeypatch):
    monkeypatch.setenv("LEAFSCOPE_CACHE", str(brought_cache))
