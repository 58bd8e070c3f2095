"""The Qt model of the tensor pane's grid."""

from __future__ import annotations

from typing import Final

from protoloupe.analysis.tensors.elements import Array
from protoloupe.analysis.tensors.planes import Plane
from protoloupe.analysis.tensors.tensor import Tensor
from protoloupe.errors import FileError
from protoloupe.ui.widgets.grid import Look, SheetModel

_CHUNK: Final = 256
_CHUNKS_KEPT: Final = 512
_NO_ELEMENT: Final = Look(is_editable=False)
_COLOURS: Final = {"nan": "damage", "inf": "damage", "-inf": "damage", "0": "dim", "0.0": "dim", "false": "dim"}


class TensorModel(SheetModel):
    """A Qt model of one 2-D slice of a tensor. Elements are read in chunks as they scroll into view."""

    def __init__(self) -> None:
        super().__init__()
        self.tensor: Tensor | None = None
        self.plane = Plane()
        self._chunks: dict[int, Array] = {}

    def show_plane(self, tensor: Tensor | None, plane: Plane) -> None:
        self.tensor, self.plane, self._chunks = tensor, plane, {}
        self.resize(plane.rows, plane.columns if plane.size else 0)

    def position(self, row: int, column: int) -> int | None:
        """A cell's flat index in the tensor; None past the end of a folded list."""
        within = row * self.plane.columns + column
        return self.plane.start + within if 0 <= within < self.plane.size else None

    def look(self, row: int, column: int) -> Look:
        position, tensor = self.position(row, column), self.tensor
        if position is None or tensor is None:
            return _NO_ELEMENT
        start = position - position % _CHUNK
        if start not in self._chunks:
            if len(self._chunks) >= _CHUNKS_KEPT:
                self._chunks.clear()
            try:
                self._chunks[start] = tensor.read(start, start + _CHUNK)
            except FileError:
                return Look("unreadable", "damage", is_editable=False)
        text = tensor.element.text(self._chunks[start][position - start])
        return Look(text, _COLOURS.get(text, "text"), is_number=True)

    def title(self, section: int, is_column: bool) -> str:
        if is_column:
            return f"+{section}" if self.plane.is_folded and self.rows > 1 else str(section)
        return str((self.plane.first_row + section) * (self.plane.columns if self.plane.is_folded else 1))
