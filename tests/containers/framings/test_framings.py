"""Streams, and the headers that share their parent's bytes."""

import gzip
import io
import zlib
from array import array

import pytest
from google.protobuf import message_factory, proto

from protoloupe.containers import registry
from protoloupe.containers.framings.frames import frames
from protoloupe.containers.protocols import Context, Frame
from protoloupe.containers.stack import open_stack, wrap_message
from protoloupe.errors import FormatError
from protoloupe.schema.registry import Registry
from protoloupe.storage.rope import Rope
from protoloupe.wire import kernel
from tests.support import oracle_class

CONTEXT = Context(Registry())
WITH_HEADERS = ["delimited", "u32be", "u32le", "grpc", "tfrecord"]


def framing(name):
    return registry.find(name)[0]


def stream(name, *messages):
    return sum((wrap_message(Rope(message), [name], CONTEXT) for message in messages), Rope())


def test_delimited_is_what_google_writes():
    message = oracle_class("kitchen.Three")(display_name="x" * 300)
    proto.serialize_length_prefixed(message, out := io.BytesIO())
    assert stream("delimited", message.SerializeToString()).read() == out.getvalue()


def test_a_padded_prefix_keeps_its_width():
    assert framing("delimited").envelope(Rope(b"abc"), b"\x82\x80\x00", b"") == (b"\x83\x80\x00", b"")
    assert framing("delimited").envelope(Rope(b"abc"), b"\x82\x01", b"") == (b"\x03", b"")


@pytest.mark.parametrize("name", WITH_HEADERS)
def test_the_kernel_finds_the_same_frames(name):
    data = stream(name, b"\x08\x01", b"", b"x" * 300)
    table = array("q", bytes(8 * 12))
    assert kernel.scan_frames(data.read(), data.size, data.size, framing(name).header, table) == (data.size, 3)
    found = [(frame.payload_start, frame.end) for frame in frames(framing(name), data)]
    assert found == list(zip(table[2::4], table[3::4], strict=True))


@pytest.mark.parametrize("name", WITH_HEADERS)
def test_a_cut_off_record_says_what_it_needs(name):
    data = stream(name, b"x" * 300)
    header_size = framing(name).read_frame(data, 0, data.size).payload_start
    for size in range(1, data.size):
        fault = framing(name).read_frame(data, 0, size)
        assert size < fault.needs <= data.size
        assert fault.header_size == (header_size if size >= header_size else 0)


@pytest.mark.parametrize(("name", "head"), [("delimited", "ffffffff0f"), ("u32le", "ffffffff"), ("grpc", "00ffffffff")])
def test_a_huge_length_in_a_tiny_file_is_only_a_fault(name, head):
    data = Rope(bytes.fromhex(head + "0801"))
    assert framing(name).read_frame(data, 0, data.size).message == "a record declares 4,294,967,295 bytes and has 2"


def test_grpc_compressed_frames_and_trailers():
    packed = gzip.compress(b"\x08\x01")
    data = Rope(b"\x01" + len(packed).to_bytes(4, "big") + packed + b"\x80\0\0\0\x0fgrpc-status:0\r\n\x07")
    record, trailers, fault = frames(framing("grpc"), data)
    assert (
        record.wrapper.unwrap(data.slice(record.payload_start, record.payload_end), CONTEXT).data.read() == b"\x08\x01"
    )
    assert (record.is_record, trailers.is_record, fault.is_cut_off) == (True, False, False)
    assert framing("grpc").envelope(Rope(b"abc"), data.read(0, 5), b"") == (b"\x01\0\0\0\x03", b"")


def test_tfrecord_checksums():
    def masked(data):
        crc = 0xFFFFFFFF
        for byte in data:
            crc ^= byte
            for _ in range(8):
                crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
        crc ^= 0xFFFFFFFF
        return (((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32).to_bytes(4, "little")

    length = (2).to_bytes(8, "little")
    data = stream("tfrecord", b"\x08\x01")
    assert data.read() == length + masked(length) + b"\x08\x01" + masked(b"\x08\x01")
    frame = Frame(12, 14, 18)
    assert "length is wrong" in framing("tfrecord").verify(data.replace(8, 9, Rope(b"?")), 0, frame)
    assert "data changed" in framing("tfrecord").verify(data.replace(13, 14, Rope(b"?")), 0, frame)


@pytest.mark.parametrize("is_raw", [True, False])
def test_osm_sizes_follow_an_edit(is_raw):
    blob_class, header_class = (
        message_factory.GetMessageClass(CONTEXT.registry.lookup(f"OSMPBF.{name}")) for name in ("Blob", "BlobHeader")
    )

    def block(content):
        fields = {"raw": content} if is_raw else {"zlib_data": zlib.compress(content)}
        blob = blob_class(raw_size=len(content), **fields).SerializeToString()
        header = header_class(type="OSMHeader", indexdata=b"kept", datasize=len(blob)).SerializeToString()
        return len(header).to_bytes(4, "big") + header + blob

    data = Rope(block(b"old"))
    (frame,) = frames(framing("osm"), data)
    unwrapped = frame.wrapper.unwrap(data.slice(frame.payload_start), CONTEXT)
    assert (frame.type_name, unwrapped.data.read()) == ("OSMPBF.HeaderBlock", b"old")
    blob = unwrapped.repack(Rope(bytes(range(256))))
    head, _ = framing("osm").envelope(blob, data.read(0, frame.payload_start), b"")
    assert head + blob.read() == block(bytes(range(256)))


@pytest.mark.parametrize(("header", "index"), [("000000002a00", "0"), ("000000002a040206", "1.3")])
def test_confluent_header(header, index):
    stack = open_stack(Rope(bytes.fromhex(header + "0801")), ["confluent"], CONTEXT)
    assert (stack.content.read(), stack.opened[0].note) == (b"\x08\x01", f"schema id 42, message index {index}")


def test_a_new_confluent_header_points_to_the_type():
    nested = CONTEXT.registry.lookup("google.protobuf.DescriptorProto.ReservedRange")
    assert wrap_message(Rope(), ["confluent:7"], Context(Registry(), nested)).read().hex() == "0000000007040402"


@pytest.mark.parametrize(
    ("layer", "content"), [("slice:2", b"234567"), ("Slice: 0x2 : 05", b"234"), ("slice:-3:", b"567")]
)
def test_slices(layer, content):
    assert open_stack(Rope(b"01234567"), [layer], CONTEXT).content.read() == content


@pytest.mark.parametrize("layer", ["slice", "slice:a", "slice:5:2", "slice:0:9", "slice:-9"])
def test_bad_slices(layer):
    with pytest.raises(FormatError, match="slice"):
        open_stack(Rope(b"01234567"), [layer], CONTEXT)


def test_bytes_around_a_sliced_transform_are_kept():
    packed = gzip.compress(b"old")
    stack = open_stack(Rope(b"HEAD" + packed + b"END"), ["slice:4:-3", "gzip"], CONTEXT)
    saved = stack.pack(Rope(b"new")).read()
    assert (saved[:4], gzip.decompress(saved[4:-3]), saved[-3:]) == (b"HEAD", b"new", b"END")
