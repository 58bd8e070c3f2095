"""An array or a tensor in the window: a grid, statistics, a histogram and a heat map."""
