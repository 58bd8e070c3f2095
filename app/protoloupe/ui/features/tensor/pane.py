"""The tensor pane. While it is visible it follows the selection to any other tensor or list of numbers."""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Final

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QLineEdit, QSplitter, QWidget

from protoloupe.analysis.tensors import formats
from protoloupe.analysis.tensors.editing import set_element
from protoloupe.analysis.tensors.elements import ELEMENT_TYPES, Array
from protoloupe.analysis.tensors.npy import from_npy, to_npy
from protoloupe.analysis.tensors.pictures import picture
from protoloupe.analysis.tensors.planes import Plane, Planes, index_of
from protoloupe.analysis.tensors.quantized import Dequantized, dequantized, dequantized_readings
from protoloupe.analysis.tensors.statistics import (
    Statistics,
    describe,
    find_next,
    histogram,
    standard_deviation,
    statistics,
)
from protoloupe.analysis.tensors.tensor import Tensor, TensorOverride, format_shape, open_tensor, parse_shape
from protoloupe.display import counted
from protoloupe.editing.editor import Editor
from protoloupe.errors import FormatError
from protoloupe.storage.files import open_file
from protoloupe.storage.saving import write_file
from protoloupe.tree import paths
from protoloupe.tree.nodes import Node
from protoloupe.tree.scalar_text import printable
from protoloupe.ui.core.job_pane import FollowingPane
from protoloupe.ui.core.session import Session
from protoloupe.ui.features.tensor.controls import SliceChooser, StatisticsLabels
from protoloupe.ui.features.tensor.model import TensorModel
from protoloupe.ui.features.tensor.plots import HeatMap, Histogram
from protoloupe.ui.widgets import layouts
from protoloupe.ui.widgets.controls import button, plain_label, sentence
from protoloupe.ui.widgets.grid import Sheet

_STATISTICS: Final = "Working out statistics"
_SEARCHING: Final = "Searching the array"
_DRAWING: Final = "Drawing the heat map"


