"""Compiled Java, Python and C#, where a descriptor is text: a character for each byte, or pieces of base64.

Only constants are read. Nothing is loaded or unmarshalled.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Final

from protoloupe import progress
from protoloupe.schema.extract.literals import decode_base64

_UTF8: Final = 1
_STRING: Final = 8
_DOUBLE_WIDTH: Final = (5, 6)
_CONSTANT_SIZES: Final = {
    kind: size
    for size, kinds in ((2, (7, 8, 16, 19, 20)), (3, (15,)), (4, (3, 4, 9, 10, 11, 12, 17, 18)), (8, _DOUBLE_WIDTH))
    for kind in kinds
}
_FIRST_CLASS_VERSION: Final = 45
_MARSHALLED_TEXT: Final = re.compile(rb"[tu\xf4\xf5](?=(...\x00)\n.{1,3}[ -~]{1,1024}?\.proto)", re.DOTALL)
_LOAD_STRING: Final = re.compile(rb"\x72(?=(...)\x70)", re.DOTALL)
_METADATA_HEADER_SIZE: Final = 1024
_PE_SIGNATURE_POINTER: Final = 0x3C
_CLR_DIRECTORY_OFFSETS: Final = {b"\x0b\x01": 232, b"\x0b\x02": 248}  # from the signature, for PE32 and PE32+
_BASE64_PIECE_SIZE: Final = 60


def is_java_class(head: bytes) -> bool:
    """A universal Mach-O file has the same magic number, followed by a small count in place of the version."""
    return head.startswith(b"\xca\xfe\xba\xbe") and int.from_bytes(head[4:8]) >= _FIRST_CLASS_VERSION


def is_python_bytecode(head: bytes) -> bool:
    return head[2:4] == b"\r\n" and b"\0" in head[4:32]


def is_assembly(head: bytes) -> bool:
    """A PE file that holds .NET code."""
    signature = _number_at(head, _PE_SIGNATURE_POINTER)
    directory = _CLR_DIRECTORY_OFFSETS.get(head[signature + 24 : signature + 26])
    return head.startswith(b"MZ") and directory is not None and _number_at(head, signature + directory) != 0


def java_strings(data: bytes) -> bytes:
    """A class's string constants, joined in order: one holds at most 64 KiB, so a descriptor may take several."""
    texts: dict[int, bytes] = {}
    strings: list[int] = []
    index, count, offset = 1, int.from_bytes(data[8:10]), 10
    while index < count and offset < len(data):
        kind, operand = data[offset], int.from_bytes(data[offset + 1 : offset + 3])
        if kind == _UTF8:
            texts[index] = data[offset + 3 : offset + 3 + operand]
            offset += 3 + operand
        elif kind in _CONSTANT_SIZES:
            offset += 1 + _CONSTANT_SIZES[kind]
        else:
            break
        if kind == _STRING:
            strings.append(operand)
        index += 2 if kind in _DOUBLE_WIDTH else 1
    # Java's "modified" UTF-8 spells NUL in two bytes.
    return b"".join(_narrow(texts.pop(index, b"").replace(b"\xc0\x80", b"\0")) for index in strings)


def python_strings(data: bytes) -> Iterator[bytes]:
    """The text constants that start as a descriptor does. Newer generators write bytes, which need no help."""
    offset = 0
    while match := _MARSHALLED_TEXT.search(data, offset):
        start = match.end(1)
        offset = start + int.from_bytes(match[1], "little")
        yield _narrow(data[start:offset])


def assembly_strings(data: bytes) -> Iterator[bytes]:
    """Runs of base64 pieces, in the order in which the code loads them: the heap holds equal pieces only once."""
    metadata = data.find(b"BSJB\x01\x00\x01\x00")
    heap_name = data.find(b"#US\0", metadata + 8, metadata + _METADATA_HEADER_SIZE)
    if metadata < 0 or heap_name < 0:
        return
    heap = data[metadata + _number_at(data, heap_name - 8) :][: _number_at(data, heap_name - 4)]
    pieces: list[str] = []
    for load in _LOAD_STRING.finditer(data):
        progress.report("Looking for descriptors", load.start(), len(data))
        offset = int.from_bytes(load[1], "little")
        if offset < len(heap):
            piece = heap[offset + 1 : offset + heap[offset]].decode("utf-16-le", "replace")
            if pieces or re.match("C[g-v]", piece):
                pieces.append(piece)
            if pieces and (len(piece) != _BASE64_PIECE_SIZE or piece.endswith("=")):
                yield decode_base64("".join(pieces))
                pieces = []
    yield decode_base64("".join(pieces))


def _number_at(data: bytes, offset: int) -> int:
    return int.from_bytes(data[offset : offset + 4], "little")


def _narrow(stored: bytes) -> bytes:
    with suppress(UnicodeEncodeError):
        return stored.decode("utf-8", "ignore").encode("latin-1")
    return b""
