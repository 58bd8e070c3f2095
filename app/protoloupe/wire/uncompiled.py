"""What the kernel uses of the `cython` module, for installs that lack it."""

from contextlib import nullcontext

compiled = False
nogil = nullcontext()


def copy_range(source: bytes, start: int, end: int, target: bytearray, at: int) -> int:
    """What a compiled kernel does with `memcpy`. Returns the offset after the copy."""
    target[at : at + end - start] = source[start:end]
    return at + end - start
