"""Paths that name many values, with SQL conditions and expressions: what `get`, `set` and `delete` do with them."""
