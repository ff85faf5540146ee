"""The two ends of an INT8 graph: bytes go in as they lie in memory, and bytes come out.

A photo is 8-bit already, and nearly all cells' distances are thrown away. Making floats of either
would take a fifth of OpenVINO's time, and half of ONNX Runtime's.
"""

from typing import Any

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, helper, numpy_helper

from leafscope.inference.model_file import DISTANCE_STEP
from leafscope.inference.tiling import PADDING

_CENTRED, _PLANES = "centred_pixels", "pixel_planes"
# Not 1: OpenVINO drops a product with 1, and then no longer sees that the input is quantised.
_PIXEL_STEP = 1 / 64


def _quantisation(step: float, zero: int) -> dict[str, Any]:
    return {"scale": np.array(step, np.float32), "zero_point": np.array(zero, np.uint8)}


def _layouts(model: onnx.ModelProto, kind: str) -> list[NodeProto]:
    """The nodes that put each level's logits, or distances, in the order of the output."""
    return [node for node in model.graph.node if node.output[0].startswith(f"{kind}_")]


def prepare(model: onnx.ModelProto) -> dict[str, list[dict[str, Any]]]:
    """Change a float graph for `finish`, and give the quantisation that some tensors must have."""
    distances = _quantisation(DISTANCE_STEP, 128)
    fixed = {node.input[0]: [distances] for node in _layouts(model, "distances")}
    if _fuse_normalisation(model.graph):
        fixed[_PLANES] = [_quantisation(_PIXEL_STEP, PADDING)]
    _prune(model.graph)
    return fixed


def finish(model: onnx.ModelProto) -> None:
    """Take out the conversions that the quantiser put at the ends of a prepared graph."""
    graph = model.graph
    writers = {node.output[0]: node for node in graph.node}
    outputs = {output.name: output for output in graph.output}
    if _PLANES in writers:
        quantiser = next(node for node in graph.node if _PLANES in node.input)
        dequantiser = next(node for node in graph.node if quantiser.output[0] in node.input)
        next(node for node in graph.node if dequantiser.output[0] in node.input).input[0] = _PLANES
    for layout in _layouts(model, "distances"):
        if (writer := writers[layout.input[0]]).op_type == "DequantizeLinear":
            layout.input[0] = writer.input[0]
            outputs[layout.output[0]].type.tensor_type.elem_type = TensorProto.UINT8
    # Scores in 256 steps would tie.
    for layout in _layouts(model, "logits"):
        if (writer := writers[layout.input[0]]).op_type == "DequantizeLinear":
            layout.input[0] = writers[writer.input[0]].input[0]
    _prune(graph)


def _fuse_normalisation(graph: onnx.GraphProto) -> bool:
    """Move the input's gain and offset into the first convolution, if it alone reads them.

    That then pads pictures with the grey PADDING, where it had the mean colour.
    """
    stored = {tensor.name: tensor for tensor in graph.initializer}
    stored |= {n.output[0]: n.attribute[0].t for n in graph.node if n.op_type == "Constant"}
    gain, offset, name = np.ones((3, 1, 1)), np.zeros((3, 1, 1)), "pixels"
    while True:
        node, *others = (node for node in graph.node if name in node.input)
        constants = [numpy_helper.to_array(stored[n]) for n in node.input[1:] if n in stored]
        if others or len(constants) != len(node.input) - 1:
            return False
        if node.op_type == "Conv" and len(constants) == 2:
            break
        if node.op_type == "Mul":
            gain, offset = gain * constants[0], offset * constants[0]
        elif node.op_type == "Sub":
            offset = offset - constants[0]
        elif node.op_type not in ("Cast", "Transpose"):
            return False
        name = node.output[0]

    kernel, bias = constants
    grey = (kernel * (offset + gain * PADDING)).sum(axis=(1, 2, 3))
    for name, values in zip(
        node.input[1:], (kernel * gain / _PIXEL_STEP, bias + grey), strict=True
    ):
        stored[name].CopyFrom(numpy_helper.from_array(values.astype(np.float32), name))
    node.input[0] = _PLANES
    scaling = {f"pixel_{k}": value for k, value in _quantisation(_PIXEL_STEP, PADDING).items()}
    graph.initializer.extend(numpy_helper.from_array(value, k) for k, value in scaling.items())
    graph.node.insert(0, helper.make_node("Transpose", [_CENTRED], [_PLANES], perm=[0, 3, 1, 2]))
    graph.node.insert(0, helper.make_node("DequantizeLinear", ["pixels", *scaling], [_CENTRED]))
    return True


def _prune(graph: onnx.GraphProto) -> None:
    """Remove whatever no output depends on."""
    needed = {output.name for output in graph.output}
    for node in list(reversed(graph.node)):
        if needed.isdisjoint(node.output):
            graph.node.remove(node)
        else:
            needed.update(node.input)
    for tensor in [tensor for tensor in graph.initializer if tensor.name not in needed]:
        graph.initializer.remove(tensor)
