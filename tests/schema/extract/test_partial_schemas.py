"""Code with no descriptor in it: C++ headers, Java's comments, and JavaScript decoders."""

import re

import pytest
from google.protobuf.descriptor import FieldDescriptor

from protoloupe.schema.extract import extract_from_bytes
from protoloupe.schema.registry import Registry
from tests.schema.extract.samples import facts, load, load_samples, oracle_messages, samples
from tests.support import SHARED, needs_shared

BOTH = ("order.proto", "parts.proto")
NETRON = """
export const zoo = {};
zoo.v1 = {};
zoo.v1.Pen = class Pen {
    get door() {
        zoo.v1.Pen.doorSet = zoo.v1.Pen.doorSet || new Set(["gate", "inner"]);
    }
    static decode(reader, length) {
        const message = new zoo.v1.Pen();
        while (reader.position < end) {
            const tag = reader.uint32();
            switch (tag >>> 3) {
                case 1: message.label = reader.string(); break;
                case 2: message.kind = reader.int32(); break;
                case 3: message.sides = reader.array(message.sides, () => reader.sint64(), tag); break;
                case 4: message.areas = reader.doubles(message.areas, tag); break;
                case 5: reader.entry(message.near, () => reader.uint32(),
                    () => zoo.v1.Pen.decode(reader, reader.uint32())); break;
                case 6: message.gate = reader.bytes(); break;
                case 7: message.inner = zoo.v1.Pen.decode(reader, reader.uint32()); break;
                case 8: message.notes.push(reader.bytes()); break;
                case 9: message.limit = reader.int64(); break;
                case 10: message.ratio = reader.float(); break;
                default: reader.skipType(tag & 7); break;
            }
        }
        if (!Object.prototype.hasOwnProperty.call(message, 'label')) { throw new Error("Expected 'label'."); }
    }
    static decodeText(reader) {
        const message = new zoo.v1.Pen();
        switch (tag) {
            case "kind": message.kind = reader.enum(zoo.v1.Pen.Kind); break;
        }
    }
};
zoo.v1.Pen.prototype.label = "a {pen}; // open";
zoo.v1.Pen.prototype.kind = 2;
zoo.v1.Pen.prototype.limit = 9223372036854776000n;
zoo.v1.Pen.prototype.ratio = 1e-8;
zoo.v1.Pen.Kind = {
    "DRY": 0,
    "WET": 2,
    "DAMP": 2
};
"""


def without_spelling(name):
    return name.replace("_", "").lower()


def assert_only_a_caveat(registry, about):
    [problem] = registry.problems
    assert about in problem.message


@pytest.mark.parametrize("version", ["3.10", "3.21", "35"])
def test_cpp_headers(tmp_path, version):
    registry = load_samples(tmp_path, f"protoc-{version}/order.pb.h", f"protoc-{version}/parts.pb.h")
    traits = str, "has_presence", "is_packed"
    assert facts(registry.user_types(), *traits) == facts(oracle_messages(*BOTH), *traits)
    serial = registry.find_message("Part").file.pool.FindExtensionByName("shop.parts.serial")
    assert (serial.containing_type.name, serial.number, serial.type) == ("Part", 100, serial.TYPE_INT64)
    assert_only_a_caveat(registry, "C++ header does not tell")


def test_cpp_header_of_an_edition_with_underscores_in_names(tmp_path):
    registry = load_samples(tmp_path, "protoc-35/modern.pb.h")
    traits = str, "has_presence", "is_packed"
    assert facts(registry.user_types(), *traits) == facts(oracle_messages("modern.proto"), *traits)
    assert registry.find_message("Gauge_Reading").enum_types[0].full_name == "shop.modern.Gauge_Reading.Unit_Kind"


def test_a_header_without_the_markers_that_protoc_2_lacks():
    header = samples()["protoc-3.10/parts.pb.h"]
    old = re.sub(rb"/\* @@protoc_insertion_point\(class_definition.*?\*/", b"", header)
    assert old != header
    assert extract_from_bytes(old, "x") == extract_from_bytes(header, "x")


@pytest.mark.parametrize("gap", [" ", ""])  # protoc 3.10 leaves none before a lone json_name
def test_a_json_name_in_a_header(gap):
    header = samples()["protoc-3.10/parts.pb.h"].replace(b"text = 5;", f'text = 5{gap}[json_name = "@t"];'.encode())
    [text] = extract_from_bytes(header, "x").files[0].message_type[0].nested_type[0].field
    assert (text.name, text.json_name) == ("text", "@t")


