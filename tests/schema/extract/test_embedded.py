"""Descriptors that generators embed in source code and compilers carry into programs."""

import gzip
import marshal
import random

import pytest
from google.protobuf import descriptor_pb2

from protoloupe.errors import SchemaError
from protoloupe.schema.extract import extract_from_bytes
from tests.schema.extract.samples import comparable, expected, facts, load, load_samples, oracle_messages, samples

SOURCES = {
    "order.proto": [
        *(f"protoc-{version}/order_pb2.py" for version in ("3.3", "3.10", "3.21", "35")),
        *(f"protoc-{version}/Order.php" for version in ("3.10", "3.21", "35")),
        *(f"protoc-{v}/{name}" for v in ("3.10", "35") for name in ("order.pb.cc", "Order.cs", "OrderOuterClass.java")),
        "protoc-35/order_pb.rb",
        "go-1.3/order.pb.go",
        "go-1.28/order.pb.go",
        "es-2.13/order_pb.ts",
        "protoc-3.3/order_pb2.pyc",
        "protoc-3.21/OrderOuterClass.class",
        "protoc-35/Order.dll",
    ],
    "parts.proto": ["protoc-35/parts.pb.cc", "protoc-35/Parts.java", "es-2.13/parts_pb.ts"],
    "modern.proto": ["protoc-35/modern.pb.cc"],
    "wide.proto": [
        "protoc-3.10/wide.pb.cc",
        "protoc-35/wide.pb.cc",
        "protoc-3.10/WideOuterClass.java",
        "protoc-3.10/WideOuterClass.class",
    ],
}
BINARY = (".pyc", ".class", ".dll", "3.21/Order.php")
TEXTS = [name for name in samples() if not name.endswith((*BINARY, ".proto", "3.21/order_pb.rb", "wide.pb.cc"))]


def as_python(data):
    return f"DESCRIPTOR = pool.AddSerializedFile({data!r})\n".encode()


@pytest.mark.parametrize(("proto", "sample"), [(proto, each) for proto, names in SOURCES.items() for each in names])
def test_generated_code_gives_protocs_descriptor(proto, sample):
    extracted = extract_from_bytes(samples()[sample], "no-suffix")
    assert [comparable(file) for file in extracted.files] == [comparable(expected(proto))]
    assert extracted.warnings == []


@pytest.mark.parametrize("sample", TEXTS)
def test_the_way_a_source_is_saved_makes_no_difference(sample):
    text = samples()[sample].decode().replace("\n", "\r\n")
    clean = extract_from_bytes(samples()[sample], "source")
    for encoding in ("utf-8", "utf-16-le", "utf-16-be"):
        assert extract_from_bytes(f"\ufeff{text}".encode(encoding), "source") == clean


