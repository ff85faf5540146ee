"""OpenVINO on the CPU."""

import math
import threading
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import openvino

from leafscope.core.arrays import Floats, Pixels
from leafscope.core.errors import LeafscopeError
from leafscope.core.messages import Message
from leafscope.inference.engines.base import (
    PIXELS_BEFORE_COMPILING,
    Runner,
    cpu_streams,
    not_a_model,
)
from leafscope.inference.engines.compiled_cache import compile_once

_Shape = tuple[int, ...]
# Compiled for one shape, an INT8 graph reads and writes its bytes in place, and takes a fifth less
# time. Compiling takes about a second, so a shape has to be large and to keep coming.
_LEAST_PIXELS, _MOST_SHAPES = 400_000, 4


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
        # Integer arithmetic gives the same result however it was compiled.
        self._is_int8 = any(out.get_element_type() == openvino.Type.u8 for out in graph.outputs)
        self._compiled: dict[tuple[bool, _Shape | None], Any] = {}
        self._pixels_run: Counter[tuple[bool, _Shape]] = Counter()
        self._lock = threading.Lock()

    def _compile(self, alone: bool, shape: _Shape | None) -> Any:
        def build() -> Any:
            graph = _taking_bytes(self._graph.clone())
            if shape:
                graph.reshape(list(shape))
            return graph

        # Pinned threads would fight those of any other process that runs a model.
        settings = {"NUM_STREAMS": "1" if alone else str(self.streams), "ENABLE_CPU_PINNING": "NO"}
        if self._is_exact:
            settings["INFERENCE_PRECISION_HINT"] = "f32"
        try:
            return compile_once(self._core, self._model, settings, shape, build)
        except RuntimeError as error:
            raise LeafscopeError(
                Message("inference.openvino-failed", file=self._path, detail=error)
            ) from error

    def _shape_to_compile(self, alone: bool, shape: _Shape) -> _Shape | None:
        """None stands for the model that takes any shape."""
        pixels = math.prod(shape[:3])
        with self._lock:
            if (alone, shape) in self._compiled:
                return shape
            if self._is_int8 and pixels >= _LEAST_PIXELS:
                self._pixels_run[alone, shape] += pixels
            has_room = sum(own is not None for _, own in self._compiled) < _MOST_SHAPES
            has_earned = self._pixels_run[alone, shape] > PIXELS_BEFORE_COMPILING
            return shape if has_room and has_earned else None

    def _new_request(self, alone: bool, shape: _Shape | None) -> Any:
        with self._lock:
            if (alone, shape) not in self._compiled:
                # Its buffers are large, and it is quickly read again if another shape comes.
                self._compiled.pop((alone, None), None)
                self._compiled[alone, shape] = self._compile(alone, shape)
            return self._compiled[alone, shape].create_infer_request()

    def runner(self, *, alone: bool) -> Runner:
        request: Any = None
        own_shape: _Shape | None = None

        def run(pixels: Pixels) -> Sequence[Floats]:
            nonlocal request, own_shape
            shape = self._shape_to_compile(alone, pixels.shape)
            if request is None or shape != own_shape:
                request = None  # Frees the old buffers before the new ones are made.
                request, own_shape = self._new_request(alone, shape), shape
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