def test_a_proto2_oneof_in_java():
    java = samples()["protoc-35-lite/OrderOuterClass.java"]
    labelled = re.sub(rb"<code>(?=bytes token|double cash)", b"<code>optional ", java)
    assert labelled != java
    assert extract_from_bytes(labelled, "x") == extract_from_bytes(java, "x")


def test_java_without_its_descriptor(tmp_path):
    parts = samples()["protoc-35/Parts.java"]
    lite = samples()["protoc-35-lite/OrderOuterClass.java"]
    registry = load(tmp_path, {"Order.java": lite, "Parts.java": parts[: parts.index(b"descriptorData")]})
    traits = str, "has_presence", "is_packed"
    assert facts(registry.user_types(), *traits) == facts(oracle_messages(*BOTH), *traits)
    assert [problem.message for problem in registry.problems if "cut short" in problem.message] == [
        "Parts.java is cut short, so definitions may be missing"
    ]


@pytest.mark.parametrize("version", ["v6", "v7", "v8"])
def test_protobufjs(tmp_path, version):
    registry = load_samples(tmp_path, f"protobufjs/{version}.js")
    traits = without_spelling, "is_packed"
    assert facts(registry.user_types(), *traits) == facts(oracle_messages(*BOTH), *traits)
    assert registry.find_message("Part").file.pool.FindExtensionByName("shop.parts.serial").number == 100
    placed = registry.find_message("Order").fields_by_name["placed"]
    assert placed.message_type.file.name == "google/protobuf/timestamp.proto"
    assert_only_a_caveat(registry, "JavaScript decoder does not tell")


@pytest.mark.parametrize("sample", ["v8-lean.js", "v7.min.js"])
def test_bare_and_minified_decoders_give_enums_as_numbers(tmp_path, sample):
    def on_the_wire(messages):
        as_number = {FieldDescriptor.TYPE_ENUM: FieldDescriptor.TYPE_INT32}
        return {
            name: (f[0], as_number.get(f[1], f[1]), f[2], f[-1])
            for name, f in facts(messages, without_spelling).items()
        }

    found, wanted = (
        on_the_wire(each)
        for each in (load_samples(tmp_path, f"protobufjs/{sample}").user_types(), oracle_messages(*BOTH))
    )
    assert found == wanted


@pytest.mark.parametrize("root", ["", "$root."])
def test_netron(tmp_path, root):
    (tmp_path / "zoo.proto").write_text("""syntax = "proto2"; package zoo.v1;
        message Pen {
          enum Kind { option allow_alias = true; DRY = 0; WET = 2; DAMP = 2; }
          required string label = 1 [default = "a {pen}; // open"]; optional Kind kind = 2 [default = WET];
          repeated sint64 sides = 3; repeated double areas = 4; map<uint32, Pen> near = 5;
          oneof door { bytes gate = 6; Pen inner = 7; } repeated bytes notes = 8;
          optional int64 limit = 9 [default = 9223372036854775807]; optional float ratio = 10 [default = 1e-8];
        }""")
    (tmp_path / "zoo.js").write_text(NETRON.replace("zoo.v1", f"{root}zoo.v1"))
    found, wanted = (facts(Registry.load([tmp_path / name]).user_types()) for name in ("zoo.js", "zoo.proto"))
    assert found == wanted


def test_packages_that_use_each_other(tmp_path):
    decoder = """{0} = class X {{ static decode(reader) {{ const message = new {0}(); switch (tag >>> 3) {{
        case 1: message.next = {1}; break; default: reader.skipType(tag & 7); }} }} }};"""
    chain = {"a.One": "b.Two.decode(reader, reader.uint32())", "b.Two": "a.Three.decode(reader, reader.uint32())"}
    source = "\n".join(decoder.format(*pair) for pair in (chain | {"a.Three": "reader.bool()"}).items())
    registry = load(tmp_path, {"x.js": source.encode()})
    three = registry.find_message("a.One").fields[0].message_type.fields[0].message_type
    assert (three.full_name, three.fields[0].type) == ("a.Three", FieldDescriptor.TYPE_BOOL)
    assert_only_a_caveat(registry, "JavaScript")


