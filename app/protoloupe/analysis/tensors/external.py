"""A tensor's data that lies in a data file: ONNX's external data, or a member of TorchScript's zip."""

from __future__ import annotations

import math
from typing import Final, NamedTuple

from protoloupe.errors import FileError, FormatError
from protoloupe.schema.format_file import TensorFormat
from protoloupe.storage.data_files import plain_name
from protoloupe.storage.rope import Rope
from protoloupe.tree import routes
from protoloupe.tree.nodes import Node
from protoloupe.tree.scalar_text import quoted

_MAX_DIGITS: Final = 20


class Extent(NamedTuple):
    """The range of a data file that holds a tensor."""

    name: str
    file: Rope
    start: int
    end: int
    strides: tuple[int, ...] | None = None  # in elements, where they do not lie in row-major order


def find_extent(message: Node, described: TensorFormat, shape: tuple[int, ...], bits: int | None) -> Extent:
    """For elements of so many bits. Raises FileError or FormatError, whose text goes on from "which"."""
    name = plain_name(next(map(str, routes.values(message, described.location)), ""))
    file = message.snapshot.decoding.data_files.open(name)
    start, length = _number(message, described.offset, "offset") or 0, _number(message, described.length, "length")
    strides = tuple(each for each in routes.values(message, described.strides) if isinstance(each, int))
    count = math.prod(shape)
    if described.strides:
        start *= (bits or 8) // 8
    if strides and (len(strides) != len(shape) or min(strides) < 0):
        raise FormatError(f"cannot be read with the strides {list(strides)}")
    is_strided = bool(strides and bits) and min(shape) > 0 and not _is_row_major(shape, strides)
    if is_strided:
        count = 1 + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
    if length is None:
        length = -(-count * bits // 8) if bits and count >= 0 else max(file.size - start, 0)
    if length and start + length > file.size:
        raise FileError(f"is too short: the data ends at byte {start + length:,}, and the file has {file.size:,}")
    return Extent(name, file, start, start + length, strides if is_strided else None)


def _number(message: Node, route: str, what: str) -> int | None:
    """ONNX spells these as text."""
    text = next(map(str, routes.values(message, route)), "").strip()
    if text and not (text.isascii() and text.isdigit() and len(text) <= _MAX_DIGITS):
        raise FormatError(f"cannot be read with the {what} {quoted(text[:40])}")
    return int(text) if text else None


def _is_row_major(shape: tuple[int, ...], strides: tuple[int, ...]) -> bool:
    return all(size == 1 or strides[axis] == math.prod(shape[axis + 1 :]) for axis, size in enumerate(shape))
