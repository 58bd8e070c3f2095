"""HAR files as lists of calls, and saves that change one body."""

import base64
import json

import pytest

from protoloupe.errors import EditError, UnsupportedError
from tests.containers.sources.recordings import (
    HELLO,
    WEB_END,
    facts,
    frame,
    har,
    har_entry,
    har_samples,
    messages,
    notes,
    opened,
    text,
    web_text,
)
from tests.support import SHARED, needs_shared

ONE, TWO = text("one"), text("two")
LONG = "x" * 150  # its length is not UTF-8
SAMPLES = har_samples()
WEB = "application/grpc-web+proto"


def edited(data, path, value):
    document = opened(data)
    document.set(path, value)
    return document.to_rope().read()


def changed_places(old, new, path=()):
    if isinstance(old, dict | list):
        keys = {*old, *new} if isinstance(old, dict) else range(len(old))
        get = dict.get if isinstance(old, dict) else list.__getitem__
        return {place for key in keys for place in changed_places(get(old, key), get(new, key), (*path, key))}
    return set() if old == new else {path[3:]}


@pytest.mark.parametrize("name", SAMPLES)
def test_each_kind_of_body_is_read_and_saved(name):
    data = har(SAMPLES[name], indent=2)
    document = opened(data)
    assert (document.layers, messages(document), notes(document)) == (("har",), [ONE, TWO], "")
    assert facts(document, "_method", "_direction", "_status", "_time") == [
        (HELLO, "request", "OK", 1704161045_500_000),
        (HELLO, "response", "OK", 1704161045_750_000),
    ]
    for value in ("é", LONG):
        saved = edited(data, "[0].name", value)
        assert messages(opened(saved)) == [text(value), TWO]
        allowed = {("request", "postData", "text"), ("request", "postData", "encoding"), ("request", "url")}
        assert changed_places(json.loads(data), json.loads(saved)) <= allowed
    saved = edited(data, "[1].message", LONG)
    assert (messages(opened(saved)), notes(opened(saved))) == ([ONE, text(LONG)], "")
    old, new = (json.loads(each)["log"]["entries"][0]["response"]["content"]["text"] for each in (data, saved))
    assert saved == data.replace(old.encode(), new.encode())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_save_keeps_the_files_encoding_and_line_ends(encoding):
    spelled = har(SAMPLES["twirp"], creator="naïve", indent=1, ensure_ascii=False).decode().replace("\n", "\r\n")
    assert edited(spelled.encode(encoding), "[0].name", "uno") == spelled.replace("3one", "3uno").encode(encoding)


def test_other_runs_of_grpc_web_text_keep_their_characters():
    def archive(middle):
        entry = har_entry("application/grpc-web-text", web_text(frame(ONE), frame(middle), frame(ONE)), b"")
        del entry["request"]["bodySize"]
        return har(entry)

    assert edited(archive(TWO), "[1].name", "longer") == archive(text("longer"))


@pytest.mark.parametrize(("spelling", "creator"), [("latin-1", "mitmproxy"), ("latin-1", "other"), ("utf-8", "other")])
def test_text_bodies_in_either_encoding(spelling, creator):
    data = har(har_entry(WEB, frame(text("né")), WEB_END, spelling=spelling), creator=creator)
    assert messages(opened(data)) == [text("né")]
    assert json.loads(edited(data, "[0].name", "nü"))["log"]["entries"][0]["request"]["postData"] == {
        "mimeType": WEB,
        "text": frame(text("nü")).decode(spelling),
    }


def test_a_body_that_the_browser_lost_says_so():
    lost, whole = (har_entry("application/protobuf", each, TWO) for each in (b"\x08\x96\x01", text("\ufffd")))
    document = opened(har(lost, whole))
    assert messages(document) == [TWO, text("\ufffd"), TWO]
    assert f"call 0 ({HELLO}): the request is lost: the browser wrote U+FFFD" in notes(document)


