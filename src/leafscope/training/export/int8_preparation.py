"""Changing a float graph so that it loses less to INT8, and does no needless work."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import onnx
import onnxruntime
from numpy.lib.stride_tricks import sliding_window_view
from onnx import NodeProto, numpy_helper

from leafscope.core.arrays import Floats, Pixels
from leafscope.inference.engines.onnx_runtime import CPU_PROVIDER, quiet_options

WEIGHT_LEVELS = 64
"""Each side of zero. Without VNNI, x86 sums pairs of products in 16 bits; these fit there."""
# A channel that these pictures hardly excite may still be excited by others.
_LEAST_SHARE = 0.02
_PATCHES_A_SIDE = 12
_PASSING = ("Relu", "Add")
"""A positive factor for each channel passes through these."""


@dataclass(frozen=True)
class _Link:
    """Maps that share their channels, through sums and ReLUs, between convolutions alone."""

    maps: list[str]
    """Those that are rounded: a ReLU is done before that."""
    writers: list[NodeProto]
    readers: list[NodeProto]


class _Graph:
    def __init__(self, model: onnx.ModelProto) -> None:
        self._model = model
        self._stored = {tensor.name: tensor for tensor in model.graph.initializer}
        self._readers: dict[str, list[NodeProto]] = defaultdict(list)
        self._writers = {name: node for node in model.graph.node for name in node.output}
        for node in model.graph.node:
            for name in node.input:
                self._readers[name].append(node)
        self.convolutions = list(filter(self._owns_its_weights, model.graph.node))

    def __getitem__(self, name: str) -> Floats:
        return numpy_helper.to_array(self._stored[name])

    def __setitem__(self, name: str, values: Floats) -> None:
        self._stored[name].CopyFrom(numpy_helper.from_array(values.astype(np.float32), name))

    def _owns_its_weights(self, node: NodeProto) -> bool:
        own = (name in self._stored and len(self._readers[name]) == 1 for name in node.input[1:])
        return node.op_type == "Conv" and all(own)

    def links(self) -> Iterator[_Link]:
        for first in self.convolutions:
            names = [first.output[0]]
            for name in names:
                for node in (self._writers.get(name), *self._readers[name]):
                    if node and node.op_type in _PASSING:
                        names += sorted({*node.input, *node.output} - {*names})
            if not all(name in self._writers and self._readers[name] for name in names):
                continue
            writers = _convolving(self._writers[name] for name in names)
            readers = _convolving(node for name in names for node in self._readers[name])
            is_first = first is next(node for node in self.convolutions if node in writers)
            if is_first and all(map(self._owns_its_weights, writers + readers)):
                maps = [n for n in names if [r.op_type for r in self._readers[n]] != ["Relu"]]
                yield _Link(maps, writers, readers)

    def probe(
        self, maps: set[str], pictures: Sequence[Pixels], measure: Callable[[str, Floats], Floats]
    ) -> dict[str, Floats]:
        """The mean over the pictures of a measure of each map, which is given its name."""
        names, probed = list(maps), onnx.ModelProto()
        probed.CopyFrom(self._model)
        probed.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, names))
        session = onnxruntime.InferenceSession(
            probed.SerializeToString(), quiet_options(), [CPU_PROVIDER]
        )
        means: dict[str, Floats] = {}
        for picture in pictures if names else ():
            for name, x in zip(names, session.run(names, {"pixels": picture[None]}), strict=True):
                means[name] = means.get(name, 0) + measure(name, x) / len(pictures)
        return means


def _convolving(nodes: Iterable[NodeProto]) -> list[NodeProto]:
    return [node for node in nodes if node.op_type not in _PASSING]


def drop_dead_channels(model: onnx.ModelProto) -> None:
    """Leave out the channels that pruning has made zero for every picture."""
    graph = _Graph(model)
    links = {link.maps[0]: link for link in graph.links() if len(link.writers) == 1}
    for link in links.values():
        (writer,) = link.writers
        weights = writer.input[1:]
        alive = np.any([graph[name].reshape(len(graph[name]), -1).any(1) for name in weights], 0)
        if alive.all() or not alive.any() or any(_groups(r).i > 1 for r in link.readers):
            continue
        if (groups := _groups(writer)).i > 1:
            # A depthwise convolution passes its channels on from the one before, which loses them.
            source = links.get(writer.input[0])
            is_chain = source and len(source.readers) == 1 and _groups(source.writers[0]).i == 1
            if not source or not is_chain or groups.i != len(alive):
                continue
            weights, groups.i = [*weights, *source.writers[0].input[1:]], int(alive.sum())
        for name in weights:
            graph[name] = graph[name][alive]
        for reader in link.readers:
            graph[reader.input[1]] = graph[reader.input[1]][:, alive]


def _groups(convolution: NodeProto) -> onnx.AttributeProto:
    stated = (each for each in convolution.attribute if each.name == "group")
    return next(stated, onnx.helper.make_attribute("group", 1))


def equalise(model: onnx.ModelProto, pictures: Sequence[Pixels]) -> None:
    """Even out the ranges of each map's channels, since INT8 gives them all one step.

    A channel is scaled down and its readers' weights for it up. In float that changes nothing,
    because ReLUs and sums let a positive factor through.
    """
    graph = _Graph(model)

    def scale(name: str, factors: Floats, axis: int) -> None:
        graph[name] = (graph[name].swapaxes(axis, -1) * factors).swapaxes(axis, -1)

    links = list(graph.links())
    maps = {name for link in links for name in link.maps}
    peaks = graph.probe(maps, pictures, lambda _, x: abs(x).max((0, 2, 3)))
    for link in links:
        factors = _shares(np.max([peaks[name] for name in link.maps], axis=0))
        kernels = [reader.input[1] for reader in link.readers]
        dense = [name for name in kernels if graph[name].shape[1] == len(factors)]
        depthwise = [name for name in kernels if graph[name].shape[:2] == (len(factors), 1)]
        if len(dense) + len(depthwise) != len(kernels):
            continue
        if dense:
            # A depthwise kernel has a step for each channel. A dense one must share the burden.
            uses = np.max([_use_of_inputs(graph[name]) for name in dense], axis=0)
            factors = np.sqrt(factors / _shares(uses))
        for name in (name for writer in link.writers for name in writer.input[1:]):
            scale(name, 1 / factors, 0)
        for name in kernels:
            scale(name, factors, 1 if name in dense else 0)


def _shares(values: Floats) -> Floats:
    return np.asarray(np.maximum(values / max(values.max(), 1e-12), _LEAST_SHARE))


def _use_of_inputs(kernel: Floats) -> Floats:
    """For each input channel, its largest weight, as a share of that output channel's largest."""
    sizes = np.abs(kernel).max(axis=(2, 3))
    return np.asarray((sizes / sizes.max(axis=1, keepdims=True).clip(1e-12)).max(axis=0))


