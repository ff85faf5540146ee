"""Turn pictures of leaf crops into decisions."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

# These libraries report usage unless told otherwise before their first import.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

if TYPE_CHECKING:
    from leafscope.core.detections import Detections
    from leafscope.core.errors import LeafscopeError
    from leafscope.inference.detector import Detector

__all__ = ["Detections", "Detector", "LeafscopeError"]

_HOMES = {
    "Detections": "leafscope.core.detections",
    "Detector": "leafscope.inference.detector",
    "LeafscopeError": "leafscope.core.errors",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `leafscope --help` starts at once.
    if name == "__version__":
        return import_module("importlib.metadata").version("leafscope")
    if name not in _HOMES:
        raise AttributeError(f"module 'leafscope' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
