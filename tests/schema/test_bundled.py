import json
import re
import subprocess
import sys
import tomllib
from functools import partial
from random import Random

import pytest
from google.protobuf.descriptor_pb2 import FieldDescriptorProto

from protoloupe.containers.protocols import Context
from protoloupe.containers.stack import Stack
from protoloupe.detection.clues import meets_needs
from protoloupe.detection.identify import identify
from protoloupe.detection.ranking import rank_sample, root_filter
from protoloupe.detection.record_sample import Sample
from protoloupe.errors import SchemaError
from protoloupe.schema import build_bundled, bundled, catalogue
from protoloupe.schema.descriptors import definitions
from protoloupe.schema.format_file import read_format_file
from protoloupe.schema.registry import Registry
from protoloupe.storage.rope import Rope
from protoloupe.wire.codec import encode_field
from tests.schema.trees import write
from tests.support import PROJECT, SHARED, needs_shared

KEYS = 'version = 1\ntitle = "New"\nroots = ["A"]\n'


def test_the_descriptor_sets_and_the_index_are_current():
    stale = [path for path, data in build_bundled.build(catalogue.folder()).items() if path.read_bytes() != data]
    assert not stale, "run: python -m protoloupe.schema.build_bundled"


@pytest.mark.parametrize(
    ("source", "cause"),
    [('import "gone.proto"; message A {}', "an import is missing"), ("message B {}", "roots names A, which is not")],
)
def test_rebuilding_refuses_a_broken_format(tmp_path, source, cause):
    write(tmp_path, {"new/a.proto": source})
    (tmp_path / "new/format.toml").write_text(KEYS)
    with pytest.raises(SchemaError, match=cause):
        build_bundled.build(tmp_path)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ('[detect.B]\nneeds = "a"', "detect.B is not one of the roots"),
        ('[detect.A]\nneeds = "a.b"', "detect.A: there is no field 'b' on the path 'a.b'"),
        ('[detect.A]\nmarks = "a ~ ("', "detect.A: '(' is not a regular expression"),
    ],
)
def test_a_mistake_in_a_need_or_a_mark_is_named(tmp_path, table, cause):
    write(tmp_path, {"new/a.proto": "syntax = 'proto3'; message A { string a = 1; }"})
    (tmp_path / "new/format.toml").write_text(KEYS + table)
    with pytest.raises(SchemaError, match=re.escape(f"format.toml: {cause}")):
        build_bundled.build(tmp_path)


def test_the_index_describes_roots_in_tie_order(tmp_path):
    source = (
        "syntax = 'proto2'; message A { repeated int32 my_ids = 1; optional group Part = 2 {} extensions 10 to 19; }"
    )
    for name, order in (("a", 2), ("b", 1)):
        write(tmp_path, {f"{name}/a.proto": source})
        (tmp_path / name / "format.toml").write_text(f"{KEYS}tie_order = {order}")
    index = json.loads(build_bundled.build(tmp_path)[tmp_path / catalogue.INDEX_NAME])
    assert list(index) == ["b", "a"]
    assert index["a"]["scopes"] == ["A"]
    assert catalogue.RootType(**index["a"]["roots"][0])[:4] == (
        "A", [[1, 5, True, False], [2, 10, False, False]], ["Part", "myIds", "my_ids", "part"], [[10, 20]],
    )  # fmt: skip


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (KEYS.replace("1", "2"), "version must be 1"),
        ("version = 1\nroots = []", "title is missing"),
        (KEYS + "colour = 1", "colour is not a known key"),
        (KEYS + 'imports = "onnx"', "imports must be a list"),
        (KEYS + "embedded = { a = 1 }", "embedded.a must be a string"),
        (KEYS + '[[tensor]]\nmessage = "A"\nshape = [1]', "tensor[0].shape[0] must be a string"),
        (KEYS + "oops", "Expected '='"),
    ],
)
def test_a_mistake_in_a_format_file_is_named(tmp_path, text, cause):
    (tmp_path / "format.toml").write_text(text)
    with pytest.raises(SchemaError, match=re.escape(f"format.toml: {cause}")):
        read_format_file(tmp_path)


