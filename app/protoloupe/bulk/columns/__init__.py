"""Chosen fields of every element as Arrow arrays: `reader` runs the kernel, and `arrays` gives its cells a type."""
