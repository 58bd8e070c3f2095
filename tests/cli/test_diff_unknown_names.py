import pytest

from protoloupe.analysis.diff import compare
from protoloupe.document.document import Document, Options
from protoloupe.storage.rope import Rope


@pytest.fixture
def diff(cli, tmp_path, pytestconfig):
    def run(old, new):
        (tmp_path / "old").write_text(old)
        (tmp_path / "new").write_text(new)
        status, out, err = cli(
            "diff", "old", "new", "-s", pytestconfig.rootpath / "tests/protos", "-t", "kitchen.Three"
        )
        assert not err
        assert status == bool(out)
        return [line.removesuffix(" (not in the schema)") for line in out.splitlines()]

    return run


@pytest.mark.parametrize(
    ("old", "new", "lines"),
    [
        ("children { up { scale: 2 } }", "children { up { scale: 4 } }", ["~ children[0].up.scale\t2 -> 4"]),
        ("id: 1", "id: 1 up {}", ["+ up\t{}"]),
        ("id: 1 up: [1, 2]", "id: 1 up: 1", ["- up[1]\t2"]),
        ("up { a: 1 } up { b: 2 }", "up { a: 1 b: 2 }", ["- up[1].b\t2", "+ up.b\t2"]),
        ("mood: ODD", "mood: EVEN", ["~ mood\tODD -> EVEN"]),
        ("child { [a.ext]: 1 }", "child { [a.ext]: 2 }", ["~ child.[a.ext]\t1 -> 2"]),
        ("by_id { key: 7 value { up: 1 } }", "by_id { key: 7 value { up: 2 } }", ["~ by_id[7].up\t1 -> 2"]),
        ("counts { key: 'k' up: 1 }", "counts { key: 'k' up: 2 }", ['~ counts["k"].up\t1 -> 2']),
        ("payload { [x/y.Z] { a: 1 } }", "payload { [x/y.Z] { a: 2 } }", ["~ payload.value.a\t1 -> 2"]),
        ("payload { [x/kitchen.Two] { a: 1 } }", "payload { [x/kitchen.Two] { a: 2 } }", ["~ payload.value.a\t1 -> 2"]),
        (
            "children { up: 1 } children { up: 2 }",
            "children { up: 2 } children { up: 1 }",
            ["~ children[0].up\t1 -> 2", "~ children[1].up\t2 -> 1"],
        ),
        ('{"up": [[1], [2]]}', '{"up": [[1, 2]]}', ["- up[1][0]\t2", "+ up[0][1]\t2"]),
        ('{"child": {"mood": "ODD"}}', '{"child": {"mood": "X"}}', ['~ child.mood\t"ODD" -> "X"']),
        (
            '{"payload": {"@type": "x/y", "a": 1}}',
            '{"payload": {"a": 2, "@type": "x/y"}}',
            ["~ payload.value.a\t1 -> 2"],
        ),
        ('{"id": 1}\n{"up": 1}\n', '{"id": 1}\n{"up": 2}\n', ["~ [1].up\t1 -> 2"]),
        ("id: 1 up { a: 'x' b: [1] }", '# note\nup: < b: 1, a: "\\170" >\nid: 1', []),
        ("id: 1 up { a: 'x' }", '{"id": 1, "up": {"a": "x"}}', []),
    ],
)
def test_what_the_schema_lacks_is_compared(diff, old, new, lines):
    assert diff(old, new) == lines


def test_a_new_element_does_not_shift_the_others(diff):
    rest = "children { id: 1 up: 1 } children { id: 2 up: 2 }"
    assert [line.partition("\t")[0] for line in diff(rest, "children { id: 9 } " + rest)] == ["+ children[0]"]


def test_unsaved_edits_take_unknown_names_along():
    text = Rope(b'layer { name: "a" up: 1 }\nlayer { name: "b" up: 2 }\n')
    document = Document(text, Options(type_name="caffe.NetParameter"))
    document.delete("layer[0]")
    found = [(each.mark, each.path) for each in compare(document.baseline.snapshot.root, document.root)]
    assert found == [("-", "layer[0]"), ("-", "layer[0].up")]
