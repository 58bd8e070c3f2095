"""Writes a capture of gRPC calls on one connection: `python captures.py OUT MEGABYTES MESSAGE_SIZE`.

As from a real client, each call has a deadline of its own, so its headers are never quite those of the one before.
The schema is written beside it, as store.binpb.
"""

import random
import struct
import sys
from pathlib import Path

import hpack
from google.protobuf import descriptor_pb2

PORT = 50051
SEGMENT_SIZE = 1448


def frame(kind, flags, stream, payload):
    return struct.pack(">IBI", len(payload) << 8 | kind, flags, stream) + payload


def turns(message_size):
    """Pairs of a side and its bytes, without end."""
    chance, client, server = random.Random(1), hpack.Encoder(), hpack.Encoder()
    yield 0, b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(4, 0, 0, b"")
    yield 1, frame(4, 0, 0, b"")
    content_type = ("content-type", "application/grpc")
    start = [(":method", "POST"), (":scheme", "http"), (":path", "/bench.Store/Get"), (":authority", "store")]
    for stream in range(1, 2**31, 2):
        fields = (b"\x0a\x30" + chance.randbytes(24).hex().encode() for _ in range(message_size // 50))
        message = b"".join(fields)
        body = struct.pack(">BI", 0, len(message)) + message
        deadline = ("grpc-timeout", f"{chance.randrange(10**6)}u")
        request = client.encode([*start, content_type, ("te", "trailers"), deadline])
        yield 0, frame(1, 4, stream, request) + frame(0, 1, stream, body)
        head, trailers = server.encode([(":status", "200"), content_type]), server.encode([("grpc-status", "0")])
        yield 1, frame(1, 4, stream, head) + frame(0, 0, stream, body) + frame(1, 5, stream, trailers)


def write(path, size, message_size):
    numbers, ports = [1, 1], (40000, PORT)
    with open(path, "wb") as out:
        out.write(struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 1 << 16, 1))
        for count, (side, data) in enumerate(turns(message_size)):
            for at in range(0, len(data), SEGMENT_SIZE):
                payload = data[at : at + SEGMENT_SIZE]
                ip = struct.pack(">BxH4xBBxxII", 0x45, 40 + len(payload), 64, 6, 1 + side, 2 - side)
                tcp = struct.pack(">HH", ports[side], ports[1 - side])
                tcp += struct.pack(">IIBBH4x", numbers[side], numbers[1 - side], 0x50, 0x18, 0xFFFF)
                packet = bytes(12) + b"\x08\0" + ip + tcp + payload
                out.write(struct.pack("<IIII", *divmod(10**15 + 100 * count, 10**6), len(packet), len(packet)) + packet)
                numbers[side] += len(payload)
            if side and count > 1 and out.tell() >= size:
                return


def write_schema(path):
    file = descriptor_pb2.FileDescriptorProto(name="store.proto", package="bench", syntax="proto3")
    for name, field in (("Question", "key"), ("Answer", "value")):
        file.message_type.add(name=name).field.add(name=field, number=1, type="TYPE_STRING", label="LABEL_REPEATED")
    file.service.add(name="Store").method.add(name="Get", input_type=".bench.Question", output_type=".bench.Answer")
    path.write_bytes(descriptor_pb2.FileDescriptorSet(file=[file]).SerializeToString())


if __name__ == "__main__":
    write_schema(Path(sys.argv[1]).with_name("store.binpb"))
    write(sys.argv[1], float(sys.argv[2]) * 1e6, int(sys.argv[3]))
