"""Paths parse once into typed steps, print as they were written, and expand to many nodes."""

import pytest

from protoloupe.errors import PathError
from protoloupe.tree import paths
from protoloupe.tree.field_path import (
    DAMAGE,
    WHOLE_LIST,
    WILDCARD,
    FieldPath,
    Index,
    Key,
    Name,
    Number,
    ReadAs,
    Selector,
    Slice,
)
from protoloupe.tree.traversal import flatten
from tests.kitchen import delimited, document, oracle_type

PEOPLE = [("a", 1, 0.1), ("b", 2, 0.5), ("a", 1, 0.5), ("c", 2, 0.1)]


def family():
    children = [{"name": name, "shade": shade, "ratio": ratio, "packed": [7, 8]} for name, shade, ratio in PEOPLE]
    return oracle_type("kitchen.Two")(children=children, shade_by_id={5: 1}).SerializeToString()


def expanded(root, path):
    return [node.path for node in paths.expand(root, path)]


@pytest.mark.parametrize(
    ("text", "steps"),
    [
        ("a.b[-1]:string", (Name("a"), Name("b"), Index("-1"), ReadAs("string"))),
        ("7[].(pkg.ext)", (Number(7), WHOLE_LIST, Name("(pkg.ext)"))),
        ('[*].m["a=b]"]', (WILDCARD, Name("m"), Key('"a=b]"'))),
        ('a[1:][name="w]"]', (Name("a"), Slice("1:"), Selector('name="w]"'))),
        ("a.!damage[1]", (Name("a"), DAMAGE, Index("1"))),
        ("", ()),
    ],
)
def test_a_path_prints_as_it_was_parsed(text, steps):
    assert FieldPath.parse(text).steps == steps
    assert str(FieldPath(steps)) == text


def test_a_stem_is_whole_steps():
    path = FieldPath.parse("names[1].id")
    assert not path.starts_with(FieldPath.parse("name"))
    assert str(path.relative_to(FieldPath.parse("names"))) == "[1].id"


@pytest.mark.parametrize("type_name", ["kitchen.Two", None])
def test_every_node_has_the_steps_that_its_printed_path_parses_to(type_name):
    def walk(node):
        yield node
        yield from map(walk, node.rows())

    root = document(family() + b"\x08\x01\x08\x02\xff", type_name).root
    nodes = list(flatten(walk(root)))
    assert len(nodes) > 20
    for node in nodes:
        assert FieldPath.parse(node.path) == node.field_path
        assert paths.resolve(root, node.field_path).path == node.path


@pytest.mark.parametrize(
    ("subscript", "positions"),
    [
        ("*", [0, 1, 2, 3]),
        ("1:3", [1, 2]),
        ("-1:", [3]),
        ("9:", []),
        ('name="a"', [0, 2]),
        ("name = b", [1]),
        ("shade=DARK", [1, 3]),
        ("ratio=0.1", [0, 3]),
    ],
)
def test_a_subscript_chooses_elements(subscript, positions):
    root = document(family(), "kitchen.Two").root
    assert expanded(root, f"children[{subscript}].name") == [f"children[{at}].name" for at in positions]


def test_wildcards_nest_and_go_over_maps():
    root = document(family(), "kitchen.Two").root
    assert [node.value for node in paths.expand(root, "children[*].packed[*]")] == [7, 8] * 4
    assert expanded(root, "shade_by_id[*]") == ["shade_by_id[5]"]


def test_with_no_schema_elements_that_lack_the_field_give_nothing():
    root = document(delimited(1, b"\x08\x01") + delimited(1, b"\x10\x02") + delimited(1, b"\x08\x03")).root
    assert expanded(root, "1[*].1") == ["1[0].1", "1[2].1"]
    assert expanded(root, "1[1=3]") == ["1[2]"]


@pytest.mark.parametrize("path", ["children[*].nmae", "children[nmae=a]", "children[id=x]", "id[*]", "children[9][*]"])
def test_a_mistake_is_an_error_and_not_an_empty_result(path):
    with pytest.raises(PathError):
        expanded(document(family(), "kitchen.Two").root, path)


def test_resolve_takes_no_selector():
    with pytest.raises(PathError, match="at character 9"):
        paths.resolve(document(family(), "kitchen.Two").root, 'children[name="a"]', creating=True)
