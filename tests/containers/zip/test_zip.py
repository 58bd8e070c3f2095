import gzip
import io
import random
import struct
import zipfile

import pytest

from protoloupe.containers.protocols import Context
from protoloupe.containers.stack import open_stack
from protoloupe.containers.zip.archive import Archive
from protoloupe.document.document import Document, Options
from protoloupe.errors import FormatError, LimitError
from protoloupe.schema.registry import Registry
from protoloupe.storage.rope import Rope
from protoloupe.storage.sources import MemorySource

MEMBERS = {"m/version": b"1\n", "m/data.bin": b"\x08\x01\x12\x02hi", "m/weights": bytes(range(256)), "m/z": b"last"}


class Pipe(io.BytesIO):
    """Makes zipfile write data descriptors."""

    def seek(self, *arguments):
        raise OSError


def archive(members=MEMBERS, method=zipfile.ZIP_STORED, alignment=0, is_zip64=False, out_type=io.BytesIO):
    with zipfile.ZipFile(out := out_type(), "w") as writer:
        writer.comment = b"a comment"
        for name, content in members.items():
            info = zipfile.ZipInfo(name)
            info.compress_type = method
            if alignment:
                size = -(out.tell() + 34 + len(name) + 20 * is_zip64) % alignment
                info.extra = struct.pack("<2sH", b"FB", size) + b"Z" * size
            with writer.open(info, "w", force_zip64=is_zip64) as member:
                member.write(content)
    return out.getvalue()


def opened(data, layer="zip", **options):
    return open_stack(Rope(data), [layer], Context(Registry(), **options))


@pytest.mark.parametrize("out_type", [io.BytesIO, Pipe])
@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
@pytest.mark.parametrize("is_zip64", [False, True])
@pytest.mark.parametrize("name", ["m/version", "m/data.bin", "m/z"])
def test_a_save_is_what_zipfile_would_write(name, is_zip64, method, out_type, monkeypatch):
    if is_zip64:
        monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 0)
    style = {"method": method, "is_zip64": is_zip64, "out_type": out_type}
    stack = opened(archive(**style), f"zip:{name}")
    assert (stack.data.read(), stack.problems) == (MEMBERS[name], [])
    assert stack.pack(Rope(b"new" * 50)).read() == archive(MEMBERS | {name: b"new" * 50}, **style)


@pytest.mark.parametrize("size", [1, 6, 7, 68, 70, 500])
def test_members_stay_aligned(size):
    saved = opened(archive(alignment=64)).pack(Rope(b"x" * size)).read()
    with zipfile.ZipFile(io.BytesIO(saved)) as reader:
        assert {name: reader.read(name) for name in reader.namelist()} == MEMBERS | {"m/data.bin": b"x" * size}
        for info in reader.infolist():
            assert (info.header_offset + 30 + sum(struct.unpack_from("<HH", saved, info.header_offset + 26))) % 64 == 0


def test_an_archive_that_outgrows_4_gib_becomes_zip64():
    class Zeros(MemorySource):
        def read(self, start, end):
            return bytes(end - start)

    huge = Zeros(b"")
    huge.size = 5 << 30
    old = Archive(Rope(archive()))
    new = Archive(old.replaced(old.members[1], Rope(b"content"), Rope(huge)))
    assert new.packed(new.members[1]).size == 5 << 30
    assert new.packed(new.members[3]).read() == b"last"


def test_the_best_member_is_chosen_and_the_others_offered():
    stack = opened(archive(MEMBERS | {"m/config.json": b"{}", "m/model.json": b'{"a": 1}'}))
    assert (stack.layers, stack.opened[0].note) == (("zip",), "m/model.json")
    assert stack.opened[0].choices == ["zip:m/data.bin"]
    assert opened(archive(), "zip:Weights").data.read() == MEMBERS["m/weights"]


def test_a_wrong_checksum_is_a_problem():
    stack = opened(archive().replace(b"\x02hi", b"\x02ho"))
    assert "checksum" in stack.problems[0].message


