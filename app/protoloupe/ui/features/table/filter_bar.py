"""The row above the table: the filter box, its mistake, and how many rows are shown."""

from __future__ import annotations

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QWidget

from protoloupe.analysis.table.shown_rows import ShownRows
from protoloupe.display import counted
from protoloupe.ui.features.table.sql_inputs import FilterBox
from protoloupe.ui.widgets import layouts, theme
from protoloupe.ui.widgets.controls import plain_label, plain_tip, sentence

_MAX_MISTAKE = 200


class FilterBar(QWidget):
    """The filter box with its two labels."""

    def __init__(self) -> None:
        super().__init__()
        self.box = FilterBox()
        self.mistake = plain_label(wrap=True)
        self.mistake.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.count = plain_label()
        row = layouts.row(self.box, self.mistake, self.count, on=self, grow=self.box, spacing=10)
        row.setStretchFactor(self.mistake, 1)
        self.show_mistake("")

    def show_count(self, shown: ShownRows | None) -> None:
        total = counted(shown.table.count, "row") if shown else ""
        if shown and shown.arrangement.condition is not None:
            total = f"{shown.count:,} of {total}" + ("" if shown.is_complete else " so far")
        self.count.setText(total)

    def show_mistake(self, error: object) -> None:
        text = sentence(error)
        self.mistake.setText(text if len(text) <= _MAX_MISTAKE else text[:_MAX_MISTAKE] + "…")
        self.mistake.setToolTip(plain_tip(text))
        self.mistake.setVisible(bool(text))
        self.box.setAccessibleDescription(text)
        self._recolour()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self._recolour()

    def _recolour(self) -> None:
        palette = QPalette()
        palette.setColor(QPalette.ColorRole.WindowText, theme.colours().damage)
        self.mistake.setPalette(palette)
