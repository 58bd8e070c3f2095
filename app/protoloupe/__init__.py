"""Protoloupe: read and edit any Protocol Buffers data, changing only what is edited.

What this module exports is the public API. Every module below it is internal.
"""

from typing import TYPE_CHECKING

from protoloupe.errors import (
    EditError,
    FileChangedError,
    FileError,
    FormatError,
    LimitError,
    PathError,
    ProtoloupeError,
    QueryError,
    SchemaError,
)

if TYPE_CHECKING:
    from protoloupe.api import Document, Field, from_bytes, open
    from protoloupe.query_result import QueryResult
else:

    def __getattr__(name: str) -> object:
        """On first use, so that the program decides how its own start-up goes."""
        if name not in __all__:
            raise AttributeError(f"module 'protoloupe' has no attribute {name!r}")
        from protoloupe import api

        return getattr(api, name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__all__ = [
    "Document",
    "EditError",
    "Field",
    "FileChangedError",
    "FileError",
    "FormatError",
    "LimitError",
    "PathError",
    "ProtoloupeError",
    "QueryError",
    "QueryResult",
    "SchemaError",
    "from_bytes",
    "open",
]
