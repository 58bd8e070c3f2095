"""Recorded calls in the window."""

import json

from google.protobuf.descriptor_pb2 import FileDescriptorSet
from PySide6.QtGui import QGuiApplication

from protoloupe.ui.features.recovery.offer import recovery_offer
from tests.containers.sources import recordings
from tests.containers.sources.recordings import Http2Talk, capture, har, har_samples, segments, text
from tests.ui.features.schemas.test_sources import drop
from tests.ui.features.unsaved_edits import crash, press


def open_file(rig, name, data):
    (rig.folder / name).write_bytes(data)
    rig.workspace.open_paths([rig.folder / name]), rig.settle()
    return rig.folder / name


def load_greet(rig):
    path = rig.folder / "greet.desc"
    path.write_bytes(FileDescriptorSet(file=[recordings.greet_file()]).SerializeToString())
    drop(rig, path)


def test_a_failed_call_is_found_mended_and_copied_as_json(rig):
    talk = (
        Http2Talk().call(text("Ada"), [text("Hi")]).call(text("Adaa"), [], {"grpc-status": "5", "grpc-message": "who?"})
    )
    open_file(rig, "a.pcap", capture(segments(talk.turns)))
    load_greet(rig)
    assert [value for label, value in rig.rows(0, 1) if label.startswith("[")] == [
        'Greeter/SayHello · request · OK  "Ada"',
        'Greeter/SayHello · response · OK  "Hi"',
        'Greeter/SayHello · request  NOT_FOUND: who?  "Adaa"',
    ]
    rig.go("[2]"), rig.run("file.open_selection")
    rig.go("name"), rig.enter("Ada"), rig.session.select(""), rig.settle(), rig.run("edit.copy_json")
    assert json.loads(QGuiApplication.clipboard().text()) == {"name": "Ada"}


def test_a_message_of_a_recording_keeps_its_embedded_type(rig):
    open_file(rig, "a.mcap", recordings.mcap())
    rig.go("[2]"), rig.run("file.open_selection")
    root = rig.session.snapshot.root
    assert (root.descriptor.full_name, root.payload.read()) == ("greet.HelloRequest", text("b"))


def test_edits_to_a_har_outlive_a_new_schema_a_crash_and_a_save(rig):
    samples = har_samples()
    other = recordings.har_entry("application/protobuf", text("raw"), b"", url="/other")
    data = har(samples["grpc-web"], other)
    path = open_file(rig, "a.har", data)
    rig.go("[0].1"), rig.enter("uno")
    load_greet(rig)
    rig.go("[1].message"), rig.enter("dos")
    crash(rig)
    recovery_offer(rig.workspace).look(), rig.settle()
    press(rig, "Recover")
    rig.press("Ctrl+S")
    rig.go("[0].name"), rig.enter("longer"), rig.press("Ctrl+S")
    assert recordings.messages(recordings.opened(path.read_bytes())) == [text("longer"), text("dos"), text("raw"), b""]
    assert rig.session.snapshot.root.elements[2].descriptor is None


def open_two_calls(rig):
    talk = Http2Talk().call(text("Ada"), [text("Hi")]).call(text("Bo"), [], {"grpc-status": "5"})
    open_file(rig, "a.pcap", capture(segments(talk.turns)))


def test_the_overview_counts_the_calls_and_names_every_type(rig):
    open_two_calls(rig), load_greet(rig)
    rig.until(lambda: rig.tab.inspector.overview.facts)
    facts = {fact.title: fact.text for fact in rig.tab.inspector.overview.facts}
    assert (facts["Content"], facts["Types"]) == ("2 calls, 1 failed", "greet.HelloReply\ngreet.HelloRequest")
    assert rig.tab.breadcrumb.steps()[0][0] == "message[]"


def test_the_copy_to_mend_opens_from_one_of_its_values(rig):
    open_two_calls(rig)
    rig.go("[2].1"), rig.press("Ctrl+Shift+O")
    assert rig.data == text("Bo")


def test_the_context_menu_leaves_out_what_cannot_work(rig):
    open_two_calls(rig)
    rig.go("[2]")
    offered = {each.iconText() for each in rig.window.menus.context_menu().actions()}
    assert {"Copy as JSON", "View as Table"} <= offered
    assert not {"Delete", "Duplicate", "Move Up", "View as Graph"} & offered


def test_a_notice_that_goes_gives_the_focus_back_to_the_tree(rig):
    open_two_calls(rig)
    rig.workspace.show_bar("error", "Something", session=rig.session)
    rig.press("Shift+F8")
    rig.workspace.show_bar("export", "Something newer", session=rig.session)
    assert rig.bar("export").hasFocus()
    rig.press("Space")
    assert rig.tree.hasFocus()


def test_the_table_marks_a_failed_call_and_offers_no_deleting(rig, open_view):
    open_two_calls(rig), load_greet(rig)
    assert rig.tab.header.type_box.currentText() == "2 types"
    pane = open_view("Ctrl+6")
    rig.until(lambda: pane.model.rows)
    assert [pane.model.look(row, 0).colour for row in range(3)] == ["text", "text", "damage"]
    assert pane.delete_button.isHidden()
