"""Export a tensor to NumPy's .npy format, and import one, a chunk at a time.

The format has no bfloat16, fp8 or 4-bit types: those go out as the next wider type, which holds them exactly.
"""

from __future__ import annotations

import io
import math
from collections.abc import Iterator
from tokenize import TokenError
from typing import Final

import numpy as np
from numpy.lib import format as npy_format

from protoloupe import progress
from protoloupe.analysis.tensors.editing import store_to_edit
from protoloupe.analysis.tensors.elements import Array
from protoloupe.analysis.tensors.stores import CHUNK, ExternalStore, Fetch
from protoloupe.analysis.tensors.tensor import Dims, Tensor, format_shape
from protoloupe.editing.commands import ImportElements, PatchDataFile
from protoloupe.editing.editor import Editor
from protoloupe.errors import EditError, FormatError, LimitError
from protoloupe.storage.rope import Rope
from protoloupe.storage.splices import Splice

MAX_IMPLIED: Final = 1 << 30  # elements that are written out though the file stores none for them
MAX_FORTRAN_SIZE: Final = 64 << 20  # such an array has to be reordered in memory
_HEADER_ROOM: Final = 1 << 16


def to_npy(tensor: Tensor) -> Iterator[bytes]:
    """Raises at once, before the first chunk, if the data is not there or does not fit its shape."""
    if tensor.problem:
        raise FormatError(tensor.problem)
    if tensor.size - tensor.stored > MAX_IMPLIED:
        raise LimitError(f"this tensor repeats one value more than the limit of {MAX_IMPLIED:,} times")
    header = io.BytesIO()
    description = {"descr": tensor.element.plain.str, "fortran_order": False, "shape": tensor.shape}
    npy_format.write_array_header_1_0(header, description)

    def chunks() -> Iterator[bytes]:
        yield header.getvalue()
        yield from (chunk.tobytes() for chunk in tensor.chunks("Exporting", tensor.size))

    return chunks()


def from_npy(editor: Editor, tensor: Tensor, npy: Rope) -> int:
    """Replace the elements, as one step. They keep their type and their places. Returns how many changed."""
    store, coding = store_to_edit(tensor, tensor.size), tensor.coding
    if tensor.problem:
        raise EditError(tensor.problem)
    shape, incoming = _open(npy)
    if math.prod(shape) != tensor.size or (
        _squeezed(shape) != _squeezed(tensor.shape) and len(shape) > 1 < len(tensor.shape)
    ):
        raise EditError(f"the array has the shape {format_shape(shape)}, and the tensor {format_shape(tensor.shape)}")

    def merged(start: int, stop: int) -> tuple[Array, Array]:
        """The new elements, and which differ. A NaN that stays one keeps its bits."""
        new, old = tensor.element.convert(incoming(start, stop)), tensor.read(start, stop)
        differs = (new.view(np.uint8) != old.view(np.uint8)).reshape(len(new), -1).any(axis=1)
        if tensor.element.plain.kind == "f":
            with np.errstate(invalid="ignore"):
                differs &= ~(np.isnan(new) & np.isnan(old))
            new[~differs] = old[~differs]
        return new, differs

    def fetch(start: int, stop: int) -> Array:
        first = start - start % coding.units_each
        last = -(-stop // coding.units_each) * coding.units_each
        new = merged(coding.elements_in(first), min(coding.elements_in(last), tensor.size))[0]
        if used := len(new) % coding.per_unit:  # the unused bits of the last bytes
            new = np.concatenate((new, coding.decode(store.read(last - coding.units_each, last))[used:]))
        return coding.encode(new)[start - first : stop - first]

    changed = 0
    for start in range(0, tensor.size, CHUNK):
        progress.report("Comparing", start, tensor.size)
        changed += int(merged(start, min(start + CHUNK, tensor.size))[1].sum())
    if changed and isinstance(store, ExternalStore):
        command = PatchDataFile(store.extent.name, [store.splice_all(fetch)], changed)
        editor.run_together([(store.node, command)], "Import array")
    elif changed:
        origin = store.node.content or store.node.span
        assert origin
        patches = [patch for patch in store.rewrite(fetch) if patch.start < patch.end]
        ranges = [Splice(patch.start - origin.start, patch.end - origin.start, patch.content) for patch in patches]
        editor.run_together([(store.node, ImportElements(ranges, changed))], "Import array")
    return changed


def _squeezed(shape: Dims) -> Dims:
    return tuple(size for size in shape if size != 1)


def _open(npy: Rope) -> tuple[Dims, Fetch]:
    head = io.BytesIO(npy.read(0, _HEADER_ROOM))
    try:
        is_first_version = npy_format.read_magic(head) == (1, 0)
        read_header = npy_format.read_array_header_1_0 if is_first_version else npy_format.read_array_header_2_0
        shape, is_fortran, dtype = read_header(head)
    except (ValueError, TypeError, SyntaxError, TokenError):
        hint = (
            ": it is a zip, such as an .npz, so save one array of it with numpy.save" if npy.read(0, 2) == b"PK" else ""
        )
        raise FormatError(f"this is not a .npy file{hint}") from None
    if dtype.kind not in "biufc":
        hint = "; save bfloat16 or fp8 values as float32" if dtype.kind == "V" else ""
        raise FormatError(f"the array holds {dtype.name}, not plain numbers{hint}")
    data, size = npy.slice(head.tell()), math.prod(shape) * dtype.itemsize
    if data.size < size:
        raise FormatError(f"the .npy file is cut off: its array needs {size:,} bytes and has {data.size:,}")
    if is_fortran and size > 0:
        if size > MAX_FORTRAN_SIZE:
            raise LimitError("an array in Fortran order may have 64 MiB at most: save numpy.ascontiguousarray of it")
        data = Rope(np.frombuffer(data.read(0, size), dtype).reshape(shape, order="F").tobytes())
    return shape, lambda start, stop: np.frombuffer(data.read(start * dtype.itemsize, stop * dtype.itemsize), dtype)
