"""HTTP/2's compressed headers (HPACK), also where the capture lacks the ones that they refer to.

The library's own decoder gives up at the first such reference, and takes as long as all the rest of reading a capture.
"""

from __future__ import annotations

import binascii
import re
from collections import deque
from typing import Final

from hpack import HPACKError
from hpack.hpack import decode_integer
from hpack.huffman_table import decode_huffman
from hpack.table import HeaderTable

from protoloupe.containers.framings.grpc_status import Headers
from protoloupe.containers.sources.calls.call import header_map

_UNKNOWN: Final = ("", "")
_STATIC: Final = [_UNKNOWN, *((name.decode(), value.decode()) for name, value in HeaderTable.STATIC_TABLE)]
# As many as a table of 64 KiB can have. A sender never refers to one that it has dropped, so none needs dropping here.
_MAX_ENTRIES: Final = 2048
_MAX_REMEMBERED: Final = 256
_METHOD_PATH: Final = re.compile(r"/[\w.]+/\w+")  # known for a path even where its name is lost
_INDEXED, _ADDS_ENTRY, _SIZE_UPDATE, _HUFFMAN = 0x80, 0x40, 0x20, 0x80


class HeaderDecoder:
    """Decodes the header blocks of one direction of a connection. Headers that cannot be known are left out."""

    def __init__(self) -> None:
        # Entries are numbered from the newest, so those that the capture shows are right whatever came before.
        self._entries: deque[tuple[str, str]] = deque(maxlen=_MAX_ENTRIES)
        self._remembered: dict[bytes, Headers] = {}  # since the last new entry: most calls repeat a block

    def forget(self) -> None:
        """Blocks were missed, so the numbers of the entries are no longer known."""
        self._entries.clear()
        self._remembered.clear()

    def decode(self, block: bytes) -> Headers:
        if (known := self._remembered.get(block)) is not None:
            return known
        try:
            pairs, has_added = self._pairs(block)
        except (HPACKError, IndexError):
            self.forget()
            return {}
        headers = header_map(pairs)
        if "" in headers:
            del headers[""]
            for value in (value for name, value in pairs if not name and _METHOD_PATH.fullmatch(value, 0, 512)):
                headers.setdefault(":path", value)
        if has_added or len(self._remembered) >= _MAX_REMEMBERED:
            self._remembered.clear()
        else:
            self._remembered[block] = headers
        return headers

    def _pairs(self, block: bytes) -> tuple[list[tuple[str, str]], bool]:
        """The names and values, and whether any became an entry."""
        pairs, at, has_added = [], 0, False
        while at < len(block):
            first = block[at]
            if first & _INDEXED:
                index, at = _integer(block, at, 7)
                pairs.append(self._entry(index))
            elif first & _ADDS_ENTRY or not first & _SIZE_UPDATE:
                index, at = _integer(block, at, 6 if first & _ADDS_ENTRY else 4)
                name, at = (self._entry(index)[0], at) if index else _string(block, at)
                value, at = _string(block, at)
                pairs.append((name, value))
                if first & _ADDS_ENTRY:
                    self._entries.appendleft(pairs[-1])
                    has_added = True
            else:
                at = _integer(block, at, 5)[1]
        return pairs, has_added

    def _entry(self, index: int) -> tuple[str, str]:
        if index < len(_STATIC):
            return _STATIC[index]
        index -= len(_STATIC)
        return self._entries[index] if index < len(self._entries) else _UNKNOWN


def _integer(block: bytes, at: int, bits: int) -> tuple[int, int]:
    """The number whose first bits end a byte, and the offset after it."""
    if (small := block[at] & (1 << bits) - 1) != (1 << bits) - 1:
        return small, at + 1
    number, size = decode_integer(block[at : at + 6], bits)
    return number, at + size


def _string(block: bytes, at: int) -> tuple[str, int]:
    size, start = _integer(block, at, 7)
    if start + size > len(block):
        raise IndexError
    value = block[start : start + size]
    value = decode_huffman(value) if block[at] & _HUFFMAN else value
    # Between two ends built on gRPC's C core, a binary value goes as it is, after a zero byte. Others send base64.
    value = binascii.b2a_base64(value[1:], newline=False) if value.startswith(b"\0") else value
    return value.decode(errors="replace"), start + size
