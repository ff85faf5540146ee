"""OpenVINO on the CPU."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import openvino

from leafscope.core.arrays import Floats, Pixels
from leafscope.core.errors import LeafscopeError
from leafscope.core.messages import Message
from leafscope.inference.engines.base import Runner, cpu_streams, not_a_model
from leafscope.inference.engines.compiled_cache import compile_once


class OpenVinoEngine:
    name = "openvino"
    batch = 1
    takes_any_shape = True

    def __init__(self, path: Path, *, exact: bool = False) -> None:
        """Unless `exact`, OpenVINO computes in bf16 or fp16 where the CPU has them."""
        self.streams = cpu_streams()
        self._core, self._model = openvino.Core(), path.read_bytes()
        try:
            graph = self._core.read_model(self._model)
        except RuntimeError as error:
            raise not_a_model(path) from error
        info = graph.get_rt_info()
        notes = info["framework"] if "framework" in info else {}  # noqa: SIM401 (it has no `get`)
        self.metadata: dict[str, str] = {key: value.astype(str) for key, value in notes.items()}
        sides = graph.input(0).get_partial_shape()
        self.input_shape = tuple(side.get_length() if side.is_static else None for side in sides)
        self._graph, self._path, self._is_exact = graph, path, exact
        self._compiled: dict[bool, Any] = {}
        self._lock = threading.Lock()

    def _compile(self, alone: bool) -> Any:
        # Pinned threads would fight those of any other process that runs a model.
        settings = {"NUM_STREAMS": "1" if alone else str(self.streams), "ENABLE_CPU_PINNING": "NO"}
        if self._is_exact:
            settings["INFERENCE_PRECISION_HINT"] = "f32"
        try:
            return compile_once(
                self._core, self._model, settings, lambda: _taking_bytes(self._graph.clone())
            )
        except RuntimeError as error:
            raise LeafscopeError(
                Message("inference.openvino-failed", file=self._path, detail=error)
            ) from error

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


def _taking_bytes(graph: Any) -> Any:
    """Fold the conversion to planes in 0–1 into a graph that expects them."""
    if graph.input(0).get_element_type() == openvino.Type.u8:
        return graph
    steps = openvino.preprocess.PrePostProcessor(graph)
    steps.input().tensor().set_element_type(openvino.Type.u8).set_layout(openvino.Layout("NHWC"))
    steps.input().model().set_layout(openvino.Layout("NCHW"))
    steps.input().preprocess().convert_element_type(openvino.Type.f32).scale(255.0)
    return steps.build()
