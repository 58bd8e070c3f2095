"""An array or a tensor in the window: a grid, statistics, a histogram and a heat map."""

from protoloupe.ui.features.tensor.actions import show_tensor

__all__ = ["show_tensor"]
