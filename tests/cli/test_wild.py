"""Other people's files of further formats: what each opens as, and that an edit changes nothing else."""

import base64
import gzip
import io
import json
import re
import sqlite3
import struct
import zipfile
from contextlib import closing
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import cramjam
import pytest
from google.protobuf import json_format, message_factory, text_format

from protoloupe.schema.registry import Registry
from tests.support import SHARED, needs_shared, wild

pytestmark = needs_shared


def entries(*expected):
    chosen = [each for each in wild() if each["expect"] in expected]
    return pytest.mark.parametrize("entry", chosen, ids=lambda each: each["file"])


def message_class(name):
    return message_factory.GetMessageClass(Registry().lookup(name))


def records(data, length_format):
    size, offset = struct.calcsize(length_format), 0
    while offset < len(data):
        start = offset + size
        offset = start + struct.unpack_from(length_format, data, offset)[0]
        yield data[start:offset]


def split_header(data, length_format, length_at, start):
    end = start + struct.unpack_from(length_format, data, length_at)[0]
    return [data[start:end]], (data[:length_at], data[length_at + struct.calcsize(length_format) : start], data[end:])


def split_zip(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    return [members.pop("base/resources.pb")], list(members.items())


def split_k8s(data):
    envelope = message_class("k8s.io.apimachinery.pkg.runtime.Unknown").FromString(data[4:])
    inner, envelope.raw = envelope.raw, b""
    return [inner], (data[:4], envelope)


def split_tiles(data):
    with closing(sqlite3.connect(":memory:")) as database:
        database.deserialize(data)
        tiles = [gzip.decompress(tile) for (tile,) in database.execute("SELECT tile_data FROM tiles")]
        return tiles, database.execute("SELECT * FROM metadata").fetchall()


def split_url(data):
    url = urlsplit(data.decode().strip())
    return [base64.b64decode(parse_qs(url.query)["data"][0])], url[:3]


# Each gives the messages in a layer and all else that it holds, without Protoloupe.
SPLITTERS = {
    "gzip": lambda data: ([gzip.decompress(data)], None),
    "hex": lambda data: ([bytes.fromhex(data.decode())], None),
    "snappy": lambda data: ([bytes(cramjam.snappy.decompress_raw(data))], None),
    "u32be": lambda data: (list(records(data, ">I")), None),
    "u64le": lambda data: (list(records(data, "<Q")), None),
    "jsonl": lambda data: (data.splitlines(), None),
    "crx": lambda data: split_header(data, "<I", 8, 12),
    "ota": lambda data: split_header(data, ">Q", 12, 24),
    "k8s": split_k8s,
    "sqlite": split_tiles,
    "url": split_url,
    "zip": split_zip,
}


def read_by_runtime(data, layers, type_name):
    payloads, rest = SPLITTERS.get(layers[0] if layers else "", lambda whole: ([whole], None))(data)
    parse = {"text": text_format.Parse, "json": json_format.Parse, "jsonl": json_format.Parse}.get(
        layers[-1] if layers else ""
    )
    kind = message_class(type_name)
    return [parse(each, kind()) if parse else kind.FromString(each) for each in payloads], rest


def set_by_runtime(messages, path, text):
    steps = [int(step) if step.isdigit() else step for step in re.findall(r"\w+", path)]
    holder = messages if isinstance(steps[0], int) else messages[0]
    for step in steps[:-1]:
        holder = holder[step] if isinstance(step, int) else getattr(holder, step)
    old = holder[steps[-1]] if isinstance(steps[-1], int) else getattr(holder, steps[-1])
    new = bytes.fromhex(text) if isinstance(old, bytes) else type(old)(text)
    holder.__setitem__(steps[-1], new) if isinstance(steps[-1], int) else setattr(holder, steps[-1], new)


@entries("typed")
def test_it_is_typed_and_takes_an_edit_that_changes_nothing_else(cli, entry):
    path, value = SHARED / "wild" / entry["file"], entry["value"]
    found = json.loads(cli("identify", path, "--json").out)
    assert found["type"] == entry["type"]
    assert cli("get", path, entry["path"]).out == value + "\n"
    if found["layers"] == ["mcap"]:
        return  # it is only read
    new = str(int(value) + 1000) if value.isdigit() else value + "ab" * 100
    assert cli("set", "-o", "out", "--", path, entry["path"], new).status == 0
    expected, rest = read_by_runtime(path.read_bytes(), found["layers"], entry["type"])
    set_by_runtime(expected, entry["path"], new)
    assert read_by_runtime(Path("out").read_bytes(), found["layers"], entry["type"]) == (expected, rest)
    if found["layers"] in ([], ["text"], ["json"], ["k8s"], ["crx"], ["ota"], ["u32be"], ["u64le"]):
        assert cli("set", "-o", "back", "--", "out", entry["path"], value).status == 0
        assert Path("back").read_bytes() == path.read_bytes()


@entries("raw")
def test_it_opens_raw_with_no_damage(cli, entry):
    path = SHARED / "wild" / entry["file"]
    assert json.loads(cli("identify", path, "--json").out)["type"] is None
    assert cli("check", path).status == 0


@entries("named")
def test_it_is_named_and_not_called_damaged(cli, entry):
    _, out, err = cli("check", SHARED / "wild" / entry["file"])
    assert entry["word"] in out + err and "damage" not in out + err
