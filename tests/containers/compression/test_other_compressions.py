"""Snappy, LZ4, Brotli, deflate, xz and bzip2: around a file, around each record and inside a field."""

import base64
import bz2
import lzma
import random
import shutil
import subprocess
import zlib

import cramjam
import lz4.block
import lz4.frame
import pytest

import protoloupe
from protoloupe.containers.protocols import Context
from protoloupe.containers.stack import open_stack
from protoloupe.errors import EditError, FormatError, LimitError
from protoloupe.schema.registry import Registry
from protoloupe.storage.rope import Rope
from protoloupe.wire import codec

# By form: the layer, and how a library packs and unpacks it.
FORMS = {
    "raw snappy": ("snappy", cramjam.snappy.compress_raw, cramjam.snappy.decompress_raw),
    "framed snappy": ("snappy", cramjam.snappy.compress, cramjam.snappy.decompress),
    "lz4": ("lz4", cramjam.lz4.compress, cramjam.lz4.decompress),
    "brotli": ("brotli", lambda data: cramjam.brotli.compress(data, level=2), cramjam.brotli.decompress),
    "deflate": ("deflate", lambda data: zlib.compress(data, wbits=-15), lambda data: zlib.decompress(data, -15)),
    "xz": ("xz", lambda data: lzma.compress(data, preset=0), lambda data: lzma.decompress(data, lzma.FORMAT_XZ)),
    "lzma": (
        "xz",
        lambda data: lzma.compress(data, lzma.FORMAT_ALONE, preset=0),
        lambda data: lzma.decompress(data, lzma.FORMAT_ALONE),
    ),
    "bzip2": ("bzip2", bz2.compress, bz2.decompress),
}
every_form = pytest.mark.parametrize("form", FORMS)


def field(number, payload):
    return codec.encode_field(number, codec.LENGTH_DELIMITED, payload)


def person(name=b"Ada Lovelace", more=b""):
    return field(1, name) + b"\x10\x96\x01" + more


def packed(form, data):
    return bytes(FORMS[form][1](data))


def unpacked(form, data):
    return bytes(FORMS[form][2](data))


def edited(data, path, value="Grace"):
    document = protoloupe.from_bytes(data, raw=True)
    document.set(path, value)
    return tuple(document.layers), document.to_bytes()


