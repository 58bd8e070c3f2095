"""The histogram and the heat map."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Signal

from protoloupe.analysis.tensors.elements import Array
from protoloupe.analysis.tensors.pictures import PlaneImage
from protoloupe.ui.widgets import theme
from protoloupe.ui.widgets.plot import Plot

_LARGEST_DRAWN = 1e30  # Qt's coordinates overflow not far above
_SMALLEST_DRAWN = 1e-60
_MOST_OBLONG = 16  # a thinner picture would be a line
_BLOCK_PIXELS = 2  # a line of one pixel is easy to miss


class Histogram(Plot):
    """A bar chart of the distribution of a tensor's values."""

    def __init__(self) -> None:
        super().__init__("Histogram of the whole tensor")
        self.bars = pg.BarGraphItem(x0=[0], x1=[1], height=[0], pen=pg.mkPen(None))
        self.plot.addItem(self.bars)
        self.plot.hideAxis("left")
        self.recolour()

    def recolour(self) -> None:
        super().recolour()
        self.bars.setOpts(brush=theme.colours().accent)

    def show_counts(self, found: tuple[Array, Array] | None) -> None:
        is_drawn = found is not None and found[0].size > 0 and np.abs(found[1]).max() < _LARGEST_DRAWN
        self.plot.setVisible(bool(is_drawn))
        if found and is_drawn:
            counts, edges = found
            self.bars.setOpts(x0=edges[:-1], x1=edges[1:], height=counts.astype(float))
            self.plot.setRange(xRange=(edges[0], edges[-1]), yRange=(0, 1.05 * counts.max()), padding=0.01)


class HeatMap(Plot):
    """An image of one slice of a tensor, in its own proportions, with a colour scale. It reports clicks."""

    clicked = Signal(float, float)  # how far down and how far across, each from 0 to 1

    def __init__(self) -> None:
        super().__init__("Heat map of the slice, with NaN and inf in red; a click goes to the cell")
        self._picture: PlaneImage | None = None
        self._aspect = 1.0
        self.image = pg.ImageItem(axisOrder="row-major")
        self.not_finite = pg.ImageItem(axisOrder="row-major")
        self.plot.addItem(self.image)
        self.plot.addItem(self.not_finite)
        self.plot.invertY(True)
        self.plot.showAxes(False)
        self.scale = pg.ColorBarItem(width=10, interactive=False, colorMap="viridis")
        self.scale.setImageItem(self.image, insert_in=self.plot)
        self.scale.axis.setWidth(46)
        self.axes = [self.scale.axis]
        self.view.scene().sigMouseClicked.connect(self._on_click)
        self.plot.getViewBox().sigResized.connect(self._draw)
        self.recolour()

    def recolour(self) -> None:
        super().recolour()
        self.not_finite.setLookupTable(np.array([(0, 0, 0, 0), theme.colours().damage.getRgb()], np.uint8))

    def show_image(self, picture: PlaneImage | None, aspect: float = 1.0) -> None:
        """`aspect` is the slice's width over its height."""
        self._picture, self._aspect = picture, min(max(aspect, 1 / _MOST_OBLONG), _MOST_OBLONG)
        self.plot.setVisible(picture is not None)
        if picture is None:
            return
        low, high = np.clip(picture.finite_range() or (0, 0), -_LARGEST_DRAWN, _LARGEST_DRAWN).tolist()
        margin = 0 if high - low > max(abs(high) * 1e-9, _SMALLEST_DRAWN) else max(abs(high) / 2, _SMALLEST_DRAWN)
        margin = 0.5 if low == high == 0 else margin
        self._draw()
        self.scale.setLevels((low - margin, high + margin))

    def _draw(self) -> None:
        """Qt would fit a larger image by leaving out rows and columns, so it gets one that fits."""
        if self._picture is None:
            return
        box = self.plot.getViewBox()
        width = max(min(box.width(), box.height() * self._aspect), 1)
        height = width / self._aspect
        spare_x, spare_y = (max(box.width() / width - 1, 0) / 2, max(box.height() / height - 1, 0) / 2)
        box.setRange(xRange=(-spare_x, 1 + spare_x), yRange=(-spare_y, 1 + spare_y), padding=0)
        fitted = self._picture.shrunk(int(height) // _BLOCK_PIXELS, int(width) // _BLOCK_PIXELS)
        values = fitted.extremes()
        is_finite = np.isfinite(values)
        self.image.setImage(np.where(is_finite, values.clip(-_LARGEST_DRAWN, _LARGEST_DRAWN), np.nan), autoLevels=False)
        self.not_finite.setImage((fitted.is_filled & ~is_finite).astype(np.uint8), levels=(0, 1))
        for item in (self.image, self.not_finite):
            item.setRect(QRectF(0, 0, 1, 1))

    def _on_click(self, event: Any) -> None:
        point = self.plot.getViewBox().mapSceneToView(event.scenePos())
        if self.plot.isVisible() and 0 <= point.x() < 1 and 0 <= point.y() < 1:
            self.clicked.emit(point.y(), point.x())
