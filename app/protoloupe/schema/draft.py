"""Draft schemas: inferred .proto files, whose fields the user can go on naming from the window.

A draft is known by its first line, so no other .proto file is ever written to.
"""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Final

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

    from protoloupe.schema.model import Schema
    from protoloupe.schema.registry import Registry

DRAFT_HEADING: Final = "// Inferred from data: unnamed fields and their types are guesses."


def draft_file(registry: Registry, message: Descriptor) -> Path | None:
    """The draft that defines a message type, if one does."""
    schema = registry.schema_of(message)
    return _draft_in(schema, message.file.name) if schema and schema.source else None


def read_draft(path: Path) -> tuple[str, str]:
    """Its text with any byte order mark, and the encoding that gives the same bytes back."""
    import webencodings  # on first use: few users have a draft

    data = path.read_bytes()
    encoding: str = webencodings.decode(data, "utf-8")[1].codec_info.name
    return data.decode(encoding, "surrogateescape"), encoding


@lru_cache(maxsize=16)
def _draft_in(schema: Schema, file_name: str) -> Path | None:
    assert schema.source
    path = schema.source / file_name if schema.source.is_dir() else schema.source
    if path.suffix.lower() != ".proto" or path.name != Path(file_name).name:
        return None
    try:
        return path if read_draft(path)[0].lstrip("\ufeff \t\r\n").startswith(DRAFT_HEADING) else None
    except (OSError, UnicodeError):
        return None
