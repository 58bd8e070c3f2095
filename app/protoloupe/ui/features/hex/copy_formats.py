"""The text formats in which bytes can be copied to the clipboard."""

import base64
from collections.abc import Callable
from typing import Final

from protoloupe.display import format_size
from protoloupe.errors import LimitError
from protoloupe.storage.rope import Rope

MAX_COPIED: Final = 4_000_000
_BYTES_PER_LINE: Final = 12


def _c_array(data: bytes) -> str:
    lines = (data[at : at + _BYTES_PER_LINE].hex(",") for at in range(0, len(data), _BYTES_PER_LINE))
    body = "".join(f"  0x{line.replace(',', ', 0x')},\n" for line in lines)
    return f"unsigned char data[{len(data)}] = {{\n{body}}};"


COPY_FORMATS: Final[dict[str, Callable[[bytes], str]]] = {
    "hex": lambda data: data.hex(" "),
    "base64": lambda data: base64.b64encode(data).decode(),
    "C array": _c_array,
    "Python bytes": repr,
}


def format_bytes(data: Rope, format_name: str) -> str:
    if data.size > MAX_COPIED:
        raise LimitError(
            f"{format_size(data.size)} is past the limit of {format_size(MAX_COPIED)} for copying as text:"
            " save the bytes to a file"
        )
    return COPY_FORMATS[format_name](data.read())
