from protoloupe.analysis.links import model_values
from protoloupe.ui.features.inspector.notes import NoteList
from tests.analysis.links.building import PROFILE, branching_model, profile
from tests.ui.window_rig import Stall


def open_model(rig, path):
    rig.open(branching_model().SerializeToString(), "onnx.ModelProto")
    rig.go(path)


def link_of_selection(rig):
    rig.until(lambda: not rig.tree.link_place(rig.tree.currentIndex()).isEmpty())
    return rig.tree.link_place(rig.tree.currentIndex())


def notes(rig):
    return {line.text(): line for each in rig.window.findChildren(NoteList) if each.isVisible() for line in each.lines}


def test_a_click_on_a_rows_link_follows_it_and_back_returns(rig):
    rig.open(profile().SerializeToString(), PROFILE)
    rig.go("function[1].name")
    rig.click(rig.tree.viewport(), link_of_selection(rig).center())
    assert rig.selected == "string_table[2]"
    rig.press("Alt+Left")
    assert rig.selected == "function[1].name"


def test_several_links_are_offered_in_a_chooser(rig):
    open_model(rig, "graph.node[0].output[0]")
    rig.press("F4")
    assert [choice.title for choice in rig.chooser.listed] == ["to Relu left", "to Neg right"]
    rig.answer("neg")
    assert rig.selected == "graph.node[2]"
    rig.press("Shift+F4")
    assert rig.status_message == "Nothing is known to refer to this"


def test_the_forms_links_follow_edits(rig):
    open_model(rig, "graph.node[1].input[0]")
    rig.until(lambda: "from Add sum" in notes(rig))
    rig.enter("w")
    rig.go("graph.node[1]")
    rig.until(lambda: set(notes(rig)) >= {"weight float32[2]", "graph output float32[2]"})
    link = notes(rig)["weight float32[2]"]
    row = link.parentWidget().parentWidget()
    rig.until(lambda: link.mapTo(row, link.rect().topLeft()).y() >= row.control.geometry().bottom() > link.height())
    rig.click(notes(rig)["weight float32[2]"])
    assert rig.selected == "graph.initializer[0]"


def test_back_returns_to_the_table(rig):
    open_model(rig, "graph.node[2]")
    rig.press("Ctrl+6")
    view, start = rig.tab.views.current, rig.selected
    rig.press("F4")
    assert rig.selected == "graph.node[0]"
    rig.press("Alt+Left")
    assert (rig.tab.views.current, rig.selected) == (view, start)


def test_the_tree_and_the_form_do_not_wait_for_a_slow_look_up(rig, monkeypatch):
    open_model(rig, "producer_name")
    monkeypatch.setattr(model_values, "find_model", stall := Stall())
    rig.session.edit("Editing", lambda document: document.set("graph.name", "other"))
    rig.session.select("graph.node[1].input[0]")
    rig.until(lambda: rig.tree.currentIndex().siblingAtColumn(1).data() == '"s"' and rig.workspace.running_jobs)
    rig.until(lambda: not rig.session.reads.is_running("details", "form") and not rig.tree.is_busy)
    stall.released.set()
    rig.settle()
