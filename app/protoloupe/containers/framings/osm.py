"""OpenStreetMap PBF: a 4-byte big-endian length, a BlobHeader, and a Blob that holds one block, raw or compressed.

A frame's payload is the Blob. An edit renews `raw_size` in it, and `datasize` in its header.
"""

from dataclasses import replace
from typing import Final

from protoloupe.containers import registry
from protoloupe.containers.framings import frames
from protoloupe.containers.protocols import Context, Frame, Framing, Unwrapped, Wrapper
from protoloupe.errors import FormatError, LimitError
from protoloupe.storage.rope import Rope
from protoloupe.wire import codec
from protoloupe.wire.faults import Fault

_TYPE, _DATASIZE = 1, 3  # of a BlobHeader
_RAW, _RAW_SIZE, _ZLIB, _LZ4 = 1, 2, 3, 6  # of a Blob
_COMPRESSIONS: Final = {_ZLIB: "zlib", 4: "xz", 5: "bzip2", _LZ4: "lz4", 7: "zstd"}  # by the Blob's field numbers
_MAX_HEADER_SIZE: Final = 64 << 10
_MAX_BLOB_SIZE: Final = 64 << 20  # twice what the format allows
_HEADER_BLOCK: Final = "OSMPBF.HeaderBlock"


class Blob(Wrapper):
    """The Blob message around one OSM block, which may compress it."""

    def unwrap(self, data: Rope, context: Context) -> Unwrapped:
        if data.size > _MAX_BLOB_SIZE:
            raise LimitError(f"an OSM block of {data.size:,} bytes is past the limit of 64 MiB")
        blob = data.read()
        fields = _fields(blob)
        number = next((n for n in (_RAW, *_COMPRESSIONS) if (n, codec.LENGTH_DELIMITED) in fields), None)
        if number is None:
            raise FormatError("an OSM block has no data")
        field = fields[number, codec.LENGTH_DELIMITED]
        content = data.slice(field.payload_start, field.payload_end)
        inner = Unwrapped(content, lambda same: same)
        if number == _LZ4:
            from protoloupe.containers.compression.lz4 import Lz4Block

            stated = fields.get((_RAW_SIZE, codec.VARINT))
            size = codec.decode_varint(blob, stated.payload_start)[0] if stated else _MAX_BLOB_SIZE
            inner = Lz4Block(size).unwrap(content, context)
        elif number != _RAW:
            inner = registry.traits_of(_COMPRESSIONS[number]).wrapper.unwrap(content, context)

        def enclose(edited: Rope, repacked: Rope) -> Rope:
            packed = repacked.read()
            length_start = codec.decode_varint(blob, field.start)[1]
            length = codec.encode_varint_like(len(packed), blob[length_start : field.payload_start])
            return Rope(_with_number(blob[:length_start] + length + packed + blob[field.end :], _RAW_SIZE, edited.size))

        return replace(inner.inside(enclose), note=_COMPRESSIONS.get(number, "raw"))

    def wrap(self, data: Rope, context: Context) -> Rope:
        packed = registry.traits_of(_COMPRESSIONS[_ZLIB]).wrapper.wrap(data, context)
        raw_size = codec.encode_field(_RAW_SIZE, codec.VARINT, codec.encode_varint(data.size))
        return Rope(raw_size + codec.encode_envelope(_ZLIB, codec.LENGTH_DELIMITED, packed.size)[0]) + packed


_BLOB: Final = Blob()


class Osm(Framing):
    """The framing of OpenStreetMap PBF files."""

    record_type = "OSMPBF.PrimitiveBlock"

    def score(self, data: Rope) -> float:
        head = data.read(0, 64)
        return float(head.startswith(b"\0\0") and head[4:].startswith((b"\x0a\x09OSMHeader", b"\x0a\x07OSMData")))

    def read_frame(self, data: Rope, start: int, end: int) -> Frame | Fault:
        if end - start < 4:
            return frames.cut_header(start, 4)
        header_size = 4 + int.from_bytes(data.read(start, start + 4), "big")
        if header_size > 4 + _MAX_HEADER_SIZE:
            return Fault(start, f"the header of a block declares {header_size - 4:,} bytes; the format allows 64 KiB")
        if start + header_size > end:
            return frames.cut_header(start, header_size)
        header = data.read(start + 4, start + header_size)
        try:
            fields = _fields(header)
            kind, datasize = fields[_TYPE, codec.LENGTH_DELIMITED], fields[_DATASIZE, codec.VARINT]
        except (FormatError, KeyError):
            return Fault(start, "expected the header of an OSM block, with its type and size")
        frame = frames.frame_after(start, header_size, codec.decode_varint(header, datasize.payload_start)[0], end)
        if isinstance(frame, Fault):
            return frame._replace(header_size=0)  # what there is of it is a Blob, not the block
        block_type = header[kind.payload_start : kind.payload_end]
        if block_type not in (b"OSMHeader", b"OSMData"):
            return frame._replace(is_record=False)  # readers are to skip the types that they do not know
        return frame._replace(wrapper=_BLOB, type_name=_HEADER_BLOCK if block_type == b"OSMHeader" else None)

    def envelope(self, payload: Rope, old_head: bytes | None, old_tail: bytes | None) -> tuple[bytes, bytes]:
        header = _with_number(old_head[4:] if old_head else _new_header(b"OSMData"), _DATASIZE, payload.size)
        return len(header).to_bytes(4, "big") + header, b""

    def wrap(self, message: Rope, context: Context) -> Rope:
        is_header = context.message_type is not None and context.message_type.full_name == _HEADER_BLOCK
        blob = _BLOB.wrap(message, context)
        model = bytes(4) + _new_header(b"OSMHeader") if is_header else None
        return Rope(self.envelope(blob, model, None)[0]) + blob


def _new_header(block_type: bytes) -> bytes:
    datasize = codec.encode_field(_DATASIZE, codec.VARINT, b"\0")
    return codec.encode_field(_TYPE, codec.LENGTH_DELIMITED, block_type) + datasize


def _fields(message: bytes) -> dict[tuple[int, int], codec.RawField]:
    return {(field.number, field.wire_type): field for field in codec.decode_fields(message)}


def _with_number(message: bytes, number: int, value: int) -> bytes:
    """The message with a new value in a varint field, if it has that field."""
    field = _fields(message).get((number, codec.VARINT))
    if field is None:
        return message
    encoded = codec.encode_varint_like(value, message[field.payload_start : field.end])
    return message[: field.payload_start] + encoded + message[field.end :]
