"""A preview of a bytes field that holds an image."""

from __future__ import annotations

from typing import Final

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from protoloupe.storage.rope import Rope
from protoloupe.tree.meanings.images import image_format_of
from protoloupe.tree.nodes import Node
from protoloupe.ui.core.images import DecodedImage, decode
from protoloupe.ui.core.jobs import Job
from protoloupe.ui.core.session import Session
from protoloupe.ui.widgets import theme

_HEIGHT: Final = 180
_KEPT_SIZE: Final = QSize(1024, 2 * _HEIGHT)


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
        kind = image_format_of(node)
        self._wanted = (node.payload, kind) if kind else None
        self.setVisible(bool(kind))
        if kind:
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

        self._job = self._session.jobs.start(
            "Decoding the image", lambda: decode(*wanted, _KEPT_SIZE), show, give_up, give_up
        )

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