@every_form
@pytest.mark.parametrize("size", [0, 170_000])
def test_around_a_file(form, size):
    more = field(3, random.Random(1).randbytes(size // 2)) if size else b""
    layers, saved = edited(packed(form, person(more=more)), "1")
    assert (layers, unpacked(form, saved)) == ((FORMS[form][0],), person(b"Grace", more))


@every_form
@pytest.mark.parametrize("outer", ["delimited", "u16le", "lines,base64"])
def test_around_each_record(form, outer):
    def framed(record):
        if outer == "lines,base64":
            return base64.b64encode(record) + b"\n"
        lengths = {"u32be": len(record).to_bytes(4, "big"), "u16le": len(record).to_bytes(2, "little")}
        return lengths.get(outer, codec.encode_varint(len(record))) + record

    first, second, third = (framed(packed(form, person(name))) for name in (b"Ada", b"Charles Babbage", b"Alan"))
    layers, saved = edited(first + second + third, "[1].1")
    assert layers == (*outer.split(","), FORMS[form][0])
    assert saved.startswith(first)
    assert saved.endswith(third)
    assert protoloupe.from_bytes(saved).get("[1].1") == "Grace"


@every_form
@pytest.mark.parametrize("size", [0, 170_000])
def test_inside_a_field(form, size):
    more = field(3, random.Random(1).randbytes(size)) if size else b""
    saved = edited(b"\x08\x01" + field(2, packed(form, person(more=more))), "2.1")[1]
    inner = list(codec.decode_fields(saved))[1]
    assert unpacked(form, saved[inner.payload_start : inner.payload_end]) == person(b"Grace", more)


@pytest.mark.parametrize("size", [16, 64])
def test_raw_snappy_that_also_parses_as_a_message(size):
    block = packed("raw snappy", field(1, bytes(range(48, 46 + size))))
    assert list(codec.decode_fields(block))
    assert edited(block, "1") == (("snappy",), packed("raw snappy", field(1, b"Grace")))
    assert edited(field(2, block), "2.1")[1] == field(2, packed("raw snappy", field(1, b"Grace")))


@every_form
def test_inside_base64(form):
    assert edited(base64.b64encode(packed(form, person())), "1")[0] == ("base64", FORMS[form][0])


@every_form
def test_the_limit_holds_to_the_byte(form):
    data, layers = Rope(packed(form, bytes(200_000))), [FORMS[form][0]]
    assert open_stack(data, layers, Context(Registry(), max_unpacked=200_000)).data.size == 200_000
    with pytest.raises(LimitError, match="--max-unpacked"):
        open_stack(data, layers, Context(Registry(), max_unpacked=199_999))


@every_form
def test_a_stream_that_is_cut_off_is_never_taken_for_whole(form):
    content = person(more=field(3, random.Random(1).randbytes(150_000)))
    try:
        stack = open_stack(Rope(packed(form, content)[:-30]), [FORMS[form][0]], Context(Registry()))
    except FormatError as error:
        assert "cut off" in str(error)
    else:
        assert "cut off" in stack.problems[0].message
        assert content.startswith(stack.data.read())


@pytest.mark.parametrize("form", ["brotli", "deflate", "xz", "lz4", "bzip2"])
def test_bytes_after_the_stream_are_kept(form):
    stack = open_stack(Rope(packed(form, person()) + b"tail"), [FORMS[form][0]], Context(Registry()))
    saved = stack.pack(Rope(person(b"Grace"))).read()
    assert (unpacked(form, saved[:-4]), saved[-4:]) == (person(b"Grace"), b"tail")


@pytest.mark.parametrize(
    ("command", "header_size"),
    [("lz4 -B5 -BD -BX --no-frame-crc", 6), ("lz4", 6), ("xz -0 --check=sha256", 8), ("bzip2 -3", 4)],
)
def test_a_save_keeps_the_header_and_suits_the_program_that_wrote_it(command, header_size):
    program = command.split()[0]
    if not shutil.which(program):
        pytest.skip(f"needs {program}")
    more = field(3, bytes(300_000))
    data = subprocess.check_output([*command.split(), "-c"], input=person(more=more))
    saved = edited(data, "1")[1]
    assert saved[:header_size] == data[:header_size]
    assert subprocess.check_output([program, "-dc"], input=saved) == person(b"Grace", more)


@pytest.mark.parametrize(
    ("number", "pack", "unpack"),
    [
        (4, *FORMS["lzma"][1:]),
        (4, *FORMS["xz"][1:]),
        (6, lambda data: lz4.block.compress(data, store_size=False), lambda data: lz4.block.decompress(data, 99)),
    ],
)
def test_osm_blocks(number, pack, unpack):
    blob = b"\x10%c" % len(person()) + field(number, pack(person()))
    header = field(1, b"OSMData") + b"\x18%c" % len(blob)
    saved = edited(len(header).to_bytes(4, "big") + header + blob, "[0].1")[1][4 + len(header) :]
    size, block = codec.decode_fields(saved)
    assert (saved[size.payload_start], block.number) == (len(person(b"Grace")), number)
    assert unpack(saved[block.payload_start :]) == person(b"Grace")


@pytest.mark.parametrize(
    ("layer", "frame"),
    [
        ("u16be", lambda record: len(record).to_bytes(2, "big") + record),
        ("u16le", lambda record: len(record).to_bytes(2, "little") + record),
        ("u64le", lambda record: len(record).to_bytes(8, "little") + record),
        ("delimited-lf", lambda record: codec.encode_varint(len(record)) + record + b"\n"),
    ],
)
@pytest.mark.parametrize(
    ("count", "name"), [(1, b"Ada"), (2, b"Ada"), (2, b"Ada L"), (9, b"A" * 300), (9000, b"Ada L")]
)
def test_a_stream_keeps_its_framing(layer, frame, count, name):
    rest = frame(person(name)) * (count - 1)
    layers, saved = edited(rest + frame(person(name)), f"[{count - 1}].1", "x" * 200)
    assert (layers, saved) == ((layer,), rest + frame(person(b"x" * 200)))


@pytest.mark.parametrize(
    ("layers", "pack"),
    [
        (("u32be", "zstd"), lambda data: bytes(cramjam.zstd.compress(data))),
        (("u32be", "confluent"), lambda data: b"\0\0\0\0\x2a\0" + data),
        (("delimited", "zlib"), zlib.compress),
    ],
)
def test_usual_layers_around_each_record(layers, pack):
    record = pack(person())
    stream = (len(record).to_bytes(4 if layers[0] == "u32be" else 1, "big") + record) * 2
    found, saved = edited(stream, "[1].1")
    assert (found, protoloupe.from_bytes(saved).get("[1].1")) == (layers, "Grace")


def test_a_record_may_not_outgrow_its_length():
    with pytest.raises(EditError, match="2-byte length"):
        edited((b"\0\x11" + person()) * 2, "[0].1", "x" * 70_000)
