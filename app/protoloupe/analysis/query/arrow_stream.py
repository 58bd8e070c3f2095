"""A Python iterator of Arrow arrays as a C `ArrowArrayStream`, which nanoarrow offers only for a finished list."""

from __future__ import annotations

import ctypes
import errno
from collections.abc import Callable, Iterator
from ctypes import CFUNCTYPE, c_int, c_void_p
from itertools import count
from typing import Any, Final

from nanoarrow.c_array import allocate_c_array
from nanoarrow.c_array_stream import allocate_c_array_stream

_WORD: Final = ctypes.sizeof(c_void_p)
_SCHEMA_SIZE: Final = 2 * 8 + 7 * _WORD  # of the structures of Arrow's C data interface
_ARRAY_SIZE: Final = 5 * 8 + 5 * _WORD
_MESSAGE: Final = ctypes.create_string_buffer(b"the records could not be read")

_Getter: Final = CFUNCTYPE(c_int, c_void_p, c_void_p)
_ErrorGetter: Final = CFUNCTYPE(c_void_p, c_void_p)
_Release: Final = CFUNCTYPE(None, c_void_p)


class _Stream(ctypes.Structure):
    _fields_ = (
        ("get_schema", _Getter),
        ("get_next", _Getter),
        ("get_last_error", _ErrorGetter),
        ("release", _Release),
        ("private_data", c_void_p),
    )


class ArrowSource:
    """A table that is read afresh for each stream. What `arrays` raises fails the stream, and is kept in `error`."""

    def __init__(self, schema: Any, arrays: Callable[[], Iterator[Any]]) -> None:
        self.schema, self.arrays = schema, arrays
        self.error: BaseException | None = None

    def __arrow_c_schema__(self) -> Any:
        return self.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> Any:
        holder, key = allocate_c_array_stream(), next(_keys)
        _open[key] = self, self.arrays()
        stream = _Stream.from_address(holder._addr())
        stream.get_schema, stream.get_next, stream.get_last_error = _get_schema, _get_next, _get_last_error
        stream.release, stream.private_data = _release, key
        return holder.__arrow_c_stream__()


_keys: Final = count(1)
_open: Final[dict[int, tuple[ArrowSource, Iterator[Any]]]] = {}


def _move(holder: Any, out: int, size: int) -> None:
    ctypes.memmove(out, holder._addr(), size)
    ctypes.memset(holder._addr(), 0, size)


def _give_schema(stream: int, out: int) -> int:
    source, _ = _open[_Stream.from_address(stream).private_data]
    _move(source.schema.__deepcopy__(), out, _SCHEMA_SIZE)
    return 0


def _give_next(stream: int, out: int) -> int:
    source, arrays = _open[_Stream.from_address(stream).private_data]
    try:
        array = next(arrays, None)
        _move(allocate_c_array() if array is None else array, out, _ARRAY_SIZE)
    except BaseException as error:  # ctypes would print it, and report success
        source.error = source.error or error
    return errno.EIO if source.error else 0


def _forget(address: int) -> None:
    _open.pop(_Stream.from_address(address).private_data, None)
    ctypes.memset(address, 0, ctypes.sizeof(_Stream))


_get_schema: Final = _Getter(_give_schema)
_get_next: Final = _Getter(_give_next)
_get_last_error: Final = _ErrorGetter(lambda stream: ctypes.addressof(_MESSAGE))
_release: Final = _Release(_forget)
