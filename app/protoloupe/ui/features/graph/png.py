"""A picture as the bytes of a PNG file. It may be made in a job."""

from __future__ import annotations

from typing import Final

from PySide6.QtCore import QBuffer
from PySide6.QtGui import QImage, QImageWriter, QPainter

from protoloupe.errors import LimitError
from protoloupe.ui.features.graph.painting import Picture
from protoloupe.ui.widgets.theme import Colours

_SHARP: Final = 2  # pixels to a point, where the size allows
_LEGIBLE: Final = 0.6
_MAX_SIDE: Final = 32_000  # Qt paints no further, and many viewers open no more
_MAX_PIXELS: Final = 64_000_000


def to_png(picture: Picture, colours: Colours) -> bytes:
    """Raises LimitError where the texts would be too small to read."""
    width, height = picture.bounds.width(), picture.bounds.height()
    scale = min(_SHARP, _MAX_SIDE / max(width, height), (_MAX_PIXELS / (width * height)) ** 0.5)
    if scale < _LEGIBLE:
        raise LimitError("this graph is too large to be read as a PNG: export it as SVG")
    image = QImage(round(width * scale), round(height * scale), QImage.Format.Format_RGB32)
    image.fill(colours.base)
    with QPainter(image) as painter:
        painter.scale(scale, scale)
        picture.paint(painter, picture.bounds, scale, colours, is_whole=True)
    output = QBuffer()
    QImageWriter(output, b"png").write(image)
    return bytes(output.data().data())
