"""Wording that every package shares."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun.replace('entry', 'entrie')}s"


def format_size(size: int) -> str:
    for unit, scale in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= scale * 0.9995:
            return f"{size / scale:.{1 if size < scale * 9.95 else 0}f} {unit}"
    return f"{size} B"


def listed(names: Sequence[str], limit: int) -> str:
    """The first few, as in `a, b and 3 more`."""
    shown = ", ".join(names[:limit])
    return f"{shown} and {len(names) - limit:,} more" if len(names) > limit else shown
