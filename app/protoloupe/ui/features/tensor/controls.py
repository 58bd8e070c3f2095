"""The tensor pane's small widgets: the slice chooser and the statistics."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QGridLayout, QLabel, QSpinBox, QWidget

from protoloupe.ui.widgets import layouts
from protoloupe.ui.widgets.controls import plain_label

_TITLES = (
    {"minimum": "Min", "maximum": "Max", "mean": "Mean", "standard deviation": "Std dev"},
    {"zeros": "Zeros", "NaN": "NaN", "inf": "Inf"},
)
_MAX_SPIN_BOX = 2**31 - 1


class SliceChooser(QWidget):
    """A spin box for each dimension that the grid does not show, to choose the 2-D slice."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.boxes: list[QSpinBox] = []
        self._selectors: Sequence[tuple[str, int]] = []
        self._row = layouts.row(on=self)

    @property
    def chosen(self) -> list[int]:
        return [box.value() for box in self.boxes]

    def choose(self, chosen: Sequence[int]) -> None:
        for box, index in zip(self.boxes, chosen, strict=True):
            box.setValue(min(index, box.maximum()))

    def offer(self, selectors: Sequence[tuple[str, int]]) -> None:
        """Show a spin box for each label and size. If they are the ones shown, the values stay."""
        if selectors == self._selectors:
            return
        for box in self.boxes:
            box.hide()
            box.deleteLater()
        self._selectors, self.boxes = selectors, []
        for label, count in selectors:
            box = QSpinBox(maximum=min(count - 1, _MAX_SPIN_BOX), prefix=f"{label}: ", suffix=f" / {count - 1}")
            box.setAccessibleName(label)
            box.setToolTip(f"{label}: from 0 to {count - 1:,}")
            box.valueChanged.connect(self.changed)
            self._row.addWidget(box)
            self.boxes.append(box)


class StatisticsLabels(QWidget):
    """Labels for a tensor's minimum, maximum, mean and standard deviation, and its counts of zeros, NaN and inf."""

    def __init__(self) -> None:
        super().__init__()
        self.values: dict[str, QLabel] = {}
        grid = QGridLayout(self)
        grid.setContentsMargins(4, 0, 0, 2)
        grid.setVerticalSpacing(1)
        for column, titles in enumerate(_TITLES):
            for row, (name, title) in enumerate(titles.items()):
                value = self.values[name] = plain_label()
                value.setAccessibleName(name)
                value.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
                grid.addWidget(plain_label(title, dim=True), row, 2 * column)
                grid.addWidget(value, row, 2 * column + 1)
            grid.setColumnStretch(2 * column + 1, 1)

    def show_texts(self, texts: Mapping[str, str], otherwise: str = "") -> None:
        for name, value in self.values.items():
            value.setText(texts.get(name, otherwise))