class TensorPane(FollowingPane):
    """The pane that shows and edits a tensor: a grid of elements, a heat map, statistics and a histogram."""

    export_requested = Signal()
    import_requested = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.tensor: Tensor | None = None
        self.model = TensorModel()
        self.sheet = Sheet(self.model, "Elements")
        self.types, self.shape, self.slices = QComboBox(), QLineEdit(), SliceChooser()
        self.figures, self.histogram, self.heat_map = StatisticsLabels(), Histogram(), HeatMap()
        self.dequantize = QCheckBox("Dequantized")
        self._place = plain_label(dim=True)
        self._buttons = [button("Export…", self.export_requested.emit), button("Import…", self.import_requested.emit)]
        self._statistics: Statistics | None = None
        self._jumps = [button("Largest", self.go_to_largest), button("Next NaN", self.go_to_next_nan)]
        self._path, self._choice = session.selection.path, TensorOverride()
        self._followed = self._path
        self._picture_columns = 1
        self._lay_out()
        self.types.textActivated.connect(self._on_type_chosen)
        self.shape.editingFinished.connect(self._on_shape_typed)
        self.dequantize.clicked.connect(self.refresh)
        self.slices.changed.connect(self._show_plane)
        self.heat_map.clicked.connect(self._on_picture_clicked)
        self.model.typed.connect(self._on_typed)
        self.sheet.refused.connect(self.warn)
        self.sheet.selectionModel().currentChanged.connect(self._show_place)
        session.selected.connect(self._follow)

    def _lay_out(self) -> None:
        self.types.addItems(list(ELEMENT_TYPES))
        self.types.setMaxVisibleItems(len(ELEMENT_TYPES))
        self.types.view().setMinimumWidth(self.types.view().sizeHintForColumn(0) + 24)
        self.types.setFixedWidth(self.fontMetrics().horizontalAdvance("float8_e4m3fn") + 36)
        self.shape.setFixedWidth(self.fontMetrics().horizontalAdvance("0") * 15)
        self.shape.setToolTip("Sizes such as 3, 224, 224. One may be -1. Clear it to go back to the file's own.")
        self.dequantize.setToolTip("Show (value - zero point) × scale, which the stored numbers stand for")
        self.dequantize.hide()
        self.top_row.addWidget(self.dequantize)
        for name, control in (("Type", self.types), ("Shape", self.shape)):
            control.setAccessibleName(name)
            self.top_row.addWidget(plain_label(name, dim=True))
            self.top_row.addWidget(control)
        for each, tip in zip(self._buttons, ("Save as a .npy file", "Replace from a .npy file"), strict=True):
            each.setToolTip(tip)
            self.top_row.addWidget(each)
        for each, tip in zip(self._jumps, ("the largest finite value (Alt+L)", "the next NaN (Alt+N)"), strict=True):
            each.setToolTip(f"Go to {tip}")
        self._body = QSplitter(childrenCollapsible=False)
        under_grid = layouts.row(self.slices, layouts.STRETCH, self._place, *self._jumps)
        layouts.column(self.sheet, under_grid, on=QWidget(self._body), spacing=3)
        pictures = QSplitter(Qt.Orientation.Vertical, self._body, childrenCollapsible=False)
        pictures.addWidget(self.heat_map)
        layouts.column(self.figures, self.histogram, on=QWidget(pictures), grow=self.histogram, spacing=3)
        pictures.setSizes([6200, 3800])
        self._body.setSizes([6400, 3600])
        self.column.addWidget(self._body, 1)
        self.column.addStretch()
        self.setFocusProxy(self.sheet)

    def enter(self, node: Node) -> None:
        """Coming back to the same place keeps the cell, the chosen type and shape, and the pictures."""
        if not self.tensor or node.path not in (self._path, self.tensor.node.path):
            self.show_array_at(node)

    def show_array_at(self, node: Node) -> None:
        self._path, self._choice = node.path, TensorOverride()
        self.refresh()

    def refresh(self) -> None:
        root, path, choice = self.session.snapshot.root, self._path, self._choice

        def read() -> tuple[Tensor | None, list[Tensor]]:
            node = paths.resolve(root, path)
            tensor = open_tensor(node, choice) if formats.array_at(node) else None
            return tensor, dequantized_readings(tensor) if tensor and choice == TensorOverride() else []

        def show(found: tuple[Tensor | None, list[Tensor]]) -> None:
            tensor, readings = found
            self.dequantize.setVisible(bool(readings))
            self._show(readings[0] if readings and self.dequantize.isChecked() else tensor)

        self.run_latest("Reading the array", read, show)

    def fail(self, error: object) -> None:
        if self._choice == TensorOverride():
            self._show(None)
        else:
            self._choice = TensorOverride()
            self.refresh()
        self.warn(error)

    def go_to_largest(self) -> None:
        """Again, it goes on to the next element of the same value."""
        if tensor := self.tensor:
            known = self._statistics

            def find(after: int) -> int | None:
                largest = (known or statistics(tensor)).maximum
                return None if largest is None else find_next(tensor, lambda values: values == largest, after)

            self._jump(tensor, find, "No element is finite")

    def go_to_next_nan(self) -> None:
        if tensor := self.tensor:
            self._jump(tensor, lambda after: find_next(tensor, np.isnan, after), "No element is NaN")

    def export(self, target: Path) -> None:
        if tensor := self.tensor:
            status_message, session = f"Exported {printable(target.name)} as {tensor.element.plain.name}", self.session
            session.jobs.start(
                "Exporting",
                lambda: write_file(target, to_npy(tensor)),
                lambda _: session.status_message.emit(status_message),
            )

    def import_from(self, source: Path) -> None:
        reopen, session = self._reopener(), self.session
        session.edit(
            "Importing",
            lambda document: from_npy(document, reopen(document), open_file(source).data),
            lambda changed: session.status_message.emit(f"Imported: {counted(changed, 'element')} changed"),
        )

    def _reopener(self) -> Callable[[Editor], Tensor]:
        """How an edit finds the shown tensor in the version that it is made on."""
        path, choice, is_dequantized = self._path, self._choice, isinstance(self.tensor, Dequantized)

        def reopen(editor: Editor) -> Tensor:
            tensor = open_tensor(editor.node(path), choice)
            return dequantized(tensor) if is_dequantized else tensor

        return reopen

    def _follow(self, node: Node) -> None:
        shown, earlier, self._followed = self.tensor, self._followed, node.path

        def is_other() -> bool:
            """Bytes are seldom an array, so they do not displace one."""
            found = formats.array_at(node)
            if not found or not shown:
                return bool(found)
            return found.path != shown.node.path and bool(formats.format_of(found) or formats.list_scalar(found))

        def go(is_elsewhere: bool) -> None:
            if is_elsewhere:
                self.show_array_at(node)
            else:
                self._reveal(node)

        if self.isVisible() and node.path != earlier:  # an edit selects the same path anew
            self.run_latest("Looking for an array", is_other, go)

    def _reveal(self, node: Node) -> None:
        if tensor := self.tensor:
            self.run_latest("Finding the cell", lambda: tensor.position_of(node), lambda at: self._go_to(tensor, at))

    def _jump(self, tensor: Tensor, find: Callable[[int], int | None], when_none: str) -> None:
        def arrive(position: int | None) -> None:
            self._go_to(tensor, position)
            self.session.status_message.emit(when_none if position is None else "")

        after = self._position
        self.sheet.setFocus()
        self.run_latest(_SEARCHING, lambda: find(-1 if after is None else after), arrive)

    def _go_to(self, tensor: Tensor, position: int | None) -> None:
        if position is not None and tensor is self.tensor:
            self.slices.choose(Planes(tensor.shape).choice_for(position))
            self.sheet.go_to(*divmod(position - self.model.plane.start, self.model.plane.columns))

    @property
    def _position(self) -> int | None:
        """The current cell's flat position."""
        current = self.sheet.currentIndex()
        return self.model.position(current.row(), current.column()) if current.isValid() else None

    def _show(self, tensor: Tensor | None) -> None:
        is_same = bool(tensor and self.tensor and _identity(tensor) == _identity(self.tensor))
        self.tensor, self._statistics = tensor, None
        if not is_same:
            self.model.show_plane(None, Plane())
        self.drop(_STATISTICS)
        self.histogram.show_counts(None)
        self.figures.show_texts({}, "…")
        self._body.setVisible(bool(tensor and tensor.size))
        for control in (self.types, self.shape):
            control.setEnabled(bool(tensor and (tensor.size or tensor.store)))
        for each in self._buttons:
            each.setEnabled(bool(tensor and not tensor.problem))
        self.slices.offer(Planes(tensor.shape).selectors if tensor else [])
        for earlier, later in pairwise([self.sheet, *self.slices.boxes, *self._jumps]):
            self.setTabOrder(earlier, later)
        self._show_plane()
        self.heading.setText(printable(f"{tensor.name}   {tensor.node.path}".strip()) if tensor else "No array")
        self.types.setCurrentIndex(-1)
        self.shape.clear()
        if not tensor:
            self.say("Select a tensor, a list of numbers or a bytes field in the tree to see it here.")
            return
        if self.types.isEnabled():
            self.types.setCurrentText(tensor.element.name)
            self.shape.setText(format_shape(self._choice.shape or tensor.shape)[1:-1])
        self.say(sentence(tensor.problem or (tensor.note and f"this tensor {tensor.note}")), bool(tensor.problem))
        if not is_same:
            width = self.fontMetrics().horizontalAdvance("0") * _digits_per_cell(tensor)
            self.sheet.horizontalHeader().setDefaultSectionSize(width + 14)
            self.sheet.go_to(0, 0)
            self._reveal(self.session.selection)
        self.run_latest(_STATISTICS, lambda: statistics(tensor), lambda found: self._show_statistics(tensor, found))

    def _show_statistics(self, tensor: Tensor, found: Statistics) -> None:
        def work() -> tuple[float | None, tuple[Array, Array]]:
            return standard_deviation(tensor, found), histogram(tensor, found)

        def show(spread: tuple[float | None, tuple[Array, Array]]) -> None:
            deviation, counts = spread
            self.figures.show_texts(texts | {"standard deviation": "none" if deviation is None else f"{deviation:.7g}"})
            self.histogram.show_counts(counts)

        self._statistics, texts = found, describe(tensor, found)
        self.figures.show_texts(texts, "…")
        self.run_latest(_STATISTICS, work, show)

    def _show_plane(self) -> None:
        tensor = self.tensor
        plane = Planes(tensor.shape).plane(self.slices.chosen) if tensor else Plane()
        self.model.show_plane(tensor, plane)
        self.drop(_DRAWING)
        self.heat_map.show_image(None)
        self._show_place()
        if tensor and plane.size:
            columns = max(math.isqrt(plane.size), plane.columns) if plane.is_folded else plane.columns
            self._picture_columns, aspect = columns, columns / math.ceil(plane.size / columns)
            self.run_latest(
                _DRAWING,
                lambda: picture(tensor, plane.start, plane.size, columns),
                lambda image: self.heat_map.show_image(image, aspect),
            )

    def _show_place(self) -> None:
        position, tensor = self._position, self.tensor
        at = f"{format_shape(index_of(position, tensor.shape))} of " if tensor and position is not None else ""
        self._place.setText(at + counted(tensor.size, "element") if tensor else "")

    def _on_picture_clicked(self, down: float, across: float) -> None:
        plane, columns = self.model.plane, self._picture_columns
        within = int(down * -(-plane.size // columns)) * columns + int(across * columns)
        self.sheet.go_to(*divmod(min(within, plane.size - 1), plane.columns))
        self.sheet.setFocus()

    def _on_type_chosen(self, name: str) -> None:
        self._choice = self._choice._replace(type_name=name)
        self.refresh()

    def _on_shape_typed(self) -> None:
        if self.shape.isModified():
            self.shape.setModified(False)
            try:
                self._choice = self._choice._replace(shape=parse_shape(self.shape.text()) or None)
            except FormatError as error:
                self.warn(error)
            else:
                self.refresh()

    def _on_typed(self, row: int, column: int, text: str) -> None:
        reopen = self._reopener()
        if (position := self.model.position(row, column)) is not None:
            self.session.edit(
                "Setting an element",
                lambda document: set_element(document, reopen(document), position, text),
                on_error=self.warn,
            )


def _digits_per_cell(tensor: Tensor) -> int:
    digits = {1: 5, 2: 8}.get(tensor.element.dtype.itemsize, 22 if tensor.element.bits > 32 else 13)
    return min(digits, 11) if tensor.element.is_integer else max(digits, 9)


def _identity(tensor: Tensor) -> tuple[object, ...]:
    """What identifies a tensor across edits of its elements."""
    return tensor.node.path, tensor.shape, tensor.element
