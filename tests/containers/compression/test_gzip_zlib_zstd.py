import gzip
import io
import random
import struct
import subprocess
import sys
import zlib

import pytest

from protoloupe.containers.protocols import Context
from protoloupe.containers.stack import open_stack
from protoloupe.document.document import Document, Options
from protoloupe.errors import EditError, FormatError, LimitError, UnsupportedError
from protoloupe.schema.registry import Registry
from protoloupe.storage.rope import Rope

zstd = pytest.importorskip("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")

CONTENT = random.Random(1).randbytes(200_000).hex().encode()
LIBRARIES = {
    "gzip": (gzip.compress, gzip.decompress),
    "zlib": (zlib.compress, zlib.decompress),
    "zstd": (lambda data: zstd.compress(data, options={zstd.CompressionParameter.checksum_flag: 1}), zstd.decompress),
}
each_method = pytest.mark.parametrize("name", LIBRARIES)


def opened(data, name, **options):
    return open_stack(Rope(data), [name], Context(Registry(), **options))


@each_method
def test_the_library_reads_what_is_saved(name):
    pack, unpack = LIBRARIES[name]
    stack = opened(pack(CONTENT), name)
    assert (stack.data.read(), stack.problems) == (CONTENT, [])
    assert unpack(stack.pack(stack.data + Rope(b"!")).read()) == CONTENT + b"!"


@each_method
def test_members_without_an_edit_keep_their_bytes(name):
    members = [LIBRARIES[name][0](part) for part in (b"one", b"two", b"three")]
    stack = opened(b"".join(members), name)
    assert stack.data.read() == b"onetwothree"
    saved = stack.pack(Rope(b"oneTWO!three")).read()
    assert saved.startswith(members[0]) and saved.endswith(members[2])
    for edited in (b"oneTWO!three", b"", b"one", b"three", b"onethree", b"onetwothreethree"):
        assert opened(stack.pack(Rope(edited)).read(), name).data.read() == edited


