"""What a quantized ONNX weight stands for: (stored - zero point) * scale.

The node that reads the weight says which scale and zero point are its own. Failing that, their names do, as ONNX
Runtime's quantizer gives them.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Final, NamedTuple

import numpy as np

from protoloupe.analysis.models.loading import find_model
from protoloupe.analysis.models.network import QUANTIZED_SUFFIX, GraphValue, Port
from protoloupe.analysis.tensors.elements import ELEMENT_TYPES, Array, Coding
from protoloupe.analysis.tensors.tensor import Dims, Tensor, open_tensor
from protoloupe.errors import FormatError
from protoloupe.tree import paths, routes
from protoloupe.tree.nodes import Node
from protoloupe.tree.scalar_text import quoted

_FLOAT: Final = ELEMENT_TYPES["float32"]
_STORED_TYPES: Final = ("int", "uint", "float8", "float4")  # how the names of their element types start
# By operator and input, the axis of the channels. The scale and the zero point are the next two inputs.
_STATED_AXES: Final = {("DequantizeLinear", 0): 1, ("QLinearConv", 3): 0, ("QLinearMatMul", 3): -1}
_NAMED_AXES: Final = {"MatMulInteger": -1, "ConvInteger": 0}


class _Parameters(NamedTuple):
    scale: GraphValue
    zero_point: GraphValue | None
    axis: int | None  # None where the model does not say
    block_size: int = 0


@dataclass(frozen=True, kw_only=True)
class Dequantized(Tensor):
    """A quantized tensor, read as the floats that it stands for. It has no store, so it cannot be edited."""

    quantized: Tensor
    scales: Tensor
    zero_points: Tensor | None
    axis: int
    block_size: int

    def read(self, start: int, stop: int) -> Array:
        stop = min(stop, self.size)
        if start >= stop:
            return np.empty(0, np.float32)
        places = self._parameter_places(np.arange(start, stop))
        values = self.quantized.read(start, stop).astype(self.quantized.element.plain).astype(np.float64)
        with np.errstate(all="ignore"):
            if self.zero_points:
                values -= _taken(self.zero_points, places)
            return (values * _taken(self.scales, places)).astype(np.float32)

    def _parameter_places(self, positions: Array) -> Array:
        if self.scales.size == 1:
            return np.zeros_like(positions)
        if not self.block_size:
            return np.asarray(positions // math.prod(self.shape[self.axis + 1 :]) % self.scales.size)
        indexes = list(np.unravel_index(positions, self.shape))
        indexes[self.axis] //= self.block_size
        return np.asarray(np.ravel_multi_index(indexes, self.scales.shape))


def dequantized(tensor: Tensor) -> Tensor:
    """Raises FormatError unless it is a quantized weight."""
    if readings := dequantized_readings(tensor):
        return readings[0]
    raise FormatError(f"{tensor.node.path or 'this'} is not a quantized weight whose scale is stored in the model")


def dequantized_readings(tensor: Tensor) -> list[Tensor]:
    """One for each axis along which its scales could lie; none unless it is such a weight."""
    root = tensor.node.snapshot.root
    if tensor.problem or not tensor.element.name.startswith(_STORED_TYPES):
        return []
    model = find_model(root.snapshot)
    if not model or model.format.adapter != "onnx":
        return []
    values = (value for graph in model.graphs for value in graph.values)
    value = next((each for each in values if each.weight and each.weight.path == tensor.node.path), None)
    if not value or not (found := next(_stated(value, root), None) or _named(value)):
        return []
    scales, zero_points = (_stored(each, root) for each in (found.scale, found.zero_point))
    if not scales or (found.zero_point and not (zero_points and zero_points.size in (1, scales.size))):
        return []
    how = f"is shown dequantized with {quoted(found.scale.name[:200])}"
    coding = Coding(_FLOAT.dtype, _FLOAT, is_bytes=False, packs_bits=False)
    floats = replace(tensor, store=None, coding=coding)
    return [
        Dequantized(
            **vars(replace(floats, note=how + (f", along axis {axis}" if scales.size > 1 else ""))),
            quantized=tensor,
            scales=scales,
            zero_points=zero_points,
            axis=axis,
            block_size=found.block_size,
        )
        for axis in _fitting_axes(tensor.shape, scales, found)
    ]


def _stated(value: GraphValue, root: Node) -> Iterator[_Parameters]:
    for port in value.uses:
        if port.node and (axis := _STATED_AXES.get((port.node.op, port.position))) is not None:
            scale, zero_point = (_input_after(port, distance) for distance in (1, 2))
            message = paths.resolve(root, port.node.path)
            if scale:
                yield _Parameters(
                    scale, zero_point, _attribute(message, "axis", axis), _attribute(message, "block_size", 0)
                )


def _named(value: GraphValue) -> _Parameters | None:
    stem, by_name = value.name.removesuffix(QUANTIZED_SUFFIX), {each.name: each for each in value.graph.values}
    scale, zero_point = by_name.get(f"{stem}_scale"), by_name.get(f"{stem}_zero_point")
    if stem == value.name or not scale or not zero_point:
        return None
    axes = (_NAMED_AXES.get(port.node.op) for port in value.uses if port.node and port.position == 1)
    return _Parameters(scale, zero_point, next(axes, None))


def _input_after(port: Port, distance: int) -> GraphValue | None:
    inputs = port.node.inputs if port.node else ()
    return next((each.value for each in inputs if each.position == port.position + distance), None)


def _attribute(node: Node, name: str, default: int) -> int:
    return next((each for each in routes.values(node, f"attribute[name={name}].i") if isinstance(each, int)), default)


def _stored(value: GraphValue | None, root: Node) -> Tensor | None:
    tensor = open_tensor(paths.resolve(root, value.weight.path)) if value and value.weight else None
    return tensor if tensor and tensor.size and not tensor.problem and tensor.element.plain.kind != "c" else None


def _fitting_axes(shape: Dims, scales: Tensor, parameters: _Parameters) -> list[int]:
    if scales.size == 1:
        return [0]
    rank, block_size = len(shape), parameters.block_size
    axes = [axis for axis in range(rank) if parameters.axis in (None, axis, axis - rank)]
    if not block_size:
        return [axis for axis in axes if shape[axis] == scales.size]
    return [axis for axis in axes if scales.shape == (*shape[:axis], -(-shape[axis] // block_size), *shape[axis + 1 :])]


def _taken(parameter: Tensor, places: Array) -> Array:
    """Only the range that holds them is read, since blocked scales are many."""
    first, last = (int(places.min()), int(places.max())) if parameter.size > 1 else (0, 0)
    found = parameter.read(first, last + 1).astype(parameter.element.plain).astype(np.float64)
    return found if first == last else found[places - first]
