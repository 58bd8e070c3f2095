import pytest
from google.protobuf import json_format
from google.protobuf.descriptor_pb2 import FileOptions
from google.protobuf.struct_pb2 import Struct, Value
from PySide6.QtGui import QFont, QFontMetrics

from protoloupe.tree.summaries.parts import Part, Role
from protoloupe.ui.features.tree.painting import fitted
from tests.ui.window_rig import three

THREE = "kitchen.Three"
NAME = Part("/encoder/layer.11/attention/self/" * 4 + "Softmax", Role.NAME)


def cells_of(rig, path):
    rig.go(path)
    index = rig.tree.currentIndex()
    return rig.tree.rows.cells(rig.tree.rows.branch_of(index), index.row())


def test_a_long_list_opens_with_its_first_rows_and_a_range_shows_its_first_element(rig):
    rig.open(three(deltas=range(30_000)), THREE)
    rig.go("deltas"), rig.press("Right")
    rows = rig.rows(0, 1)
    assert rows[1:5] == [("[0..9999]", "0"), ("[0..99]", "0"), ("[0]", "0"), ("[1]", "1")]
    assert rows[-1] == ("[20000..29999]", "20000")


def test_a_file_that_is_mostly_one_list_opens_it(rig):
    rig.open(three(id=1, children=[{"id": at + 1} for at in range(300)]), THREE)
    assert rig.rows()[:4] == ["id", "children", "[0..99]", "[0]"]


@pytest.mark.parametrize("count", [30, 300])
def test_a_list_below_all_other_rows_opens_too(rig, count):
    first = three(children=[{"id": at + 1} for at in range(5)])
    rig.open(first + three(child={"children": [{"ratio": 0.5}] * count}), THREE)
    assert "[29]" in rig.rows()


def test_one_key_opens_a_level_of_a_struct(rig):
    members = {f"k{at:02}": {"theme": "dark"} for at in range(30)}
    rig.open(json_format.ParseDict(members, Struct()).SerializeToString(deterministic=True), "google.protobuf.Struct")
    assert cells_of(rig, 'fields["k03"]').texts[1] == '{"theme": "dark"}'
    assert ('["theme"]', '"dark"') not in rig.rows(0, 1)
    rig.press("Right")
    assert ('["theme"]', '"dark"') in rig.rows(0, 1)


def test_oneof_members_and_deprecated_fields_are_marked(rig):
    rig.open(Value(bool_value=True).SerializeToString(), "google.protobuf.Value")
    cells = cells_of(rig, "bool_value")
    assert (cells.mark, cells.remarks) == ("oneof", "A member of the oneof kind")
    options = FileOptions(java_generate_equals_and_hash=True, go_package="a")
    rig.open(options.SerializeToString(), "google.protobuf.FileOptions", name="options.bin")
    assert [cells_of(rig, name).mark for name in ("java_generate_equals_and_hash", "go_package")] == ["deprecated", ""]


@pytest.mark.parametrize(
    ("summary", "start", "end"),
    [
        ((Part("Add", Role.KIND), Part(" "), NAME), "Add /encoder", "/Softmax"),
        ((NAME, Part(" "), Part("1.93", Role.NUMBER)), "/encoder", "/Softmax 1.93"),
        ((Part('"some words ' * 30, Role.STRING), Part("!")), '"some words', "…"),
    ],
)
def test_text_is_cut_to_the_width_and_names_in_the_middle(qapp, summary, start, end):
    metrics = QFontMetrics(QFont())
    width = 45 * metrics.horizontalAdvance("0")
    parts = fitted(summary, QFont(), width)
    text = "".join(part.text for part, _ in parts)
    assert text.startswith(start) and text.endswith(end) and text.count("…") == 1
    last, offset = parts[-1]
    assert 0.9 * width < offset + metrics.horizontalAdvance(last.text) <= width + 1
