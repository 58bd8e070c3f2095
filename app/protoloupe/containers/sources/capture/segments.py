"""Finds the TCP segment in a packet, under its link layer and IPv4 or IPv6."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from struct import Struct
from struct import error as StructError
from typing import Final

from protoloupe.containers.sources.calls.call import LeftOut, Recording
from protoloupe.containers.sources.capture.packets import Packet

# Time; the two addresses, then the two ports; sequence and acknowledgement numbers; flags; payload; and how many
# more bytes the payload had on the wire. A plain tuple, as there may be millions.
Segment = tuple[int, bytes, int, int, int, bytes, int]

# By link type: the size of its header, and where that has an EtherType.
_LINKS: Final[dict[int, tuple[int, int | None]]] = {
    0: (4, None),  # loopback on BSD, macOS and Windows
    108: (4, None),
    1: (14, 12),  # Ethernet
    113: (16, 14),  # Linux cooked, as `-i any` writes
    276: (20, 0),
    **dict.fromkeys((12, 14, 101, 228, 229), (0, None)),  # raw IP
}
_VLAN_TYPES: Final = (b"\x81\x00", b"\x88\xa8", b"\x91\x00")
_IP_TYPES: Final = (b"\x08\x00", b"\x86\xdd")
_TCP_PROTOCOL: Final = 6
_IPV6_OPTIONS: Final = (0, 43, 60)
_IPV6_FRAGMENT: Final = 44
_IPV4: Final = Struct(">BxHxxHxBxx8s")
_IPV6: Final = Struct(">4xHBx32s")
_TCP: Final = Struct(">4sIIBB")


def read_segments(packets: Iterable[Packet], recording: Recording) -> Iterator[Segment]:
    """Packets that hold none are counted in the recording."""
    for time, link_type, packet in packets:
        try:
            found = _segment(time, link_type, packet)
        except (StructError, IndexError):
            found = LeftOut.SHORT_PACKET
        if isinstance(found, LeftOut):
            recording.left_out[found] += 1
        else:
            yield found


def _segment(time: int, link_type: int, packet: bytes) -> Segment | LeftOut:
    if link_type not in _LINKS:
        return LeftOut.UNKNOWN_LINK
    at, type_at = _LINKS[link_type]
    if type_at is not None:
        ether_type = packet[type_at : type_at + 2]
        while ether_type in _VLAN_TYPES:
            ether_type, at = packet[at + 2 : at + 4], at + 4
        if ether_type not in _IP_TYPES:
            return LeftOut.NOT_TCP
    if packet[at] >> 4 == 4:
        first, size, fragment, protocol, addresses = _IPV4.unpack_from(packet, at)
        end, at, is_fragment = at + size, at + (first & 15) * 4, fragment & 0x3FFF
    elif packet[at] >> 4 == 6:
        size, protocol, addresses = _IPV6.unpack_from(packet, at)
        at += _IPV6.size
        end = at + size
        while protocol in _IPV6_OPTIONS:
            protocol, at = packet[at], at + 8 + packet[at + 1] * 8
        if is_fragment := protocol == _IPV6_FRAGMENT:
            protocol = packet[at]
    else:
        return LeftOut.NOT_TCP
    if protocol != _TCP_PROTOCOL:
        return LeftOut.NOT_TCP
    if is_fragment:
        return LeftOut.FRAGMENT
    end = end if size else len(packet)  # a network card that cuts segments itself fills in the size later
    ports, sequence, acknowledged, words, flags = _TCP.unpack_from(packet, at)
    at += (words >> 4) * 4
    payload = packet[at:end]
    return time, addresses + ports, sequence, acknowledged, flags, payload, max(end - at - len(payload), 0)
