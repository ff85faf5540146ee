"""Picking the engine."""

from pathlib import Path

from leafscope.inference.engines.base import Engine

ENGINES = ("openvino", "onnxruntime")


def open_engine(name: str, path: Path, *, exact: bool = False) -> Engine:
    if name == "openvino":
        from leafscope.inference.engines.openvino_cpu import OpenVinoEngine

        return OpenVinoEngine(path, exact=exact)
    from leafscope.inference.engines.onnx_runtime import OnnxRuntimeEngine

    return OnnxRuntimeEngine(path)
