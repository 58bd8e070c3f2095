import struct

import pytest

from protoloupe.ui.features.tree.branches import Branch
from protoloupe.ui.features.tree.model import TreeModel
from tests.ui.window_rig import three

THREE = "kitchen.Three"
RICH = three(
    id=1,
    counts={"a": 1},
    children=[{"display_name": "first", "id": 4}],
    deltas=[-1, 2],
    blob=b"\x89PNG....",
    mood=1,
    created={"seconds": 86400},
    payload={"type_url": "type.googleapis.com/kitchen.Three", "value": three(id=9)},
)


@pytest.mark.parametrize("data", [RICH, RICH[:-3], three(deltas=range(250)), b""], ids=["rich", "cut", "long", "empty"])
def test_the_models_pass_the_model_tester(rig, qtmodeltester, data):
    rig.open(data, THREE if data else "google.protobuf.Timestamp")
    rig.checked()
    for model in (rig.tree.model(), rig.tab.problems.model(), rig.tab.changes.listing.model()):
        qtmodeltester.check(model)
    assert isinstance(rig.tree.model(), TreeModel)


def test_a_collapsed_row_is_worth_reading(rig):
    rig.open(RICH, THREE)
    values = dict(rig.rows(0, 1))
    assert values["counts"] == '1 entry: "a": 1'
    assert values["deltas"] == "2 items: -1, 2"
    assert values["blob"] == "8 bytes, PNG image"
    assert values["mood"] == "CALM (1)"
    assert values["created"] == "1970-01-02T00:00:00Z"
    assert values["payload"] == "kitchen.Three id: 9"


def test_a_guessed_number_also_shows_its_likelier_reading(rig):
    rig.open(three(id=-2, ratio=1.5, stamp=7) + b"\x19" + struct.pack("<d", -0.25), raw=True)
    assert rig.rows(1) == ["-2 (18446744073709551614)", "1.5 (1069547520)", "7", "-0.25 (13821547256400052224)"]
    assert all(name.endswith("?") for name in rig.rows(2))


def test_a_long_list_nests_in_ranges(rig):
    rig.open(three(deltas=range(123_456)), THREE)
    rig.go("deltas[-1]")
    model = rig.tree.model()
    assert rig.tree.currentIndex().siblingAtColumn(1).data() == "123455"
    assert rig.tree.currentIndex().parent().data() == "[123400..123455]"
    assert max(model.rowCount(index) for index in rig.indexes() if rig.tree.isExpanded(index)) <= 1000


def test_open_elements_far_from_an_edit_stay_open_and_are_read_only_when_seen(rig, monkeypatch):
    children = [{"display_name": f"{at:0900}", "tags": ["t"] * (at % 3 + 1)} for at in range(1000)]
    rig.open(three(children=children), THREE)
    for path in ("children[998].tags[2]", "children[997].tags[1]", "children[0].display_name"):
        rig.go(path)
    read, make = [], Branch.of
    monkeypatch.setattr(Branch, "of", lambda node, *rest: read.append(node.path) or make(node, *rest))
    rig.enter("shorter")
    assert "children[0]" in read and "children[998]" not in read
    rig.go("children[998].tags[2]")
    rig.enter("last")
    assert rig.tree.currentIndex().siblingAtColumn(1).data() == '"last"'
    rig.go("children[0]")
    rig.press("Delete")  # now every element has another position
    rig.go("children[997].tags[2]")
    assert rig.tree.currentIndex().siblingAtColumn(1).data() == '"last"'


def test_rows_that_a_frame_has_no_time_for_are_read_in_the_next_ones(rig, monkeypatch):
    monkeypatch.setattr("protoloupe.ui.features.tree.model._FRAME_BUDGET", 1e-9)
    rig.open(three(children=[{"id": at} for at in range(12)]), THREE)
    rig.until(lambda: len(rig.tree.rows.root.children[0].cells) == 12)
    assert rig.tree.rows.root.children[0].cells[11].texts[1] == "id: 11"


def test_grouped_order_and_wire_order(rig):
    rig.open(three(tags=["a"]) + three(id=1) + three(tags=["b"]), THREE)
    assert rig.rows() == ["tags", "id"]
    rig.run("view.wire_order")
    assert rig.rows() == ["tags[0]", "id", "tags[1]"]


def test_typing_in_an_absent_field_adds_it(rig):
    rig.open(three(id=1), THREE)
    rig.run("view.absent_fields")
    rig.click(rig.tree.viewport(), rig.point_of("ratio"))
    rig.enter("0.5")
    assert rig.data == three(id=1, ratio=0.5)


def test_an_edit_and_its_undo_keep_the_place(rig):
    rig.open(three(children=[{"id": at + 1, "tags": ["t"]} for at in range(80)]), THREE)
    rig.go("children[3].tags[0]"), rig.go("children[60].id")

    def place():
        return rig.rows(), rig.tree.verticalScrollBar().value(), rig.selected

    before = place()
    assert before[1] > 0
    rig.enter("100000")
    assert place() == before
    rig.press("Ctrl+Z")
    assert place() == before


@pytest.mark.parametrize(("text", "path"), [("0x5", "child.id"), ("@1", "id"), (" child.id ", "child.id")])
def test_go_to_takes_a_path_or_an_offset(rig, text, path):
    rig.open(three(id=1, child={"id": 2}), THREE)
    rig.go(text)
    assert (rig.selected, rig.tree.hasFocus()) == (path, True)


def test_go_to_says_what_is_wrong(rig):
    rig.open(three(id=1), THREE)
    rig.go("nonesuch")
    assert "nonesuch" in rig.tab.breadcrumb.error_label.text()
    rig.press("Esc")
    assert rig.tree.hasFocus()


def test_a_pane_that_opens_leaves_the_selection_in_sight(rig):
    rig.open(three(tags="abcdefghijklmnopqrstuvwxyz"), THREE)
    rig.go("tags[17]"), rig.press("Ctrl+H")
    assert rig.tree.viewport().rect().contains(rig.tree.visualRect(rig.tree.currentIndex()).center())


def test_a_summary_looks_through_wrappers(rig):
    rig.open(three(children=[{"child": {"by_id": {7: {"deltas": [5]}}}}]), THREE)
    assert dict(rig.rows(0, 1))["[0]"] == "child: 1 entry: 7: 5"


def test_a_changed_value_lays_out_no_rows_again_and_closed_rows_are_current(rig):
    rig.open(three(id=1, tags=["a"]), THREE)
    rig.go("tags[0]"), rig.go("tags"), rig.press("Left"), rig.go("id")
    resets = []
    rig.tree.model().modelReset.connect(lambda: resets.append(True))
    rig.enter("2")
    rig.session.document.set("tags[+]", "b")
    rig.go("tags"), rig.press("Right")
    assert (rig.rows(1), resets) == (["2", '2 items: "a", "b"', '"a"', '"b"'], [])


def test_an_edit_while_the_selection_is_folded_away(rig):
    rig.open(three(child={"id": 1}), THREE)
    rig.go("child.id")
    rig.tree.collapse(rig.tree.model().index(0, 0))
    rig.session.document.set("child.id", "2")
    assert rig.rows(0, 1) == [("child", "id: 2"), ("id", "2")]
