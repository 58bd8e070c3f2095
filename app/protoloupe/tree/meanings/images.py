"""Bytes that are an image in one of the plain raster formats."""

from __future__ import annotations

import re
from typing import Final

from protoloupe.tree.nodes import Node, ScalarNode

_SIGNATURE_SIZE: Final = 12
_SIGNATURE: Final = re.compile(
    rb"(?P<PNG>\x89PNG)|(?P<JPEG>\xff\xd8\xff)|(?P<GIF>GIF8)|(?P<WEBP>RIFF....WEBP)|(?P<BMP>BM....\0\0\0\0)", re.DOTALL
)


def image_format(data: bytes) -> str | None:
    """The name of the format whose signature these bytes start with."""
    match = _SIGNATURE.match(data)
    return match.lastgroup if match else None


def image_format_of(node: Node) -> str | None:
    is_bytes = isinstance(node, ScalarNode) and node.scalar.name == "bytes"
    return image_format(node.payload.read(0, _SIGNATURE_SIZE)) if is_bytes else None