def test_raw_bytes_in_php_survive_a_bom_and_crlf():
    data = samples()["protoc-3.21/Order.php"]
    assert extract_from_bytes(b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"), "x") == extract_from_bytes(data, "x")


def test_go_string_constant_with_printable_and_unprintable_runes():
    file = expected("order.proto")
    file.options.java_package = "é\u200b\U0001f600\U000e0001 \\ \a"
    named = {"\n": '\\n" +\n\t"', "\a": "\\a", "\v": "\\v", '"': '\\"', "\\": "\\\\"}

    def quote(rune):
        code = ord(rune)
        if rune in named or rune.isprintable():
            return named.get(rune, rune)
        if code < 0x80 or 0xDC80 <= code <= 0xDCFF:
            return f"\\x{code & 0xFF:02x}"
        return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"

    body = "".join(map(quote, file.SerializeToString().decode("utf-8", "surrogateescape")))
    source = f'// it\'s generated\nconst file_order_proto_rawDesc = "" +\n\t"{body}"\n\nvar x = 1\n'
    assert extract_from_bytes(source.encode(), "order.pb.go").files == [file]


def test_a_constant_may_hold_a_file_of_any_name():
    file = expected("parts.proto")
    file.name = "parts.txt"
    assert extract_from_bytes(as_python(file.SerializeToString()), "x").files == [file]


def test_an_option_that_starts_like_a_descriptor_is_not_one():
    options = descriptor_pb2.FileOptions(java_package="a.proto", java_outer_classname="A", java_multiple_files=True)
    with pytest.raises(SchemaError, match="no schema was found"):
        extract_from_bytes(as_python(options.SerializeToString()), "x")


def test_a_public_import_that_was_stripped_does_not_hide_the_syntax():
    file = expected("order.proto")
    file.ClearField("dependency")
    file.public_dependency.append(1)
    [extracted] = extract_from_bytes(as_python(file.SerializeToString()), "x").files
    assert (extracted.syntax, extracted.public_dependency) == ("proto3", [])


def test_current_python_bytecode():
    code = compile(samples()["protoc-35/order_pb2.py"], "order_pb2.py", "exec")
    [file] = extract_from_bytes(b"\xa7\r\r\n" + bytes(12) + marshal.dumps(code), "x").files
    assert comparable(file) == comparable(expected("order.proto"))


@pytest.mark.parametrize("magic", [b"\x7fELF", b"MZ", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe\0\0\0\2"])
def test_descriptors_end_where_they_should_amid_noise(magic):
    noise = random.Random(5).randbytes
    order, parts, modern = (expected(f"{name}.proto") for name in ("order", "parts", "modern"))
    for follower in (b"\0", b'"\x03abc', b"Jx", b"b\x06python", b"p\x01", b"\n\x09x.proto", b""):
        program = magic + bytes(20) + noise(999) + parts.SerializeToString() + follower + order.SerializeToString()
        program += follower + noise(999) + gzip.compress(modern.SerializeToString()) + noise(999)
        extracted = extract_from_bytes(program, "program")
        assert (extracted.files, extracted.warnings) == ([parts, order, modern], [])


def test_every_cut_of_a_descriptor_keeps_its_whole_fields_and_loads(tmp_path):
    source = as_python(expected("order.proto").SerializeToString())
    numbers = {name: fact[0] for name, fact in facts(oracle_messages("order.proto")).items()}
    counts = []
    for end in range(source.index(b"displayName"), source.index(b"proto3"), 19):
        folder = tmp_path / str(end)
        folder.mkdir()
        registry = load(folder, {"order_pb2.py": source[:end]})
        assert any("cut short" in problem.message for problem in registry.problems)
        found = facts(message for message in registry.user_types() if not message.name.endswith("Entry"))
        assert {name: fact[0] for name, fact in found.items()}.items() <= numbers.items()
        counts.append(len(found))
    assert counts == sorted(counts)
    assert (counts[0], counts[-1]) == (1, len(numbers))


@pytest.mark.parametrize(
    ("sample", "start", "length"),
    [
        ("protoc-35/order.pb.cc", b"\\013order.proto", 900),
        ("protoc-35/Order.cs", b"CgtvcmRl", 701),
        ("protoc-3.10/Order.php", b"0abc05", 901),
        ("protoc-3.21/Order.php", b"order.proto\x12", 400),
        ("go-1.3/order.pb.go", b"0x1f, 0x8b", 2001),
        ("go-1.28/order.pb.go", b"0x0a, 0x0b", 2001),
        ("protoc-3.21/OrderOuterClass.class", b"order.proto\x12", 400),
    ],
)
def test_each_spelling_can_be_cut_short(sample, start, length):
    data = samples()[sample]
    extracted = extract_from_bytes(data[: data.index(start) + length], "x")
    assert [field.name for field in extracted.files[0].message_type[0].field][:3] == [
        "order_id",
        "displayName",
        "lines",
    ]
    assert "cut short" in extracted.warnings[0]


def test_stripped_imports_come_from_the_other_files_and_the_bundled_ones(tmp_path):
    registry = load_samples(tmp_path, "es-2.13/order_pb.ts", "es-2.13/parts_pb.ts")
    assert facts(registry.user_types()) == facts(oracle_messages("order.proto", "parts.proto"))
    assert registry.problems == ()


def test_an_import_that_nobody_has_is_named(tmp_path):
    [problem] = load_samples(tmp_path, "protoc-35/order_pb2.py").problems
    assert "parts.proto" in problem.message
