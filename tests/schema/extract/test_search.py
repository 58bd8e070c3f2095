"""Folders, archives, limits and bad input."""

import contextlib
import gzip
import io
import os
import tarfile
import zipfile
from pathlib import Path

import grpc_tools
import pytest
from google.protobuf import descriptor_pb2
from hypothesis import given, settings
from hypothesis import strategies as st

from protoloupe import progress
from protoloupe.errors import LimitError, SchemaError
from protoloupe.schema.extract import extract_from_bytes, extract_schema, search
from tests.schema.extract.samples import comparable, expected, samples
from tests.schema.extract.test_dart import as_dart
from tests.schema.extract.test_partial_schemas import NETRON


def zipped(members, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def tarred(name, data):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        member = tarfile.TarInfo(name)
        member.size = len(data)
        archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def jar():
    return zipped({"META-INF/": b"", "Order.class": samples()["protoc-3.21/OrderOuterClass.class"]})


def program(*files):
    return b"\x7fELF\0" + b"\0".join(file.SerializeToString() for file in files)


def test_a_real_shared_library():
    library = max(Path(grpc_tools.__file__).parent.glob("_protoc_compiler*"), key=lambda path: path.stat().st_size)
    extracted = {file.name: file for file in extract_schema(library).files}["google/protobuf/descriptor.proto"]
    assert descriptor_pb2.FileDescriptorSet.DESCRIPTOR.name in [message.name for message in extracted.message_type]
    assert extracted.options.java_outer_classname == "DescriptorProtos"


@pytest.mark.parametrize(
    "pack",
    [
        bytes,
        lambda data: b"#!/bin/sh\nexec java -jar $0\n" + data,
        lambda data: zipped({"lib/inner.jar": data}),
        lambda data: tarred("../../inner.jar", data),
    ],
)
def test_archives(pack):
    extracted = extract_from_bytes(pack(jar()), "x")
    assert [comparable(file) for file in extracted.files] == [comparable(expected("order.proto"))]
    assert extracted.warnings == []


def test_a_damaged_member_spares_the_others():
    data = zipped({"bad": b"0123456789", "good": program(expected("parts.proto"))}, zipfile.ZIP_STORED)
    extracted = extract_from_bytes(data.replace(b"0123456789", b"9876543210"), "x.whl")
    assert extracted.files == [expected("parts.proto")]
    assert "x.whl/bad is damaged" in extracted.warnings[0]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (lambda: b"", "holds no whole or partial descriptor"),
        (lambda: samples()["protoc-3.21/order_pb.rb"], "older Ruby"),
        (lambda: jar()[:-30], "damaged or cut short"),
        (lambda: zipped({"a": jar()}, zipfile.ZIP_BZIP2), "neither stored nor deflated"),
        (lambda: gzip.compress(gzip.compress(gzip.compress(gzip.compress(jar())))), "4 levels deep"),
    ],
)
def test_finding_nothing_names_the_cause(data, cause):
    with pytest.raises(SchemaError, match=f"no schema was found in thing: .*{cause}"):
        extract_from_bytes(data(), "thing")


@pytest.mark.parametrize(
    "pack",
    [
        lambda data: zipped({"a": data}),
        gzip.compress,
        lambda data: b"\x7fELF\0" + gzip.compress(b"\n\x07a.proto" + data),
    ],
)
def test_unpacking_is_bounded(monkeypatch, pack):
    monkeypatch.setattr(search, "MAX_UNPACKED", 1 << 20)
    with pytest.raises(LimitError, match="more than the limit of 1 MiB"):
        extract_from_bytes(pack(bytes(2 << 20)), "x")


@pytest.mark.parametrize("edge", [search.MAX_DESCRIPTOR_SIZE, 2 * search.MAX_DESCRIPTOR_SIZE])
@pytest.mark.parametrize("before", [5, 40])
def test_a_descriptor_across_the_edge_of_a_window(edge, before):
    file = expected("order.proto")
    for embedded in (file.SerializeToString(), gzip.compress(file.SerializeToString())):
        extracted = extract_from_bytes(bytes(edge - before) + embedded + bytes(search.MAX_DESCRIPTOR_SIZE + 99), "x")
        assert (extracted.files, extracted.warnings) == ([file], [])


def test_in_a_folder_whole_descriptors_beat_headers(tmp_path):
    (tmp_path / "deep").mkdir()
    for name in ("order.pb.h", "parts.pb.h", "deep/order.pb.cc"):
        (tmp_path / name).write_bytes(samples()[f"protoc-35/{Path(name).name}"])
    extracted = extract_schema(tmp_path)
    assert [file.name for file in extracted.files] == ["order.proto", "parts.proto"]
    assert comparable(extracted.files[0]) == comparable(expected("order.proto"))
    assert [warning.partition(":")[0] for warning in extracted.warnings] == ["parts.pb.h"]


def test_files_that_share_a_name():
    parts, longer, unrelated = expected("parts.proto"), expected("parts.proto"), expected("modern.proto")
    unrelated.name = "parts.proto"
    assert {file.package for file in extract_from_bytes(program(parts, unrelated), "x").files} == {
        "shop.parts",
        "shop.modern",
    }
    parts.message_type.add(name="Dropped")
    longer.message_type.add(name="Added").field.add(name="a", number=1)
    extracted = extract_from_bytes(program(parts, longer), "x")
    assert extracted.files == [longer]
    assert "another version of parts.proto" in extracted.warnings[0]


def test_unreadable_paths(tmp_path):
    with pytest.raises(SchemaError, match="absent cannot be read"):
        extract_schema(tmp_path / "absent")
    if hasattr(os, "mkfifo"):
        os.mkfifo(tmp_path / "pipe")
        with pytest.raises(SchemaError, match="not a regular file"):
            extract_schema(tmp_path / "pipe")
    with pytest.raises(SchemaError, match="no schema was found"):
        extract_schema(tmp_path)


def test_a_search_can_be_cancelled_inside_an_archive():
    def cancel(activity, done, total):
        if "Order.class" in activity:
            raise progress.Interrupted

    with progress.watching(cancel), pytest.raises(progress.Interrupted):
        extract_from_bytes(jar(), "x")


@settings(max_examples=2 * settings.default.max_examples)
@given(st.data())
def test_damaged_sources_give_a_schema_or_a_message(data):
    sources = {name: source for name, source in samples().items() if "wide" not in name.lower()}
    sources |= {"jar": jar(), "netron": NETRON.encode(), "dart": as_dart(expected("order.proto"), is_old=False)}
    source = bytearray(sources[data.draw(st.sampled_from(sorted(sources)))])
    random = data.draw(st.randoms(use_true_random=True))
    for _ in range(random.choice([1, 5, 50])):
        at, origin = random.randrange(len(source)), random.randrange(len(source))
        source[at : at + random.randrange(9)] = random.choice([random.randbytes(1), source[origin : origin + 20]])
    with contextlib.suppress(SchemaError, LimitError):
        assert all(file.name for file in extract_from_bytes(bytes(source[: random.choice([None, at])]), "x").files)