def test_a_body_that_was_not_kept_says_so():
    entry = har_entry(WEB, frame(ONE), frame(TWO) + WEB_END)
    del entry["response"]["content"]["text"]
    assert "the response is not in the file" in notes(opened(har(entry)))


def test_statuses():
    detail = {"type": "google.rpc.RetryInfo", "value": base64.b64encode(b"\n\2\x08\5").decode().rstrip("=")}
    error = {"code": "unavailable", "message": "later", "details": [detail]}
    end = json.dumps({"error": error, "metadata": {"Id": ["1", "2"]}}).encode()
    refused = har_entry(WEB, frame(ONE), b"", status=0)
    refused["response"]["_error"] = "net::ERR_FAILED"
    document = opened(
        har(
            har_entry("application/connect+proto", frame(ONE), frame(end, 2)),
            har_entry("application/proto", ONE, json.dumps(error).encode(), status=503, answered_as="application/json"),
            har_entry(WEB, frame(ONE), frame(b"Grpc-Status:7\r\ngrpc-message:no%21\r\n", 0x80)),
            har_entry(WEB, frame(ONE), b"", headers={"grpc-status": "16"}),
            refused,
        )
    )
    details = '[{"@type": "google.rpc.RetryInfo", "retryDelay": "5s"}]'
    assert facts(document, "_status", "_status_message", "_status_details", "_trailers", "_note") == [
        ("UNAVAILABLE", "later", details, "id: 1, 2", None),
        ("UNAVAILABLE", "later", details, None, None),
        ("PERMISSION_DENIED", "no!", None, None, None),
        ("UNAUTHENTICATED", None, None, None, None),
        (None, None, None, None, "no response came: net::ERR_FAILED"),
    ]


def test_a_content_type_may_name_the_type():
    entry = har_entry('application/x-protobuf; messageType="google.protobuf.StringValue"', ONE, TWO, url="/v1/hats")
    document = opened(har(entry), typed=False)
    assert document.node("[1].value").value == "two"
    assert facts(document, "_method") == [(None,)] * 2


def test_a_file_with_no_protobuf_and_a_cut_off_one():
    with pytest.raises(UnsupportedError, match=r"HAR file.*1 HTTP request left out"):
        opened(har(har_entry("application/grpc-web+json", frame(b"{}"), WEB_END)))
    document = opened(har(SAMPLES["twirp"], SAMPLES["twirp"])[:-30])
    assert messages(document) == [ONE, TWO] and "the JSON is cut off or broken at line 1" in notes(document)


@needs_shared
def test_a_file_that_chromium_recorded():
    data = (SHARED / "wild/calls/chromium.har").read_bytes()
    document = opened(data)
    expected = ["Ada", "Hello Ada", "Ada", "Hello one", "Hello two", f"Hello {LONG}"]
    assert messages(document) == list(map(text, expected))
    assert "the request is lost" in notes(document)
    assert edited(data, "[0].name", "Bob") == data.replace(b"u0003Ada", b"u0003Bob")


@pytest.mark.parametrize("end", [b'{"error": {"code": "not_found"}}', b"{}"])
def test_a_connect_stream_that_holds_only_its_end_frame(end):
    document = opened(frame(end, 2), typed=False)
    assert (document.layers, len(document.root.elements)) == (("grpc",), 0)
    assert [row.value for row in document.root.rows()] == [end.decode()]


@pytest.mark.parametrize("status", [200.0, "200"])
def test_a_number_in_another_spelling(status):
    assert messages(opened(har(har_entry("application/protobuf", ONE, TWO, status=status)))) == [ONE, TWO]


def test_text_frames_that_are_not_base64():
    body = web_text(frame(ONE))
    assert "it is not base64" in notes(opened(har(har_entry("application/grpc-web-text", b"?!?!" + body, body))))
    with pytest.raises(EditError, match="not base64"):
        edited(har(har_entry("application/grpc-web-text", body + b"A", body)), "[0].name", "a")
