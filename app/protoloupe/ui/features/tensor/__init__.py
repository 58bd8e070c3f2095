"""An array or a tensor in the window: a grid, statistics, a histogram and a heat map."""

from protoloupe.ui.features.tensor.actions import ARRAY

__all__ = ["ARRAY"]
