"""The histogram of a column, and the plot of one column against another."""

from __future__ import annotations

import html
from typing import Any, Final

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Signal

from protoloupe.analysis.table.questions import Floats, Numbers
from protoloupe.tree.scalar_text import printable
from protoloupe.ui.widgets import theme
from protoloupe.ui.widgets.plot import Plot

MAX_DOTS: Final = 10_000
_DOTS_ON_LINE: Final = 200
_GRID_ALPHA: Final = 0.5


class _Chart(Plot):
    def __init__(self, name: str, titles: dict[str, str], times: list[str]) -> None:
        """`titles` and `times` name the axes by their sides."""
        super().__init__(name, {side: pg.DateAxisItem(side, utcOffset=0) for side in times})
        self._titles = titles
        self.view.setToolTip("")
        self.plot.setContentsMargins(4, 10, 14, 4)
        self.plot.showGrid(y=True, alpha=_GRID_ALPHA)
        for axis in self.axes:
            axis.enableAutoSIPrefix(False)
            axis.setZValue(-1)

    def recolour(self) -> None:
        super().recolour()
        for side, title in self._titles.items():
            self.plot.setLabel(side, html.escape(printable(title)), color=theme.colours().dim.name())


class Bars(_Chart):
    """A histogram."""

    def __init__(self, title: str, counts: Any, edges: Floats, are_times: bool) -> None:
        super().__init__(f"Histogram of {title}", {"bottom": title, "left": "count"}, ["bottom"] * are_times)
        self.bars = pg.BarGraphItem(x0=edges[:-1], x1=edges[1:], height=counts.astype(float))
        self.plot.addItem(self.bars)
        self.plot.setYRange(0, 1.05 * counts.max(), padding=0)
        self.recolour()

    def recolour(self) -> None:
        super().recolour()
        self.bars.setOpts(brush=theme.colours().accent, pen=pg.mkPen(theme.colours().base))


class Curve(_Chart):
    """A line where each point lies to the right of the one before, and otherwise dots."""

    point_clicked = Signal(int)

    def __init__(self, x_title: str, y_title: str, x: Numbers, y: Numbers) -> None:
        times = ["bottom"] * x.are_times + ["left"] * y.are_times
        super().__init__(f"Plot of {y_title} against {x_title}", {"bottom": x_title, "left": y_title}, times)
        self._x, self._y = x.values, y.values
        self.is_line = bool((np.diff(self._x) > 0).all())
        self.stride = 1 if self.is_line else -(-len(self._x) // MAX_DOTS)
        self.curve = self.plot.plot(self._x[:: self.stride], self._y[:: self.stride], antialias=len(self._x) < MAX_DOTS)
        if self.is_line and len(self._x) > MAX_DOTS:
            self.curve.setDownsampling(ds=len(self._x) // MAX_DOTS, method="peak")
        self.view.scene().sigMouseClicked.connect(self._on_click)
        self.recolour()

    def recolour(self) -> None:
        super().recolour()
        accent = theme.colours().accent
        self.curve.setPen(pg.mkPen(accent, width=1.5 if len(self._x) < MAX_DOTS else 1) if self.is_line else None)
        if not self.is_line or len(self._x) <= _DOTS_ON_LINE:
            self.curve.setSymbolSize(4)
            self.curve.setSymbolPen(None)
            self.curve.setSymbolBrush(accent)
            self.curve.setSymbol("o")

    def _on_click(self, event: Any) -> None:
        box = self.plot.getViewBox()
        if box.sceneBoundingRect().contains(event.scenePos()):
            point, (width, height) = box.mapSceneToView(event.scenePos()), box.viewPixelSize()
            self.point_clicked.emit(
                int(np.hypot((self._x - point.x()) / width, (self._y - point.y()) / height).argmin())
            )