@each_method
def test_a_cut_off_stream_gives_its_start(name):
    packed = LIBRARIES[name][0](CONTENT)
    stack = opened(packed[: len(packed) * 3 // 4], name)
    assert stack.data.size > len(CONTENT) // 2 and CONTENT.startswith(stack.data.read())
    assert f"the {name} stream is cut off" in stack.problems[0].message


@each_method
def test_a_wrong_checksum_loses_nothing(name):
    packed = bytearray(LIBRARIES[name][0](CONTENT))
    packed[-6 if name == "gzip" else -1] ^= 1
    stack = opened(bytes(packed), name)
    assert stack.data.read() == CONTENT
    assert "wrong checksum" in stack.problems[0].message


@each_method
def test_nothing_readable_is_an_error(name):
    with pytest.raises(FormatError, match="does not start with"):
        opened(b"\x08\x01", name)
    with pytest.raises(FormatError, match="none of it can be read"):
        opened(LIBRARIES[name][0](CONTENT)[:5], name)


@each_method
def test_the_limit_is_named(name):
    packed = LIBRARIES[name][0](bytes(3 << 20))
    with pytest.raises(LimitError, match="limit of 2 MiB; --max-unpacked"):
        opened(packed, name, max_unpacked=2 << 20)
    assert opened(packed, name, max_unpacked=3 << 20).data.size == 3 << 20


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
def test_a_bomb_is_refused_under_caps_on_memory_and_disk(tmp_path):
    bomb = tmp_path / "bomb"
    bomb.write_bytes(gzip.compress(bytes(4 << 20)) * 2048)
    script = """
import pathlib, resource, sys
from protoloupe.containers.protocols import Context
from protoloupe.detection.identify import identify
from protoloupe.schema.registry import Registry
from protoloupe.storage.rope import Rope
resource.setrlimit(resource.RLIMIT_DATA, (96 << 20, 96 << 20))
resource.setrlimit(resource.RLIMIT_FSIZE, (200 << 20, 200 << 20))
identify(Rope(pathlib.Path(sys.argv[1]).read_bytes()), Context(Registry()))
"""
    result = subprocess.run([sys.executable, "-c", script, bomb], capture_output=True, text=True, check=False)
    assert "LimitError: the gzip layer unpacks to more than the limit of 4 GiB" in result.stderr


def test_real_data_after_a_long_run_of_zeros_is_no_bomb():
    packed = gzip.compress(bytes(1 << 20)) * 70 + gzip.compress(CONTENT)
    assert opened(packed, "gzip", max_unpacked=80 << 20).data.size == (70 << 20) + len(CONTENT)


@pytest.mark.parametrize("level", [1, 6, 9])
def test_gzip_keeps_its_name_time_and_level(level):
    def written(content):
        with gzip.GzipFile("model.pb", "wb", level, out := io.BytesIO(), mtime=1234567) as file:
            file.write(content)
        return out.getvalue()

    assert opened(written(b"old"), "gzip").pack(Rope(CONTENT[:9000])).read() == written(CONTENT[:9000])


def test_zlib_keeps_its_level_and_window():
    deflater = zlib.compressobj(9, zlib.DEFLATED, 10)
    packed = deflater.compress(b"old") + deflater.flush()
    assert opened(packed, "zlib").pack(Rope(b"new")).read(0, 2) == packed[:2]


def test_bytes_after_the_stream_are_noted_and_kept():
    stack = opened(gzip.compress(b"old") + b"signature", "gzip")
    assert [problem.is_damage for problem in stack.problems] == [False]
    assert stack.pack(Rope(b"new")).read().endswith(b"signature")


def members_with_damage(name, at):
    parts = [f"part {number:02} ".encode() * 20 + CONTENT[number * 99 :][:99] for number in range(50)]
    members = [LIBRARIES[name][0](part) for part in parts]
    damaged = bytearray(members[1])
    damaged[at] ^= 0x06
    return parts, [members[0], bytes(damaged), *members[2:]]


@each_method
def test_members_after_a_wrong_checksum_are_read_and_kept(name):
    parts, members = members_with_damage(name, -6 if name == "gzip" else -1)
    stack = opened(b"".join(members), name)
    assert stack.data.read() == b"".join(parts)
    assert ["wrong checksum" in problem.message for problem in stack.problems] == [True]
    assert stack.pack(Rope(b"!") + stack.data).read().endswith(b"".join(members[1:]))
    mended = opened(stack.pack(stack.data, mending=True).read(), name)
    assert (mended.data.read(), mended.problems) == (b"".join(parts), [])


@each_method
@pytest.mark.parametrize("at", range(4, 92, 3))
def test_no_edit_or_repair_drops_the_members_after_damage(name, at):
    _, members = members_with_damage(name, at)
    stack = opened(b"".join(members), name)
    rest = b"".join(members[2:-1])
    assert rest in stack.pack(Rope(b"!") + stack.data).read()
    assert rest in stack.pack(stack.data, mending=True).read()
    try:
        saved = stack.pack(stack.data + Rope(b"!")).read()
    except EditError as error:
        assert "would drop the bytes after the damage" in str(error)
    else:
        assert rest in saved


def test_a_damaged_record_is_not_cut_down_by_an_edit_but_by_a_repair():
    record = gzip.compress(b"\x08\x01")[:-8] + b"\0" * 8
    deflater = zlib.compressobj(wbits=31)
    corrupt = deflater.compress(b"\x08\x01") + deflater.flush(zlib.Z_FULL_FLUSH) + b"\xff" * 20
    data = b"".join(bytes([len(each)]) + each for each in (record, corrupt))
    document = Document(Rope(data), Options(raw=True, layers=["delimited", "gzip"]))
    with pytest.raises(EditError, match="would drop the bytes after the damage"):
        document.set("[1].1", "2")
    assert len(document.repair()) == 2
    assert document.repair() == []


def test_pzstd_size_frames_are_renewed():
    def written(*parts):
        return b"".join(struct.pack("<III", 0x184D2A50, 4, len(frame)) + frame for frame in map(zstd.compress, parts))

    stack = opened(written(b"one", b"two", b"three"), "zstd")
    assert stack.pack(Rope(b"oneTWO!three")).read() == written(b"one", b"TWO!", b"three")
    assert stack.pack(Rope(b"ONEtwothree!")).read() == written(b"ONEtwothree!")


def test_a_seek_table_is_renewed():
    def written(*parts):
        table = b"".join(struct.pack("<II", len(zstd.compress(part)), len(part)) for part in parts)
        table += struct.pack("<IBI", len(parts), 0, 0x8F92EAB1)
        return b"".join(map(zstd.compress, parts)) + struct.pack("<II", 0x184D2A5E, len(table)) + table

    stack = opened(written(b"one", b"two"), "zstd")
    assert stack.pack(Rope(b"ONE!two")).read() == written(b"ONE!", b"two")
    assert stack.pack(Rope(b"onetwo!")).read() == written(b"one", b"two!")


def test_other_skippable_frames_are_kept():
    comment = struct.pack("<II", 0x184D2A51, 2) + b"hi"
    assert comment in opened(zstd.compress(b"one") + comment + zstd.compress(b"two"), "zstd").pack(Rope(b"new")).read()


def test_a_long_window_is_read():
    compressor = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 30})
    stack = opened(compressor.compress(b"content") + compressor.flush(), "zstd")
    assert (stack.data.read(), stack.problems) == (b"content", [])


def test_a_frame_that_needs_a_dictionary_is_not_damaged():
    dictionary = zstd.train_dict([CONTENT[at : at + 200] for at in range(0, 20_000, 50)], 1000)
    packed = zstd.compress(CONTENT[:300], zstd_dict=dictionary)
    with pytest.raises(UnsupportedError, match="needs the dictionary"):
        Document(Rope(packed), Options())
    stack = opened(zstd.compress(b"old") + packed, "zstd")
    assert [problem.is_damage for problem in stack.problems] == [False]
    assert stack.pack(Rope(b"new"), mending=True).read().endswith(packed)