def round_weights(model: onnx.ModelProto, pictures: Sequence[Pixels]) -> None:
    """Round kernels as the quantiser will, and take the mean error out through each bias."""
    graph = _Graph(model)
    nodes = [n for n in graph.convolutions if len(n.input) == 3]
    means = graph.probe({node.input[0] for node in nodes}, pictures, lambda _, x: x.mean((0, 2, 3)))
    dense = {n.input[0]: graph[n.input[1]].shape[1:] for n in nodes if _groups(n).i == 1}
    spreads = graph.probe(set(dense), pictures, lambda name, x: _covariance(x, dense[name][1:]))
    for source, kernel, bias in (node.input for node in nodes):
        exact = graph[kernel]
        step = np.abs(exact).max(axis=(1, 2, 3), keepdims=True).clip(1e-12) / WEIGHT_LEVELS
        graph[kernel] = np.round(exact / step) * step
        if dense.get(source) == exact.shape[1:]:
            steps = _rounded_in_turn((exact / step).reshape(len(exact), -1), spreads[source])
            graph[kernel] = steps.reshape(exact.shape) * step
        by_group = means[source].reshape(-1, exact.shape[1], 1)
        errors = (graph[kernel] - exact).sum(axis=(2, 3)).reshape(len(by_group), -1, exact.shape[1])
        graph[bias] = graph[bias] - (errors @ by_group).ravel()


def _covariance(maps: Floats, window: tuple[int, ...]) -> Floats:
    """Of the values that a kernel of this height and width sees at once."""
    padded = np.pad(maps[0], [(0, 0), *((side // 2, side // 2) for side in window)])
    every = max(1, min(maps.shape[2:]) // _PATCHES_A_SIDE)
    patches = sliding_window_view(padded, window, axis=(1, 2))[:, ::every, ::every]
    rows = patches.transpose(1, 2, 0, 3, 4).reshape(patches[0, :, :, 0, 0].size, -1)
    rows = rows - rows.mean(axis=0)
    return np.asarray(rows.T @ rows / len(rows))


def _rounded_in_turn(steps: Floats, covariance: Floats) -> Floats:
    """Round one input's weights at a time, and let those still exact make up for it (GPTQ)."""
    damping = 0.05 * np.diag(covariance).mean() + 1e-12
    inverse = np.linalg.inv(covariance.astype(float) + damping * np.eye(len(covariance)))
    shares, left = np.linalg.cholesky(inverse), steps.T.astype(float, order="C")
    for place, exact in enumerate(steps.T):
        # Each output's largest weight sets its step, so it must not move.
        is_largest = np.abs(exact) > WEIGHT_LEVELS - 1e-3
        rounded = (
            np.where(is_largest, exact, left[place]).round().clip(-WEIGHT_LEVELS, WEIGHT_LEVELS)
        )
        left[place:] -= np.outer(
            shares[place:, place] / shares[place, place], left[place] - rounded
        )
    return left.T
