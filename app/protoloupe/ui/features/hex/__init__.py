"""The hex pane: the bytes beside the tree."""

from protoloupe.ui.features.hex.pane import HexPane

__all__ = ["HexPane"]
