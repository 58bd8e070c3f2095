"""The lazy tree of nodes over one snapshot of the bytes, and the paths that name them."""