def test_every_bundled_type_is_found_through_the_index():
    registry = Registry()
    assert [each.full_name for each in registry.all_types() if registry.lookup(each.full_name) is not each] == []


@pytest.fixture
def loaded_formats(monkeypatch):
    """Starts with no bundled schema built, and tells which are by now."""
    fresh = bundled.schemas.__wrapped__()
    del fresh["protobuf"]
    monkeypatch.setattr(bundled, "schemas", lambda: fresh | {"protobuf": bundled.WELL_KNOWN})
    return lambda: [name for name, schema in fresh.items() if schema._built]


def test_a_lookup_loads_only_the_format_of_that_package(loaded_formats):
    assert Registry().lookup("nobody.Knows") is None
    assert Registry().lookup("io.prometheus.client.Metric")
    assert loaded_formats() == ["prometheus"]


@pytest.mark.parametrize(
    ("data", "expected"),
    [(b'nobody_knows: "x"', []), (b'{"resourceSpans": []}', ["otlp"]), (b"\xc0\x3e\x01\xc8\x3e\x01", [])],
)
def test_detection_loads_only_the_formats_that_may_fit(loaded_formats, data, expected):
    identify(Rope(data), Context(Registry()), name="model.onnx")
    assert loaded_formats() == expected


def test_the_index_rules_out_no_candidate():
    context, random = Context(Registry()), Random(0)
    every_root = [root.descriptor for root in context.registry.roots()]
    values = {0: [b"\x01"], 2: [b"", b"name", b"\x0a\x04name\x12\x02op", b"\x08\x01\x10\x02"], 5: [b"\0\0\x80\x3f"]}
    compared = ruled_out = 0
    for _ in range(300):
        numbers = sorted(random.sample(range(1, 12), random.randint(1, 5)))
        fields = [(number, random.choice([0, 2, 2, 2, 5])) for number in numbers]
        data = b"".join(encode_field(number, wire, random.choice(values[wire])) for number, wire in fields)
        sample = Sample(Stack(Rope(data)), context)
        kept = {root.descriptor for root in context.registry.roots(root_filter(sample, {}))}
        possible = [root.descriptor for root in context.registry.roots(partial(meets_needs, shape=sample.shape))]
        candidates = {each.descriptor for each in rank_sample(sample, context, possible) if each.score}
        assert candidates <= kept
        compared += len(candidates)
        ruled_out += len(every_root) - len(kept)
    assert compared > 40 and ruled_out > 100


def test_the_manual_lists_every_format_with_its_origin():
    rows = (PROJECT / "docs" / "formats.md").read_text("utf-8").splitlines()
    for keys in (format.keys for format in catalogue.formats()):
        start, end = f"| {keys.title} |", f"| {keys.origin}, {keys.licence} |"
        assert any(row.startswith(start) and row.endswith(end) for row in rows), keys.title


def test_every_data_file_is_package_data():
    patterns = tomllib.loads((PROJECT / "pyproject.toml").read_text())["tool"]["setuptools"]["package-data"]
    folder = PROJECT / "proto"
    shipped = {path for pattern in patterns["protoloupe.proto"] for path in folder.glob(pattern)}
    assert shipped == {path for path in folder.rglob("*") if path.is_file() and path.suffix not in (".py", ".pyc")}


def test_roots_come_in_catalogue_order_and_are_explained():
    registry = Registry()
    names = [root.descriptor.full_name for root in registry.roots()]
    assert names[:3] == ["onnx.ModelProto", "onnx.TensorProto", "tensorflow.GraphDef"]
    assert all(registry.comment(root.descriptor) for root in registry.roots() if root.format.name != "protobuf")
    assert all(registry.lookup(root.descriptor.full_name) is root.descriptor for root in registry.roots())


