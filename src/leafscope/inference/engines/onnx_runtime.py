"""ONNX Runtime on the CPU."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from leafscope.core.arrays import Floats, Pixels
from leafscope.inference.engines.base import Runner, cpu_streams, not_a_model, usable_cores

CPU_PROVIDER = "CPUExecutionProvider"


def quiet_options() -> Any:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    return options


def run_session(session: Any, pixels: Pixels) -> Sequence[Floats]:
    wanted = session.get_inputs()[0]
    given: Pixels | Floats = pixels
    if wanted.type != "tensor(uint8)":
        kind = np.float16 if wanted.type == "tensor(float16)" else np.float32
        given = np.divide(pixels.transpose(0, 3, 1, 2), 255, dtype=kind, order="C")
    outputs: list[Floats] = session.run(None, {wanted.name: given})
    return outputs


class OnnxRuntimeEngine:
    name = "onnxruntime"
    batch = 1
    takes_any_shape = True

    def __init__(self, path: Path) -> None:
        self.streams = cpu_streams()
        self._model = path.read_bytes()
        try:
            self._alone = self._session(usable_cores())
        except Exception as error:  # Its errors share no narrower base.
            raise not_a_model(path) from error
        self.metadata: dict[str, str] = self._alone.get_modelmeta().custom_metadata_map
        first = self._alone.get_inputs()[0]
        self.input_name: str = first.name
        self.input_shape = tuple(side if isinstance(side, int) else None for side in first.shape)

    def _session(self, threads: int) -> Any:
        options = quiet_options()
        options.intra_op_num_threads = threads
        # Between frames, spinning threads would take the cores from decoding and drawing.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        return onnxruntime.InferenceSession(self._model, options, [CPU_PROVIDER])

    def runner(self, *, alone: bool) -> Runner:
        session = self._alone if alone else self._session(usable_cores() // self.streams)
        return lambda pixels: run_session(session, pixels)
