"""Builds captures, HAR files and MCAP recordings. dpkt writes the packets, hpack the headers and mcap its own files."""

import base64
import functools
import gzip
import io
import json
import struct

import dpkt
import hpack
from google.protobuf import descriptor_pb2, descriptor_pool, wrappers_pb2
from mcap.writer import CompressionType, Writer

from protoloupe.analysis.query.engine import Query
from protoloupe.analysis.query.records import Records
from protoloupe.document.document import Document, Options
from protoloupe.schema.model import Schema, SchemaContents
from protoloupe.schema.registry import Registry
from protoloupe.storage.rope import Rope
from protoloupe.tree.record_facts import fact_columns
from protoloupe.wire import codec

HELLO = "/greet.Greeter/SayHello"
PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
CLIENT, SERVER = 0, 1
START = 1_700_000_000


@functools.cache
def greet_file():
    file = descriptor_pb2.FileDescriptorProto(name="greet.proto", package="greet", syntax="proto3")
    for name, field in (("HelloRequest", "name"), ("HelloReply", "message")):
        file.message_type.add(name=name).field.add(name=field, json_name=field, number=1, type=9, label=1)
    service = file.service.add(name="Greeter")
    service.method.add(name="SayHello", input_type=".greet.HelloRequest", output_type=".greet.HelloReply")
    return file


@functools.cache
def greet_registry():
    pool, file = descriptor_pool.DescriptorPool(), greet_file()
    pool.Add(file)
    return Registry([Schema("greet", None, lambda: SchemaContents(pool, (file,), {file.name: file}))])


def opened(data, *, typed=True, **options):
    return Document(Rope(data), Options(greet_registry() if typed else Registry(), **options))


def rows(document, columns):
    return [row for some in Query(Records(document.root), f"SELECT {columns} FROM records").rows() for row in some]


def facts(document, *names):
    """As `rows` gives them, with no database started."""
    columns = fact_columns(document.root)
    return list(zip(*(columns[name].values_at(range(len(document.root.counted))) for name in names), strict=True))


def messages(document):
    return [each.payload.read() for each in document.root.elements]


def notes(document):
    return "\n".join(problem.message for problem in document.snapshot.stack.problems)


def text(value):
    """A request or a reply."""
    return b"\n" + codec.encode_varint(len(value.encode())) + value.encode()


def frame(payload, flags=0):
    return struct.pack(">BI", flags, len(payload)) + payload


def h2_frame(kind, flags, stream, payload=b""):
    return struct.pack(">IBI", len(payload) << 8 | kind, flags, stream) + payload


class Http2Talk:
    """The turns of an HTTP/2 connection, as pairs of a side and its bytes."""

    def __init__(self):
        self.turns = [(CLIENT, PREFACE + h2_frame(4, 0, 0)), (SERVER, h2_frame(4, 0, 0))]
        self.encoders = hpack.Encoder(), hpack.Encoder()
        self.stream = -1

    def headers(self, side, headers, *, ends=False):
        return h2_frame(1, 4 | ends, self.stream, self.encoders[side].encode(headers))

    def data(self, body, *, ends=False):
        starts = range(0, len(body), 1 << 14)
        return b"".join(h2_frame(0, ends and at == starts[-1], self.stream, body[at : at + (1 << 14)]) for at in starts)

    def request_headers(self, path=HELLO, more=()):
        self.stream += 2
        start = {":method": "POST", ":scheme": "http", ":path": path, ":authority": "api"}
        return self.headers(CLIENT, start | {"content-type": "application/grpc", "te": "trailers"} | dict(more))

    def call(self, request, replies, trailers=None, path=HELLO, encoding=None):
        more = {"grpc-encoding": encoding[0]} if encoding else {}
        framed = (lambda each: frame(encoding[1](each), 1)) if encoding else frame
        self.turns.append((CLIENT, self.request_headers(path, more) + self.data(framed(request), ends=True)))
        head, trailers = {":status": "200", "content-type": "application/grpc"} | more, trailers or {"grpc-status": "0"}
        if replies:
            self.turns.append((SERVER, self.headers(SERVER, head)))
            self.turns += [(SERVER, self.data(framed(each))) for each in replies]
        self.turns.append((SERVER, self.headers(SERVER, trailers if replies else head | trailers, ends=True)))
        return self