@pytest.mark.parametrize(
    ("data", "layer", "error"),
    [
        (archive(), "zip:other", "no member named 'other'"),
        (archive({"a.txt": b"text", "b.txt": b"more"}), "zip", "choose one with zip:MEMBER"),
        (archive()[:-40], "zip", "cut off"),
        (archive(method=zipfile.ZIP_BZIP2), "zip:m/z", "other than deflate"),
    ],
    ids=["missing", "none fits", "cut off", "bzip2"],
)
def test_refusals(data, layer, error):
    with pytest.raises(FormatError, match=error):
        opened(data, layer)


def test_a_declared_size_past_the_limit_is_refused():
    with pytest.raises(LimitError, match="max-unpacked"):
        opened(archive({"a.pb": bytes(5000)}, zipfile.ZIP_DEFLATED), max_unpacked=1000)


@pytest.mark.parametrize("growth", [1, 2, 50, 5000])
@pytest.mark.parametrize(
    "alignments", [{"a": 4, "lib/x.so": 4096, "b": 4, "lib/y.so": 16384}, {"resources.arsc": 4}, {"a": 4, "b": 256}]
)
def test_each_member_keeps_its_own_alignment(alignments, growth):
    with zipfile.ZipFile(out := io.BytesIO(), "w") as writer:
        writer.writestr("AndroidManifest.xml", b"<xml/>", zipfile.ZIP_DEFLATED)
        writer.writestr("m.pb", b"\x08\x01", zipfile.ZIP_DEFLATED)
        for name, alignment in alignments.items():
            info = zipfile.ZipInfo(name)
            info.extra = bytes(-(out.tell() + 30 + len(name)) % alignment)
            writer.writestr(info, f"content of {name}")
    saved = opened(out.getvalue(), "zip:m.pb").pack(Rope(random.Random(1).randbytes(growth))).read()
    assert zipfile.ZipFile(io.BytesIO(saved)).testzip() is None
    assert not any(saved.index(f"content of {name}".encode()) % each for name, each in alignments.items())


def test_utf8_names_without_the_flag():
    data = archive({"caf__.pb": b"\x08\x01", "b.pb": b"\x08\x02"}).replace(b"caf__", "café".encode())
    assert opened(data).opened[0].note == "café.pb"
    assert opened(data, "zip:" + "café.pb".encode().decode("cp437")).data.read() == b"\x08\x01"
    assert opened(data.replace("é".encode(), b"\x82e")).opened[0].note == "cafée.pb"


def test_a_compressed_member_is_judged_by_its_content():
    members = {"meta": b"\x08\x03", "0": gzip.compress(b"\x89PNG"), "media": gzip.compress(b"\x0a\x02\x08\x01")}
    assert Document(Rope(archive(members)), Options()).snapshot.stack.lasting_layers == ("zip:media", "gzip")


def test_the_choice_of_member_does_not_follow_sizes():
    stack = opened(archive({"a.pb": b"\x0a\x05\x08\x01\x10\x96\x01", "b.pb": b"\x0a\x02\x08\x01"}))
    for edited in (b"\x0a\x00", b"\x0a\x00" * 50):
        assert opened(stack.pack(Rope(edited)).read()).data.read() == edited


@pytest.mark.parametrize("layers", [None, ["zip"]])
@pytest.mark.parametrize(("type_name", "member"), [("Duration", "a"), ("Any", "b"), ("DoubleValue", "c")])
def test_the_choice_of_member_follows_the_type(type_name, member, layers):
    data = archive(
        {"a": b"\x08\x01\x10\x02", "b": b"\x0a\x03x/y\x12\x02\x08\x01", "c": b"\x09" + struct.pack("<d", 1.5)}
    )
    document = Document(Rope(data), Options(type_name=f"google.protobuf.{type_name}", layers=layers))
    assert document.snapshot.stack.lasting_layers == (f"zip:{member}",)
