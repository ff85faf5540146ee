"""OpenVINO on the CPU."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import openvino

from leafscope.core.arrays import Floats, Pixels
from leafscope.core.errors import LeafscopeError
from leafscope.inference.engines.base import Runner, cpu_streams, not_a_model


class OpenVinoEngine:
    name = "openvino"
    batch = 1

    def __init__(self, path: Path, *, exact: bool = False) -> None:
        self.streams = cpu_streams()
        self._core = openvino.Core()
        try:
            self._graph = self._core.read_model(path.read_bytes())
        except RuntimeError as error:
            raise not_a_model(path) from error
        info = self._graph.get_rt_info()
        notes = info["framework"] if "framework" in info else {}
        self.metadata = {key: value.astype(str) for key, value in notes.items()}
        sides = self._graph.input(0).get_partial_shape()
        self.input_shape = tuple(side.get_length() if side.is_static else None for side in sides)
        self._path, self._is_exact = path, exact
        self._compiled: dict[bool, Any] = {}
        self._lock = threading.Lock()

    def _compile(self, alone: bool) -> Any:
        settings = {"NUM_STREAMS": "1" if alone else str(self.streams)}
        # Pinned threads would fight those of any other process that runs a model.
        settings["ENABLE_CPU_PINNING"] = "NO"
        if self._is_exact:
            settings["INFERENCE_PRECISION_HINT"] = "f32"
        try:
            return self._core.compile_model(self._graph, "CPU", settings)
        except RuntimeError as error:
            raise LeafscopeError(f"OpenVINO cannot run {self._path}: {error}") from error

    def runner(self, *, alone: bool) -> Runner:
        with self._lock:
            if alone not in self._compiled:
                self._compiled[alone] = self._compile(alone)
            request = self._compiled[alone].create_infer_request()

        def run(pixels: Pixels) -> Sequence[Floats]:
            request.set_input_tensor(openvino.Tensor(pixels, shared_memory=True))
            request.start_async()
            request.wait()
            return [tensor.data for tensor in request.output_tensors]

        return run
