"""Excerpts of long values, with an ellipsis where text is left out."""

from collections.abc import Callable

from protoloupe.storage.rope import Rope
from protoloupe.tree.scalar_text import printable


def shortened(text: str, limit: int) -> str:
    return printable(text) if len(text) <= limit else printable(text[:limit]) + "…"


def excerpt(payload: Rope, start: int, end: int, escape: Callable[[str], str]) -> str:
    text = escape(payload.read(max(start, 0), end).decode("utf-8", "ignore"))
    return ("…" if start > 0 else "") + text + ("…" if end < payload.size else "")