@pytest.mark.parametrize(
    "sample", ["protoc-3.10/order.pb.h", "protoc-35/order.pb.h", "protoc-35/OrderOuterClass.java", "protobufjs/v8.js"]
)
def test_a_cut_source_gives_what_it_has_and_nothing_else(tmp_path, sample):
    data = samples()[sample]
    numbers = {name: fact[0] for name, fact in facts(oracle_messages(*BOTH), without_spelling).items()}
    counts = []
    for end in range(len(data) // 4, len(data) - 100, len(data) // 12):
        (tmp_path / str(end)).write_bytes(data[:end])
        registry = Registry.load([tmp_path / str(end)])
        assert any("cut short" in problem.message for problem in registry.problems)
        found = facts((each for each in registry.user_types() if each.full_name.startswith("shop")), without_spelling)
        assert {name: fact[0] for name, fact in found.items()}.items() <= numbers.items()
        counts.append(len(found))
    assert counts == sorted(counts)
    assert counts[-1] >= len(facts(oracle_messages("order.proto")))


def table_fields(table):
    rows = [line.split("\t") for line in (SHARED / "formats" / f"{table}.tsv").read_text("utf-8").splitlines()]
    fields, enums, owner = {}, set(), None
    for row in rows:
        if row[0] in ("message", "enum"):
            owner = row[1]
            enums |= {owner} if row[0] == "enum" else set()
        elif row[0] == "field":
            fields[f"{owner}.{row[1]}"] = int(row[2]), row[3] == "repeated", row[4]
    return fields, enums


def table_type(field):
    if field.message_type and field.message_type.GetOptions().map_entry:
        return "map<{}, {}>".format(*map(table_type, field.message_type.fields))
    if named := field.message_type or field.enum_type:
        return named.full_name
    return next(
        name[5:].lower() for name in dir(field) if name.startswith("TYPE_") and getattr(field, name) == field.type
    )


@needs_shared
@pytest.mark.parametrize(
    ("name", "table", "count"),
    [
        ("MapperNamespace.java", "nd4j", 30),
        ("torch.pb.h", "torch", 34),
        ("cntk-proto.js", "cntk", 31),
        ("mindir-proto.js", "mindir", 113),
    ],
)
def test_other_projects_code_agrees_with_their_schemas(name, table, count):
    path = SHARED / "generated-code" / name
    wanted, enums = table_fields(table)
    if name == "cntk-proto.js":  # with no text decoder, nothing ties a field to its enum
        wanted = {key: (*row[:2], "int32" if row[2] in enums else row[2]) for key, row in wanted.items()}
    found = {
        field.full_name: (
            field.number,
            field.is_repeated and not table_type(field).startswith("map<"),
            table_type(field),
        )
        for message in Registry.load([path]).user_types()
        for field in message.fields
    }
    assert len(found) == count
    assert found.items() <= wanted.items()
    data = path.read_bytes()
    half = extract_from_bytes(data[: len(data) // 2], name)
    assert any(message.field for message in half.files[0].message_type)
    assert "cut short" in half.warnings[0]


def test_the_minified_sample_has_the_defaults_of_its_schema(tmp_path):
    def defaults(messages):
        found = facts(messages, without_spelling, "default_value").items()
        return {name: fact[-1] for name, fact in found}

    assert defaults(load_samples(tmp_path, "protobufjs/v7.min.js").user_types()) == defaults(oracle_messages(*BOTH))


@pytest.mark.parametrize("end", [",", ";"])
@pytest.mark.parametrize(
    ("kind", "spelt", "wanted"),
    [
        ("string", '""', ""),
        ("string", '"a,b;c"', "a,b;c"),
        ("string", "`a,b`", "a,b"),
        ("bool", "!0", True),
        ("bool", "!1", False),
        ("int32", "1e3", 1000),
        ("int32", "-7", -7),
        ("int64", "u.Long?u.Long.fromBits(5,0,!1):5", 5),
        ("uint64", "u.Long?u.Long.fromBits(0,256,!0):0x10000000000", 1 << 40),
        ("double", "-.5", -0.5),
        ("double", "-1/0", float("-inf")),
        ("bytes", "u.newBuffer([])", b""),
    ],
)
def test_defaults_as_minifiers_spell_them(tmp_path, kind, spelt, wanted, end):
    source = f"""var R=p.Reader,r=p.roots.default;r.A=function(){{function e(){{}}return e.prototype.x={spelt}{end}
        e.prototype.y="y",e.decode=function(e,t){{var o=new r.A;for(;e.pos<t;){{var n=e.uint32();switch(n>>>3){{
        case 1:o.x=e.{kind}();break;case 2:o.y=e.string();break;default:e.skipType(7&n)}}}}return o}},e}}();"""
    fields = load(tmp_path, {"a.js": source.replace("\n        ", "").encode()}).find_message("A").fields
    assert [each.default_value for each in fields] == [wanted, "y"]