def segments(turns, size=1400, first=(1000, 2**32 - 50), ports=(50000, 443)):
    """Pairs of a side and a TCP segment, with the handshake. The server's sequence numbers wrap around."""
    numbers, made = list(first), []

    def add(side, flags, data=b""):
        numbered = {"seq": numbers[side] % 2**32, "ack": numbers[1 - side] % 2**32}
        made.append((side, dpkt.tcp.TCP(sport=ports[side], dport=ports[1 - side], flags=flags, data=data, **numbered)))
        numbers[side] += len(data) or 1

    add(CLIENT, dpkt.tcp.TH_SYN)
    add(SERVER, dpkt.tcp.TH_SYN | dpkt.tcp.TH_ACK)
    for side, data in turns:
        for at in range(0, len(data), size):
            add(side, dpkt.tcp.TH_ACK, data[at : at + size])
    for side in (CLIENT, SERVER):
        add(side, dpkt.tcp.TH_FIN | dpkt.tcp.TH_ACK)
    return made


def _ip(side, segment, version):
    ends = [bytes(3 if version == 4 else 15) + bytes([each]) for each in (1 + side, 2 - side)]
    if version == 4:
        return bytes(dpkt.ip.IP(src=ends[0], dst=ends[1], p=6, data=bytes(segment)))
    return bytes(dpkt.ip6.IP6(src=ends[0], dst=ends[1], nxt=6, plen=len(segment), data=bytes(segment)))


LINKS = {
    "ethernet": (1, lambda kind: bytes(12) + kind),
    "vlan": (1, lambda kind: bytes(12) + b"\x88\xa8\0\5\x81\0\0\7" + kind),
    "loopback": (0, lambda kind: b"\2\0\0\0"),
    "cooked": (113, lambda kind: bytes(14) + kind),
    "cooked2": (276, lambda kind: kind + bytes(18)),
    "raw": (101, lambda kind: b""),
}


def capture(sent, link="ethernet", version=4, writer=dpkt.pcapng.Writer, kept=1 << 20):
    link_type, header = LINKS[link]
    file = io.BytesIO()
    out = writer(file, snaplen=1 << 20, linktype=link_type)
    for at, (side, segment) in enumerate(sent):
        packet = header(b"\x08\0" if version == 4 else b"\x86\xdd") + _ip(side, segment, version)
        out.writepkt(packet.ljust(60 if link_type == 1 else 0, b"\0")[:kept], START + at / 4)
    return file.getvalue()


def http1(start, headers, body=b""):
    if "Transfer-Encoding" not in headers:
        headers = headers | {"Content-Length": len(body)}
    return (
        "".join([f"{start}\r\n", *(f"{name}: {value}\r\n" for name, value in headers.items()), "\r\n"]).encode() + body
    )


def har_side(content_type, body, headers=(), spelling="base64"):
    """The headers of a request or response, and the object with its body."""
    listed = [{"name": name, "value": value} for name, value in {"Content-Type": content_type, **dict(headers)}.items()]
    if spelling == "base64":
        return listed, {"mimeType": content_type, "text": base64.b64encode(body).decode(), "encoding": "base64"}
    return listed, {"mimeType": content_type, "text": body.decode(spelling, "replace")}


def har_entry(
    content_type, request, response, *, url=HELLO, status=200, spelling="utf-8", headers=(), answered_as=None
):
    sent, post_data = har_side(content_type, request or b"", headers, spelling)
    received, content = har_side(answered_as or content_type, response, headers)
    asked = {"method": "GET", "bodySize": 0} if request is None else {"method": "POST", "bodySize": len(request)}
    return {
        "startedDateTime": "2024-01-02T03:04:05.5+01:00",
        "time": 250,
        "request": {**asked, "url": f"https://api{url}", "headers": sent}
        | ({} if request is None else {"postData": post_data}),
        "response": {"status": status, "headers": received, "content": {"size": len(response), **content}},
    }


