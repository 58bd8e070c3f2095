"""Packet captures as lists of calls."""

import base64
import gzip
import json
import random
import zlib

import dpkt
import pytest
from google.rpc import error_details_pb2, status_pb2

from protoloupe.errors import EditError, LimitError, UnsupportedError
from tests.containers.sources.recordings import (
    CLIENT,
    HELLO,
    LINKS,
    SERVER,
    START,
    WEB_END,
    Http2Talk,
    capture,
    facts,
    frame,
    h2_frame,
    http1,
    messages,
    notes,
    opened,
    rows,
    segments,
    text,
    web_text,
)
from tests.support import SHARED, needs_shared

A, B, C, D = map(text, "abcd")
LARGE = text("x" * 40_000)


def two_calls():
    return Http2Talk().call(A, [B, LARGE]).call(C, [D]).turns


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize(("version", "writer"), [(4, dpkt.pcap.Writer), (6, dpkt.pcapng.Writer)])
def test_each_link_layer_gives_the_same_messages(link, version, writer):
    document = opened(capture(segments(two_calls(), 9000), link, version, writer))
    assert (document.layers, messages(document), notes(document)) == (("pcap",), [A, B, LARGE, C, D], "")


def test_messages_are_typed_by_their_method_and_have_its_facts():
    talk = Http2Talk().call(A, [B]).call(C, [D], path="/other.Service/Get")
    document = opened(capture(segments(talk.turns)))
    types = [each.descriptor and each.descriptor.name for each in document.root.elements]
    assert types == ["HelloRequest", "HelloReply", None, None]
    assert rows(document, "_method, _direction, _status, _call, _url, epoch(_time)")[:2] == [
        (HELLO, "request", "OK", 0, f"http://api{HELLO}", START + 1),
        (HELLO, "response", "OK", 0, f"http://api{HELLO}", START + 1.5),
    ]
    with pytest.raises(EditError, match="read-only"):
        document.set("[0].name", "z")


@pytest.mark.parametrize("spell", [lambda data: base64.b64encode(data).rstrip(b"="), lambda data: b"\0" + data])
def test_a_failed_call_shows_why_on_its_request(spell):
    status = status_pb2.Status(code=3)
    status.details.add().Pack(error_details_pb2.BadRequest(field_violations=[{"field": "name"}]))
    status.details.add(type_url="x/not.Known", value=b"\x08\x01")
    details = spell(status.SerializeToString())
    trailers = {"grpc-status": "3", "grpc-message": "too%20l%C3%B6ng", "grpc-status-details-bin": details, "id": "7"}
    document = opened(capture(segments(Http2Talk().call(A, [], trailers).turns)))
    ((*found, details),) = facts(document, "_status", "_status_message", "_trailers", "_status_details")
    assert found == ["INVALID_ARGUMENT", "too löng", "id: 7"]
    assert json.loads(details) == [
        {"@type": "google.rpc.BadRequest", "fieldViolations": [{"field": "name"}]},
        {"@type": "not.Known", "value": "CAE="},
    ]


def test_a_call_with_no_message_is_named_with_its_status():
    talk = Http2Talk().call(A, [B])
    talk.turns += [(CLIENT, talk.request_headers()), (CLIENT, h2_frame(3, 0, 3, b"\0\0\0\x08"))]
    document = opened(capture(segments(talk.turns)))
    assert messages(document) == [A, B]
    assert f"call 1 ({HELLO}): it has no message, and its status is CANCELLED" in notes(document)


@pytest.mark.parametrize("seed", range(6))
def test_segments_may_be_cut_anywhere_repeated_and_reordered(seed):
    chance, turns = random.Random(seed), Http2Talk().call(A, [B, text("y" * 300)]).call(C, [D]).turns
    sent = segments(turns, chance.choice([1, 7, 50]))
    middle = sent[2:] + segments(turns, 33)[2:-2:3]
    chance.shuffle(middle)
    document = opened(capture(sent[:2] + middle))
    found = sorted(zip(facts(document, "_direction"), messages(document), strict=True), key=lambda each: each[0])
    assert [message for _, message in found] == [A, C, B, text("y" * 300), D]
    assert (set(facts(document, "_method", "_status")), notes(document)) == ({(HELLO, "OK")}, "")


