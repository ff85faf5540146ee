"""What a model file costs to store and to run, whoever made it."""

import math
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

from leafscope.core.images.reading import read_image
from leafscope.inference.detector import Detector
from leafscope.inference.engines.onnx_runtime import CPU_PROVIDER, quiet_options
from leafscope.inference.loading import LoadedModel
from leafscope.inference.model_file import Tiling

_PRODUCTS = ("Conv", "ConvTranspose", "MatMul", "MatMulInteger", "Gemm")
_WEIGHTED = (*_PRODUCTS, "BatchNormalization", "LayerNormalization")
_PASSING = ("Identity", "Cast", "QuantizeLinear", "DequantizeLinear")


def parameters_in(graph: onnx.GraphProto) -> int:
    """The weights of its convolutions, matrix products and norms."""
    sizes = {tensor.name: math.prod(tensor.dims) for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type in _PASSING and node.input[0] in sizes:
            sizes[node.output[0]] = sizes[node.input[0]]
    used = {name for node in graph.node if node.op_type in _WEIGHTED for name in node.input}
    return sum(sizes.get(name, 0) for name in used)


def gflops_of(model: LoadedModel, side: int) -> float:
    """Twice the multiply-adds of its convolutions and matrix products, on a square picture."""
    # The graph is run, since sizes that it works out as it goes cannot be read off it.
    file = onnx.load(model.path)
    products = [node for node in file.graph.node if node.op_type in _PRODUCTS]
    del file.graph.output[:]
    for name in dict.fromkeys(name for n in products for name in (*n.input[:2], n.output[0])):
        file.graph.node.append(onnx.helper.make_node("Shape", [name], [f"{name} shape"]))
        file.graph.output.append(onnx.ValueInfoProto(name=f"{name} shape"))
    options = quiet_options()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(file.SerializeToString(), options, [CPU_PROVIDER])
    height, width = model.fixed_shape or (side, side)
    given = file.graph.input[0]
    kind = onnx.helper.tensor_dtype_to_np_dtype(given.type.tensor_type.elem_type)
    picture = np.zeros((1, height, width, 3) if kind == np.uint8 else (1, 3, height, width), kind)
    names = [each.name.removesuffix(" shape") for each in file.graph.output]
    shapes = dict(zip(names, session.run(None, {given.name: picture}), strict=True))
    total = 0
    for node in products:
        first, second, result = (shapes[name] for name in (*node.input[:2], node.output[0]))
        places = first if node.op_type == "ConvTranspose" else result
        total += math.prod(places) * (
            math.prod(second[1:]) if "Conv" in node.op_type else first[-1]
        )
    return float(2 * total * side**2 / (height * width) / 1e9)


def median_seconds(work: Callable[[], object]) -> float:
    """After a first call, of at least three more."""
    work()
    seconds: list[float] = []
    while len(seconds) < 3 or (sum(seconds) < 1 and len(seconds) < 20):
        began = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - began)
    return float(np.median(seconds))


def costs_of(model: LoadedModel, photo: Path, tiling: Tiling | None = None) -> dict[str, float]:
    """`fps` is photos a second from array to boxes, and `size` the side of the network's input."""
    detector, pixels = Detector(model, tiling=tiling), read_image(photo)
    size = (detector.tiling or model.card).size
    return {
        "parameters": parameters_in(onnx.load(model.path).graph),
        "gflops": gflops_of(model, 640),
        "gflops_at_size": gflops_of(model, size),
        "mb": model.path.stat().st_size / 1e6,
        "fps": 1 / median_seconds(lambda: detector(pixels)),
        "size": size,
    }
