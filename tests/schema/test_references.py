from protoloupe.schema.references import UsageIndex
from protoloupe.schema.registry import Registry
from tests.schema.trees import write
from tests.support import SHARED, needs_shared


def names(entries):
    return [entry.name for entry in entries]


def test_relations_pass_through_maps_extensions_and_methods(tmp_path):
    text = """syntax = "proto2"; package p; import "google/protobuf/empty.proto";
        message A { map<string, B> bs = 1; optional A again = 2; extensions 9; }
        message B { enum E { X = 0; } optional E e = 1; }
        message C {}
        extend A { optional C c = 9; }
        service S { rpc Get(google.protobuf.Empty) returns (B); }"""
    index = UsageIndex(Registry.load([write(tmp_path, {"p.proto": text})]).schemas[0])
    assert index.packages() == ["p"]
    assert [(each.kind, each.name) for each in index.entries("p")] == [
        *(("message", "A"), ("message", "B"), ("enum", "B.E"), ("message", "C"), ("service", "S"))
    ]
    assert names(index.uses("p.A")) == ["A", "B", "C"]
    assert names(index.uses("p.S")) == ["Empty", "B"]
    assert names(index.used_in("p.B")) == ["A", "S"]
    assert names(index.search(" b.e P")) == ["B.E"]
    assert index.entry("google.protobuf.Empty").file_name == "google/protobuf/empty.proto"


@needs_shared
def test_mir_has_the_relations_of_its_published_page():
    page = (SHARED / "generated-code" / "mir-schema-page.txt").read_text("utf-8").splitlines()
    index = UsageIndex(next(schema for schema in Registry().schemas if schema.name == "mir"))
    ours = [", ".join(names(index.used_in(entry.full_name))) for entry in index.entries("mir")]
    assert list(filter(None, ours)) == [line.removeprefix("Used in: ") for line in page if line.startswith("Used in")]