def test_connections_interleave_by_time_and_ports_may_be_used_again():
    first, second = (segments(Http2Talk().call(x, [y]).turns, ports=(p, 80)) for x, y, p in ((A, B, 7), (C, D, 8)))
    again = segments(Http2Talk().call(D, [A]).turns, first=(5, 5), ports=(7, 80))
    mixed = [each for pair in zip(first, second, strict=True) for each in pair]
    assert messages(opened(capture(mixed + again))) == [A, C, B, D, D, A]


def test_a_lost_segment_costs_only_its_message():
    sent = segments(two_calls())
    del sent[10]
    document = opened(capture(sent))
    assert messages(document) == [A, B, C, D]
    assert facts(document, "_status") == [("OK",)] * 4
    assert "the response lacks a message" in notes(document)
    assert "1,400 bytes left out: sent, but not in the capture" in notes(document)


def test_reading_goes_on_after_any_lost_segment():
    sent = segments(Http2Talk().call(A, [B, LARGE, B]).call(C, [D]).call(C, [D]).turns, 9000)
    for lost in range(2, len(sent) - 6):
        document = opened(capture(sent[:lost] + sent[lost + 1 :]))
        assert messages(document)[-2:] == [C, D] and set(messages(document)) <= {A, B, C, D, LARGE}
        assert len(messages(document)) >= 7 and "not in the capture" in notes(document)


def test_a_capture_that_starts_mid_connection():
    talk = Http2Talk().call(A, [LARGE, B], path="/old.Service/Get")
    talk.call(C, [D], path="/old.Service/Get").call(A, [B], {"grpc-status": "14"})
    document = opened(capture(segments(talk.turns, ports=(80, 50051))[12:]))
    assert messages(document) == [B, C, D, A, B]
    assert facts(document, "_direction") == [(each,) for each in ["response", "request"] * 2 + ["response"]]
    assert facts(document, "_method", "_status")[1::2] == [(None, "OK"), (HELLO, "UNAVAILABLE")]
    assert "its method refers to headers that were sent before the capture began" in notes(document)
    assert "whose start or end is not in the capture" in notes(document)


def test_padding_priority_and_continuation():
    talk = Http2Talk()
    block = talk.request_headers()[9:]
    head = h2_frame(1, 0x28, 1, b"\2" + bytes(5) + block[:4] + b"\0\0") + h2_frame(9, 4, 1, block[4:])
    talk.turns.append((CLIENT, head + h2_frame(0, 8, 1, b"\3" + frame(A) + frame(B)[:2] + bytes(3))))
    talk.turns.append((CLIENT, h2_frame(0, 0, 1, frame(B)[2:]) + h2_frame(0, 1, 1)))
    document = opened(capture(segments(talk.turns, 5)))
    assert (messages(document), facts(document, "_method", "_status")) == ([A, B], [(HELLO, None)] * 2)
    assert "does not show how the call ended" in notes(document)


def test_compressed_messages_and_their_limit():
    talk = (
        Http2Talk().call(A, [LARGE], encoding=("gzip", gzip.compress)).call(B, [C], encoding=("deflate", zlib.compress))
    )
    data = capture(segments(talk.call(D, [D], encoding=("rot13", bytes)).turns))
    assert messages(opened(data)) == [A, LARGE, B, C]
    assert "the compression 'rot13' is not known" in notes(opened(data))
    with pytest.raises(LimitError):
        opened(data, max_unpacked=30_000)


def exchange(content_type, request, response, status="200 OK", answered=()):
    headers = {"Host": "api", "Content-Type": content_type}
    return [
        (CLIENT, http1(f"POST {HELLO} HTTP/1.1", headers, request)),
        (SERVER, http1(f"HTTP/1.1 {status}", headers | dict(answered), response)),
    ]