def test_bundled_schemas_need_no_compiler():
    script = (
        "import sys; from protoloupe.schema.registry import Registry; Registry().all_types();"
        "print([name for name in sys.modules if name.startswith('grpc') or name.endswith('.protoc')])"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.strip() == "[]"


def test_the_catalogue_names_real_bytes_fields():
    registry = Registry()
    keys = [format.keys for format in catalogue.formats()]
    for name in (name for each in keys for name in (*each.embedded, *each.hex_in_json, *each.weights)):
        message, _, field = name.rpartition(".")
        assert registry.lookup(message).fields_by_name[field].type == FieldDescriptorProto.TYPE_BYTES
        embedded = catalogue.embedded_type_name(name)
        is_untyped = catalogue.is_hex_in_json(name) or catalogue.holds_weights(name) or embedded == catalogue.BY_CALL
        assert is_untyped or registry.lookup(embedded)
    assert catalogue.embedded_type_name("tensorflow.Event.graph_def") == "tensorflow.GraphDef"
    assert catalogue.embedded_type_name("onnx.TensorProto.raw_data") is None
    assert not catalogue.is_hex_in_json("onnx.TensorProto.raw_data")


def table_rows(file):
    """The file's facts in the form of the tables, each with the name of what it belongs to."""
    types = {f".{each.full_name}": each.proto for each in definitions(file, ("message",))}

    def type_of(field):
        entry = types.get(field.type_name)
        if entry and entry.options.map_entry:
            return f"map<{type_of(entry.field[0])}, {type_of(entry.field[1])}>"
        return field.type_name[1:] or field.Type.Name(field.type)[5:].lower()

    yield ("", "file", file.name, "", "", file.syntax or "proto2", {"package": file.package} if file.package else {})
    for each in definitions(file, ("message", "enum")):
        if each.is_map_entry:
            continue
        ranges = [f"{span.start}-{span.end - 1}" for span in getattr(each.proto, "extension_range", ())]
        traits = {"extensions": " ".join(ranges)} if ranges else {}
        if each.kind == "enum" and each.proto.options.allow_alias:
            traits["allow_alias"] = "true"
        yield (file.name, each.kind, each.full_name, "", "", "", traits)
        for value in getattr(each.proto, "value", ()):
            yield (each.full_name, "value", value.name, str(value.number), "", "", {})
        for field in getattr(each.proto, "field", ()):
            options = {option.name: str(value).lower() for option, value in field.options.ListFields()}
            label = field.Label.Name(field.label)[6:].lower()
            if field.HasField("oneof_index") and not field.proto3_optional:
                options["oneof"] = each.proto.oneof_decl[field.oneof_index].name
            if field.HasField("default_value"):
                options["default"] = field.default_value
            is_bare = label == "optional" and file.syntax == "proto3" and not field.proto3_optional
            label = "" if is_bare or "oneof" in options or "<" in type_of(field) else label
            yield (each.full_name, "field", field.name, str(field.number), label, type_of(field), options)


@needs_shared
@pytest.mark.parametrize("name", [format.name for format in catalogue.formats() if format.name != "protobuf"])
def test_the_schema_holds_exactly_the_facts_of_its_table(name):
    schema = bundled.schemas()[name]
    borrowed = schema.all_files.keys() - {file.name for file in schema.files}
    expected, file, owner = [], "", ""
    for line in next((SHARED / "formats").rglob(f"{name}.tsv")).read_text().splitlines()[1:]:
        kind, name, number, label, type_name, option_text = [*line.split("\t"), *[""] * 5][:6]
        options = {}
        for key, value in re.findall(r'(\w+)=("[^"]*"|\S+)', option_text):
            options[key] = json.loads(value) if key == "default" else f"{options.get(key, '')} {value}".strip()
        file = name if kind == "file" else file
        owner = name if kind in ("message", "enum") else owner
        parent = {"file": "", "message": file, "enum": file}.get(kind, owner)
        if file in borrowed:
            continue  # another format's file, which this one imports
        expected.append((parent, kind, name, number, "" if "oneof" in options else label, type_name, options))
    actual = [row for file in schema.files for row in table_rows(file)]
    if schema.name in ("rpc_status", "substrait"):  # with the enum of codes, and with fields of older versions
        actual = [row for row in actual if row in expected]
    newer = {"FLOAT6E2M3", "FLOAT6E3M2"} - {row[2] for row in expected}
    actual = [row for row in actual if row[2] not in newer]
    assert sorted(actual, key=lambda row: row[:3]) == sorted(expected, key=lambda row: row[:3])
