"""ONNX Runtime, on the CPU or on an NVIDIA GPU."""

from functools import cached_property
from pathlib import Path
from typing import Any

import onnxruntime

from leafscope.inference.engines.base import Runner, cpu_streams, usable_cores


class OnnxRuntimeEngine:
    name = "onnxruntime"
    batch = 1

    def __init__(self, path: Path) -> None:
        self._model = path.read_bytes()
        self.streams = cpu_streams()

    def _session(self, threads: int) -> Any:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        return onnxruntime.InferenceSession(self._model, options, ["CPUExecutionProvider"])

    @cached_property
    def _alone(self) -> Any:
        return self._session(usable_cores())

    def runner(self, *, alone: bool) -> Runner:
        session = self._alone if alone else self._session(usable_cores() // self.streams)
        name = session.get_inputs()[0].name
        return lambda pixels: session.run(None, {name: pixels})
