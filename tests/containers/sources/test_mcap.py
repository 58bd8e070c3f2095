"""MCAP recordings, as the format's own library writes them."""

import pytest

from protoloupe.errors import EditError, LimitError
from tests.containers.sources.recordings import facts, mcap, messages, notes, opened, text
from tests.support import SHARED, needs_shared


@pytest.mark.parametrize("style", [("ZSTD", True), ("LZ4", True), ("NONE", True), ("NONE", False)])
def test_messages_are_typed_by_the_embedded_schemas(style):
    document = opened(mcap(style[0], use_chunking=style[1]), typed=False)
    assert document.layers == ("mcap",)
    assert [document.node(path).value for path in ("[0].name", "[1].value", "[2].name")] == ["a", 7, "b"]
    assert facts(document, "_topic", "_time", "_sequence")[:2] == [("/hello", 9 * 10**6, 0), ("/count", 7 * 10**6, 2)]
    assert notes(document) == "1 message left out: encoded as 'json', not as protobuf"
    with pytest.raises(EditError, match="read-only"):
        document.set("[0].name", "z")


def test_a_recording_that_was_never_finished():
    data = mcap("NONE", use_chunking=False)
    document = opened(data[: data.index(text("b")) + 1])
    assert messages(document) == [text("a"), b"\x08\x07"] and "the recording is cut off" in notes(document)


def test_a_wrong_checksum_and_the_limit():
    assert "wrong checksum" in notes(opened(mcap("NONE").replace(text("b"), text("c"))))
    with pytest.raises(LimitError):
        opened(mcap(), max_unpacked=100)


@needs_shared
def test_a_file_from_the_makers_protobuf_support():
    document = opened((SHARED / "wild/mcap/py_zstd.mcap").read_bytes(), typed=False)
    assert (document.root.descriptor.full_name, document.node("[3].reason").value) == (
        "google.rpc.ErrorInfo",
        "SENSOR_3",
    )
