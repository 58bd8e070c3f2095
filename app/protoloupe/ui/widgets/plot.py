"""The base of plots. pyqtgraph is slow to import, so nothing imports this at start-up."""

from __future__ import annotations

from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import QWidget

from protoloupe.ui.widgets import layouts, theme


class Plot(QWidget):
    """A non-interactive pyqtgraph plot in the theme's colours."""

    def __init__(self, name: str, axes: dict[str, Any] | None = None) -> None:
        super().__init__()
        self.view = pg.PlotWidget(enableMenu=False, axisItems=axes)
        self.view.setAccessibleName(name)
        self.view.setToolTip(name)
        self.view.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.view.setMinimumSize(140, 60)
        self.plot = self.view.getPlotItem()
        # Without a parent, these would be destroyed by whichever thread next collects garbage.
        self.plot.ctrlMenu.setParent(self, self.plot.ctrlMenu.windowFlags())
        self.plot.stateGroup.setParent(self)
        self.plot.setMouseEnabled(False, False)
        self.plot.hideButtons()
        self.plot.setContentsMargins(2, 8, 8, 2)
        self.axes = [self.plot.getAxis("left"), self.plot.getAxis("bottom")]
        layouts.column(self.view, on=self)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self.recolour()

    def recolour(self) -> None:
        colours = theme.colours()
        self.view.setBackground(colours.base)
        for axis in self.axes:
            axis.setPen(colours.line)
            axis.setTextPen(colours.dim)
            axis.setStyle(maxTickLevel=1)
