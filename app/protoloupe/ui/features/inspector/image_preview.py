"""A preview of a bytes field that holds an image. Only plain raster formats are decoded, up to a limit."""

from __future__ import annotations

import re
from typing import Final, NamedTuple

from PySide6.QtCore import QBuffer, QByteArray, QRect, QSize, Qt
from PySide6.QtGui import QImage, QImageReader, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from protoloupe.storage.rope import Rope
from protoloupe.tree.nodes import Node, ScalarNode
from protoloupe.tree.summary import format_size
from protoloupe.ui.core.jobs import Job
from protoloupe.ui.core.session import Session
from protoloupe.ui.widgets import theme

MAX_BYTES: Final = 32_000_000
MAX_PIXELS: Final = 25_000_000
_HEIGHT: Final = 180
_KEPT_SIZE: Final = QSize(1024, 2 * _HEIGHT)
_SIGNATURE: Final = re.compile(
    rb"(?P<PNG>\x89PNG)|(?P<JPEG>\xff\xd8\xff)|(?P<GIF>GIF8)|(?P<WEBP>RIFF....WEBP)|(?P<BMP>BM....\0\0\0\0)", re.DOTALL
)


class DecodedImage(NamedTuple):
    """A decoded image and its caption. Where decoding failed, the image is null and the caption says why."""

    image: QImage
    caption: str


def decode(payload: Rope, kind: str) -> DecodedImage:
    if payload.size > MAX_BYTES:
        return DecodedImage(QImage(), f"{kind} image, past the preview's limit of {format_size(MAX_BYTES)}")
    device = QBuffer()
    device.setData(payload.read())
    reader = QImageReader(device, QByteArray(kind.lower().encode()))
    reader.setAutoDetectImageFormat(False)
    size = reader.size()
    caption = f"{kind} image, {size.width():,} × {size.height():,}"
    if size.width() * size.height() > MAX_PIXELS:
        return DecodedImage(QImage(), f"{caption}: too large to preview")
    if size.width() > _KEPT_SIZE.width() or size.height() > _KEPT_SIZE.height():
        reader.setScaledSize(size.scaled(_KEPT_SIZE, Qt.AspectRatioMode.KeepAspectRatio).expandedTo(QSize(1, 1)))
    image = QImage() if size.isEmpty() else reader.read()
    return DecodedImage(image, f"{kind} image that cannot be decoded" if image.isNull() else caption)


class ImagePreview(QWidget):
    """A widget that shows the selected bytes field as an image, and hides if it is not one."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.picture = DecodedImage(QImage(), "")
        self._session = session
        self._wanted: tuple[Rope, str] | None = None
        self._job: Job | None = None
        self.setAccessibleName("Image preview")
        self.hide()

    def present(self, node: Node) -> None:
        is_bytes = isinstance(node, ScalarNode) and node.scalar.name == "bytes"
        match = _SIGNATURE.match(node.payload.read(0, 12)) if is_bytes else None
        self._wanted = (node.payload, str(match.lastgroup)) if match else None
        self.setVisible(bool(match))
        if match:
            self.picture = DecodedImage(QImage(), "")
            self.update()
            self._decode_wanted()

    def _decode_wanted(self) -> None:
        """Decode the latest image, one at a time, since a decoder cannot be interrupted."""
        if self._job or not (wanted := self._wanted):
            return

        def show(picture: DecodedImage) -> None:
            self._job = None
            if wanted is not self._wanted:
                self._decode_wanted()
                return
            self.picture = picture
            self.setAccessibleDescription(picture.caption)
            self.setFixedHeight(self._picture_size().height() + self.fontMetrics().height() + 4)
            self.update()

        def give_up(cause: object = "") -> None:
            show(DecodedImage(QImage(), str(cause)))

        self._job = self._session.jobs.start("Decoding the image", lambda: decode(*wanted), show, give_up, give_up)

    def _picture_size(self) -> QSize:
        """A tiny image, such as a digit of a training set, is enlarged by a whole factor."""
        size = self.picture.image.size()
        size *= max(_HEIGHT // 2 // max(size.width(), size.height(), 1), 1)
        room = QSize(self.width(), _HEIGHT).boundedTo(size)
        return size if size.isEmpty() else size.scaled(room, Qt.AspectRatioMode.KeepAspectRatio)

    def paintEvent(self, event: QPaintEvent) -> None:
        image, size = self.picture.image, self._picture_size()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, size.width() < image.width())
            painter.drawImage(QRect(0, 0, size.width(), size.height()), image)
            painter.setPen(theme.colours().dim)
            painter.drawText(0, size.height() + self.fontMetrics().ascent() + 4, self.picture.caption)
