"""Taking in what was appended to a file."""

import base64
import gzip

import pytest

from protoloupe.document.document import Document, Options
from protoloupe.document.external_appends import Growth, take_growth
from protoloupe.errors import FileChangedError
from protoloupe.index.scanners import FrameScanner
from protoloupe.schema.registry import Registry
from tests.support import KITCHEN_PROTOS, oracle_class

REGISTRY = Registry.load([KITCHEN_PROTOS])
FRAMES = {
    "delimited": lambda data: bytes([len(data)]) + data,
    "field": lambda data: oracle_class("kitchen.Three")(
        children=[oracle_class("kitchen.Three").FromString(data)]
    ).SerializeToString(),
}


def records(first, stop, frame=FRAMES["delimited"]):
    three = oracle_class("kitchen.Three")
    return b"".join(frame(three(id=at + 1, display_name="x" * 30).SerializeToString()) for at in range(first, stop))


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "log"


def opened(path, data, layers=("delimited",)):
    path.write_bytes(data)
    return Document.open(path, Options(REGISTRY, "kitchen.Three", layers=layers))


@pytest.mark.parametrize("count", [0, 2, 200])
@pytest.mark.parametrize("frame", FRAMES)
def test_byte_by_byte_only_whole_records_show(path, frame, count):
    whole, new = records(0, count, FRAMES[frame]), records(count, count + 1, FRAMES[frame])
    document = opened(path, whole, ("delimited",) if frame == "delimited" else ())
    for at in range(len(new)):
        assert (document.to_rope().read(), document.root.damage) == (whole, [])
        append(path, new[at : at + 1])
        take_growth(document)
    assert document.to_rope().read() == whole + new
    assert take_growth(document) is Growth.NONE


@pytest.mark.parametrize("is_large", [False, True])
def test_what_is_known_is_not_indexed_again(path, monkeypatch, is_large):
    if is_large:
        for module in ("storage.files", "document.external_appends"):
            monkeypatch.setattr(f"protoloupe.{module}.MEMORY_LIMIT", 1000)
    document, starts, scan = opened(path, records(0, 100) * 1000), [], FrameScanner.scan
    size = path.stat().st_size
    assert len(document.root.elements) == 100_000
    monkeypatch.setattr(FrameScanner, "scan", lambda *arguments: starts.append(arguments[2]) or scan(*arguments))
    for step in (1, 2):
        append(path, records(0, 5))
        assert take_growth(document) is Growth.APPENDED
        assert len(document.root.elements) == 100_000 + 5 * step
    assert min(starts) > size // 2
    path.write_bytes(records(1, 101) * 1001)
    assert take_growth(document) is Growth.REWRITTEN


def test_truncation_and_rotation_are_told_apart(path):
    document = opened(path, records(0, 200))
    path.write_bytes(records(0, 3))
    assert (take_growth(document), len(document.root.elements)) == (Growth.TRUNCATED, 3)
    path.rename(path.with_suffix(".1")), path.write_bytes(records(0, 9))
    assert (take_growth(document), len(document.root.elements)) == (Growth.ROTATED, 9)


def test_a_save_does_not_drop_a_half_written_record_unasked(path):
    document = opened(path, records(0, 200)[:-1])
    take_growth(document)
    document.set("[0].id", "5")
    with pytest.raises(FileChangedError):
        document.save()


def test_a_compressed_file_is_read_again(path):
    document = opened(path, gzip.compress(records(0, 200)), ("gzip", "delimited"))
    append(path, gzip.compress(records(200, 201)))
    assert (take_growth(document), len(document.root.elements)) == (Growth.REREAD, 201)


def test_a_line_shows_once_it_has_ended(path):
    def line(data):
        return base64.b64encode(data) + b"\n"

    document, new = opened(path, records(0, 200, line), ("lines", "base64")), records(200, 201, line)
    for at in range(len(new)):
        assert len(document.root.elements) == 200
        append(path, new[at : at + 1])
        take_growth(document)
    assert len(document.root.elements) == 201
