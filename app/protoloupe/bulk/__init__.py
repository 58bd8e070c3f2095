"""Work over every element of a list at once, in bounded batches that kernels read."""