def har(*entries, creator="WebInspector", **style):
    log = {"version": "1.2", "creator": {"name": creator}, "entries": entries}
    return json.dumps({"log": log}, **style).encode()


def mcap(compression="ZSTD", **options):
    """Requests on one topic, then a wrapped number on another, and a message that is JSON."""
    file = io.BytesIO()
    writer = Writer(file, compression=CompressionType[compression], **options)
    writer.start()
    wrappers = descriptor_pb2.FileDescriptorProto.FromString(wrappers_pb2.DESCRIPTOR.serialized_pb)
    channels = []
    for topic, name, schema in (
        ("/hello", "greet.HelloRequest", greet_file()),
        ("/count", "google.protobuf.Int32Value", wrappers),
    ):
        embedded = descriptor_pb2.FileDescriptorSet(file=[schema]).SerializeToString()
        channels.append(writer.register_channel(topic, "protobuf", writer.register_schema(name, "protobuf", embedded)))
    other = writer.register_channel("/log", "json", 0)
    sent = [(channels[0], text("a")), (other, b"{}"), (channels[1], b"\x08\x07"), (channels[0], text("b"))]
    for at, (channel, data) in enumerate(sent):
        writer.add_message(channel, (9 - at) * 10**9, data, 0, at)
    writer.finish()
    return file.getvalue()


WEB_END = frame(b"grpc-status: 0\r\n", 0x80)


def web_text(*frames):
    return b"".join(map(base64.b64encode, frames))


def har_samples():
    """One for each way in which a body holds messages."""
    one, two, zipped = text("one"), text("two"), functools.partial(gzip.compress, mtime=0)
    query = f"{HELLO}?connect=v1&base64=1&encoding=proto&message=CgNvbmU"
    return {
        "grpc-web": har_entry("application/grpc-web+proto", frame(one), frame(two) + WEB_END),
        "grpc-web-text": har_entry("application/grpc-web-text", web_text(frame(one)), web_text(frame(two), WEB_END)),
        "compressed frames": har_entry(
            "application/connect+proto",
            frame(zipped(one), 1),
            frame(zipped(two), 1) + frame(zipped(b"{}"), 3),
            spelling="latin-1",
            headers={"Connect-Content-Encoding": "gzip"},
        ),
        "twirp": har_entry("application/protobuf", one, two, url=f"/twirp{HELLO}"),
        "connect get": har_entry("application/proto", None, two, url=query),
        "content encoding": har_entry(
            "application/x-protobuf", zipped(one), two, spelling="base64", headers={"Content-Encoding": "gzip"}
        ),
        "delimited": har_entry("application/x-protobuf; delimited=true", b"\5" + one, b"\5" + two),
        "octet-stream": har_entry("application/octet-stream", one, two),
    }


def capture_samples():
    talk = Http2Talk().call(text("a"), [text("b"), text("c")], encoding=("gzip", gzip.compress))
    talk.call(text("d"), [], {"grpc-status": "5", "grpc-status-details-bin": "CAUaBgoBeBIBeQ"}).call(text("e"), [b""])
    web = {"Host": "api", "Content-Type": "application/grpc-web-text"}
    old = [
        (CLIENT, http1(f"POST {HELLO} HTTP/1.1", web, web_text(frame(text("a"))))),
        (SERVER, http1("HTTP/1.1 200 OK", web, web_text(frame(text("b")), WEB_END))),
    ]
    return [
        capture(segments(talk.turns)),
        capture(segments(talk.turns[6:])[2:], "raw", writer=dpkt.pcap.Writer),
        capture(segments(old * 2), "cooked2", 6, dpkt.pcap.Writer),
    ]
