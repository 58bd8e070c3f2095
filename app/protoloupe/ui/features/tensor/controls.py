"""The tensor pane's small controls: the choice of a slice, and the figures."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QGridLayout, QHBoxLayout, QLabel, QSpinBox, QWidget

from protoloupe.ui.widgets.controls import plain_label

_FIGURES = (("minimum", "maximum", "mean"), ("zeros", "NaN", "inf"))


class SliceChooser(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.boxes: list[QSpinBox] = []
        self._selectors: Sequence[tuple[str, int]] = []
        self._row = QHBoxLayout(self)
        self._row.setContentsMargins(0, 0, 0, 0)

    @property
    def chosen(self) -> list[int]:
        return [box.value() for box in self.boxes]

    def choose(self, chosen: Sequence[int]) -> None:
        for box, index in zip(self.boxes, chosen, strict=True):
            box.setValue(min(index, box.maximum()))

    def offer(self, selectors: Sequence[tuple[str, int]]) -> None:
        """The same selectors again keep their values."""
        if selectors == self._selectors:
            return
        for box in self.boxes:
            box.hide()
            box.deleteLater()
        self._selectors, self.boxes = selectors, []
        for label, count in selectors:
            box = QSpinBox(maximum=min(count, 1 << 31) - 1, prefix=f"{label}: ", suffix=f" / {count - 1}")
            box.setAccessibleName(label)
            box.setToolTip(f"{label}: from 0 to {count - 1:,}")
            box.valueChanged.connect(self.changed)
            self._row.addWidget(box)
            self.boxes.append(box)


class Figures(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.values: dict[str, QLabel] = {}
        grid = QGridLayout(self)
        grid.setContentsMargins(4, 0, 0, 2)
        grid.setVerticalSpacing(1)
        for column, names in enumerate(_FIGURES):
            for row, name in enumerate(names):
                value = self.values[name] = plain_label()
                value.setAccessibleName(name)
                value.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
                title = name[:3].capitalize() if name.endswith("imum") else name[0].upper() + name[1:]
                grid.addWidget(plain_label(title, dim=True), row, 2 * column)
                grid.addWidget(value, row, 2 * column + 1)
            grid.setColumnStretch(2 * column + 1, 1)

    def show_texts(self, texts: Mapping[str, str], otherwise: str = "") -> None:
        for name, value in self.values.items():
            value.setText(texts.get(name, otherwise))
