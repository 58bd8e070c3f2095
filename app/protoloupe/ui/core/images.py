"""Decoding of images for previews and thumbnails: only plain raster formats, and up to a limit."""

from __future__ import annotations

from typing import Final, NamedTuple

from PySide6.QtCore import QBuffer, QByteArray, QSize, Qt
from PySide6.QtGui import QImage, QImageReader

from protoloupe.display import format_size
from protoloupe.storage.rope import Rope

MAX_BYTES: Final = 32_000_000
MAX_PIXELS: Final = 25_000_000


class DecodedImage(NamedTuple):
    """A decoded image and its caption. Where decoding failed, the image is null and the caption says why."""

    image: QImage
    caption: str


def decode(payload: Rope, kind: str, largest: QSize) -> DecodedImage:
    """An image larger than `largest` is scaled down to fit."""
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
    if size.width() > largest.width() or size.height() > largest.height():
        reader.setScaledSize(size.scaled(largest, Qt.AspectRatioMode.KeepAspectRatio).expandedTo(QSize(1, 1)))
    image = QImage() if size.isEmpty() else reader.read()
    return DecodedImage(image, f"{kind} image that cannot be decoded" if image.isNull() else caption)
