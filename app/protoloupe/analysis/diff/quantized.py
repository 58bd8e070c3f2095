"""What a quantized weight stands for, by the names that ONNX Runtime's quantizer gives it and its parameters."""

from __future__ import annotations

import math
from typing import Final

import numpy as np

from protoloupe.analysis.diff.model_parts import QUANTIZED_SUFFIX
from protoloupe.analysis.models.loading import find_model
from protoloupe.analysis.models.network import GraphValue
from protoloupe.analysis.tensors.elements import Array
from protoloupe.analysis.tensors.stores import Fetch
from protoloupe.analysis.tensors.tensor import Tensor, open_tensor
from protoloupe.tree import paths

_PARAMETER_SUFFIXES: Final = ("_scale", "_zero_point")


def dequantized_readings(tensor: Tensor) -> list[Fetch]:
    """One for each axis along which its scales could lie; none unless it is such a weight."""
    model = find_model(tensor.node.snapshot)
    value = model.part_at(tensor.node) if model else None
    if not isinstance(value, GraphValue) or not value.name.endswith(QUANTIZED_SUFFIX):
        return []
    stem, places = value.name.removesuffix(QUANTIZED_SUFFIX), {each.name: each.path for each in value.graph.weights}
    found = (places.get(stem + suffix) for suffix in _PARAMETER_SUFFIXES)
    parameters = [open_tensor(paths.resolve(tensor.node.snapshot.root, path)) for path in found if path]
    if len(parameters) < len(_PARAMETER_SUFFIXES) or any(each.problem for each in parameters):
        return []
    count = parameters[0].size
    axes = [0] if count == 1 else [axis for axis, size in enumerate(tensor.shape) if size == count]
    if not axes or not count or parameters[1].size not in (1, count):
        return []
    scales, zeros = (np.broadcast_to(_numbers(each, 0, each.size), count) for each in parameters)

    def along(axis: int) -> Fetch:
        def read(start: int, stop: int) -> Array:
            channels = np.arange(start, stop) // math.prod(tensor.shape[axis + 1 :]) % count
            values: Array = (_numbers(tensor, start, stop) - zeros[channels]) * scales[channels]
            return values

        return read

    return [along(axis) for axis in axes]


def _numbers(tensor: Tensor, start: int, stop: int) -> Array:
    return tensor.read(start, stop).astype(tensor.element.plain, copy=False).astype(np.float64)