def test_http1_with_each_kind_of_body():
    body = web_text(frame(B), WEB_END)
    chunks = b"".join(b"%x\r\n%s\r\n" % (len(each), each) for each in (body[:7], body[7:], b""))
    error = b'{"code": "not_found", "msg": "no hat", "meta": {"size": "9"}}'
    turns = [
        *exchange("application/grpc-web-text", web_text(frame(A)), chunks, answered={"Transfer-Encoding": "chunked"}),
        *exchange("text/html", b"", b"<p>"),
        *exchange("application/protobuf", C, gzip.compress(D), answered={"Content-Encoding": "gzip"}),
        *exchange("application/protobuf", A, error, "404 Not Found", {"Content-Type": "application/json"}),
        *exchange("application/proto", B, b"Bad  gateway\n", "502 No", {"Content-Type": "text/plain"}),
    ]
    for size in (11, 1400):
        document = opened(capture(segments(turns, size)))
        assert messages(document) == [A, B, C, D, A, B]
        assert facts(document, "_status", "_status_message", "_trailers")[3:] == [
            ("OK", None, None),
            ("NOT_FOUND", "no hat", "size: 9"),
            ("HTTP 502", "Bad gateway", None),
        ]
        assert notes(document) == "1 HTTP request left out: no protobuf in either direction"


@pytest.mark.parametrize("lost", [4, 5])
def test_http1_pairs_responses_with_requests_after_a_gap(lost):
    sent = segments([turn for each in (A, B, C, D) for turn in exchange("application/protobuf", each, each)])
    del sent[lost]
    document = opened(capture(sent))
    assert messages(document) == [A, A, B, C, C, D, D]
    assert [call for (call,) in facts(document, "_call")] == [0, 0, 1, 2, 2, 3, 3]


def test_http2_through_a_proxy():
    tunnel = [(CLIENT, b"CONNECT api:80 HTTP/1.1\r\nHost: api\r\n\r\n"), (SERVER, b"HTTP/1.1 200 OK\r\n\r\n")]
    assert messages(opened(capture(segments(tunnel + Http2Talk().call(A, [B]).turns)))) == [A, B]


@pytest.mark.parametrize(("first", "record"), [(0, b"\x16\3\1\0\x20"), (2, b"\x17\3\3\0\x20")])
def test_tls_is_named(first, record):
    encrypted = segments([(CLIENT, record + bytes(32))], ports=(9, 443))[first:]
    with pytest.raises(UnsupportedError, match="1 connection left out: encrypted with TLS"):
        opened(capture(encrypted))
    assert "TLS" in notes(opened(capture(encrypted + segments(two_calls()))))


def test_a_cut_off_file_and_cut_off_packets():
    data = capture(segments(two_calls()))
    document = opened(data[: len(data) // 2])
    assert messages(document) == [A, B]
    assert "the capture is cut off" in notes(document) and "a message that is cut off" in notes(document)
    document = opened(capture(segments(two_calls()), kept=200))
    assert messages(document) == [A, B, C, D] and "not in the capture" in notes(document)


@needs_shared
def test_a_capture_of_grpcio():
    document = opened((SHARED / "wild/calls/grpc.pcapng").read_bytes())
    assert len(messages(document)) == 9 and notes(document) == ""
    assert [each for each in facts(document, "_status", "_direction") if "OK" not in each] == [("NOT_FOUND", "request")]


def test_an_empty_body_is_a_message_only_where_one_is_due():
    headers = {"Host": "api", "Content-Type": "application/protobuf"}
    turns = [
        turn
        for verb, reply in (("GET", A), ("OPTIONS", b""), ("HEAD", b""), ("POST", b""))
        for turn in (
            (CLIENT, http1(f"{verb} /a HTTP/1.1", headers)),
            (SERVER, http1("HTTP/1.1 200 OK", headers, reply)),
        )
    ]
    assert messages(opened(capture(segments(turns)))) == [A, b"", b""]


def test_an_upgrade_from_http1():
    preface, settings, _, *response = Http2Talk().call(A, [B]).turns
    headers = {"Host": "api", "Content-Type": "application/grpc", "Upgrade": "h2c"}
    asked = (CLIENT, http1(f"POST {HELLO} HTTP/1.1", headers, frame(A)))
    agreed = (SERVER, b"HTTP/1.1 101 Switching\r\n\r\n" + settings[1])
    document = opened(capture(segments([asked, agreed, preface, *response])))
    assert (messages(document), facts(document, "_method", "_status", "_call")) == ([A, B], [(HELLO, "OK", 0)] * 2)
