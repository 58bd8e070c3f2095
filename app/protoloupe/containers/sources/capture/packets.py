"""Reads the packets of a pcap or pcapng file."""

from __future__ import annotations

from collections.abc import Iterator
from struct import Struct, unpack_from
from struct import error as StructError
from typing import Final, NamedTuple

from protoloupe import progress
from protoloupe.errors import FormatError
from protoloupe.storage.rope import Rope

Packet = tuple[int, int, bytes]  # nanoseconds since 1970, link type, and the bytes that were captured

# By magic number: the byte order, and the nanoseconds in one unit of a time's fraction.
_PCAP_KINDS: Final = {
    b"\xd4\xc3\xb2\xa1": ("<", 1000),
    b"\xa1\xb2\xc3\xd4": (">", 1000),
    b"\x4d\x3c\xb2\xa1": ("<", 1),
    b"\xa1\xb2\x3c\x4d": (">", 1),
}
_SECTION: Final = b"\n\r\r\n"
_BYTE_ORDERS: Final = {b"\x4d\x3c\x2b\x1a": "<", b"\x1a\x2b\x3c\x4d": ">"}
_INTERFACE, _OLD_PACKET, _SIMPLE_PACKET, _PACKET = 1, 2, 3, 6
_TIME_RESOLUTION, _TIME_OFFSET = 9, 14
_PCAP_HEADER_SIZE: Final = 24
_MAX_RECORD: Final = 64 << 20
_STEP: Final = 256 << 10
_SECOND: Final = 10**9
_LATEST: Final = 2**63 - 1


class DamagedCapture(FormatError):
    """The file stops being packets. Those before were read."""


class _Interface(NamedTuple):
    link_type: int
    ticks_per_second: int
    offset: int  # nanoseconds


def is_capture(data: Rope) -> bool:
    head = data.read(0, 12)
    return head[:4] in _PCAP_KINDS or (head[:4] == _SECTION and head[8:] in _BYTE_ORDERS)


def read_packets(data: Rope) -> Iterator[Packet]:
    """Raises FormatError for another kind of file, and DamagedCapture after the last packet that can be read."""
    if not is_capture(data):
        raise FormatError("the data does not start with a pcap or pcapng header")
    return _read_pcapng(data) if data.read(0, 4) == _SECTION else _read_pcap(data)


def _window(data: Rope, start: int, needs: int) -> bytes:
    """The next stretch of the file, which holds at least one record of that size."""
    progress.report("Reading packets", start, data.size)
    if needs > _MAX_RECORD:
        raise DamagedCapture(f"the capture is damaged at byte {start:,}, and is read no further")
    if start + needs > data.size:
        raise DamagedCapture(f"the capture is cut off in the packet at byte {start:,}")
    return data.read(start, start + max(needs, _STEP))


def _read_pcap(data: Rope) -> Iterator[Packet]:
    header = _window(data, 0, _PCAP_HEADER_SIZE)
    order, unit = _PCAP_KINDS[header[:4]]
    link_type = unpack_from(f"{order}I", header, 20)[0] & 0xFFFF
    record = Struct(f"{order}IIII")
    start, needs = _PCAP_HEADER_SIZE, record.size
    while start < data.size:
        window, at, needs = _window(data, start, needs), 0, record.size
        while at + record.size <= len(window):
            seconds, fraction, size, _ = record.unpack_from(window, at)
            end = at + record.size + size
            if end > len(window):
                needs = end - at
                break
            yield seconds * _SECOND + fraction * unit, link_type, window[end - size : end]
            at = end
        start += at


def _blocks(data: Rope) -> Iterator[tuple[str, int, bytes]]:
    """The byte order, type and body of each block of a pcapng file."""
    order, start, needs = "<", 0, 12
    while start < data.size:
        window, at, needs = _window(data, start, needs), 0, 12
        while at + 12 <= len(window):
            if window.startswith(_SECTION, at):
                order = _BYTE_ORDERS.get(window[at + 8 : at + 12], order)
            kind, size = unpack_from(f"{order}II", window, at)
            if size < 12 or size % 4:
                raise DamagedCapture(f"the capture is damaged at byte {start + at:,}, and is read no further")
            if at + size > len(window):
                needs = size
                break
            yield order, kind, window[at + 8 : at + size - 4]
            at += size
        start += at


def _read_pcapng(data: Rope) -> Iterator[Packet]:
    interfaces: list[_Interface] = []
    time, section = 0, int.from_bytes(_SECTION)
    try:
        for order, kind, body in _blocks(data):
            if kind in (_PACKET, _OLD_PACKET):
                number, high, low, size = unpack_from(order + ("IIII" if kind == _PACKET else "HxxIII"), body)
                link_type, ticks_per_second, offset = interfaces[number]
                time = (high << 32 | low) * _SECOND // ticks_per_second + offset
                time = time if 0 <= time <= _LATEST else 0
                yield time, link_type, body[20 : 20 + size]
            elif kind == _SIMPLE_PACKET:  # it has no time of its own
                yield time, interfaces[0].link_type, body[4 : 4 + unpack_from(f"{order}I", body)[0]]
            elif kind == _INTERFACE:
                interfaces.append(_interface(order, body))
            elif kind == section:
                interfaces = []
    except (StructError, IndexError) as error:
        raise DamagedCapture("the capture has a malformed block, and is read no further") from error


def _interface(order: str, body: bytes) -> _Interface:
    ticks_per_second, offset, at = 10**6, 0, 8
    while at + 4 <= len(body):
        option, size = unpack_from(f"{order}HH", body, at)
        if option == _TIME_RESOLUTION:
            ticks_per_second = (2 if body[at + 4] & 0x80 else 10) ** (body[at + 4] & 0x7F)
        elif option == _TIME_OFFSET:
            offset = unpack_from(f"{order}q", body, at + 4)[0] * _SECOND
        at += 4 + size + -size % 4
    return _Interface(unpack_from(f"{order}H", body)[0], ticks_per_second, offset)
