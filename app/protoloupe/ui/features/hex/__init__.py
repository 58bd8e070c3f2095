"""The hex pane: the bytes beside the tree."""

from protoloupe.ui.features.hex.marks import parts_of
from protoloupe.ui.features.hex.pane import HexPane

__all__ = ["HexPane", "parts_of"]
