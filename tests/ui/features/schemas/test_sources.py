import hashlib
import subprocess
import sys
import threading

import pytest
from google.protobuf import descriptor_pb2, message_factory
from google.protobuf.unknown_fields import UnknownFieldSet
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent

from protoloupe.schema.registry import Registry
from protoloupe.ui.core import file_dialogs
from protoloupe.ui.features.schemas import is_schema_source, loading, sources_of
from protoloupe.ui.features.schemas.sources_dialog import SourcesDialog
from tests.support import SHARED, corpus, needs_shared, oracle_class
from tests.ui.window_rig import Stall, WindowRig

ORDER = 'syntax = "proto3";\npackage shop;\nmessage Order { int32 count = 1; string buyer = 2; double price = 3; }\n'
DATA = b"\x08\x05\x12\x03Ann\x19" + bytes.fromhex("000000000000f83f")


@pytest.fixture
def rig(qtbot, tmp_path):
    return WindowRig(qtbot, tmp_path, Registry())


@pytest.fixture
def proto(tmp_path):
    path = tmp_path / "api" / "shop.proto"
    path.parent.mkdir()
    path.write_text(ORDER)
    return path


def drop(rig, *paths, settles=True):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(path) for path in paths])
    buttons = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    rig.window.dropEvent(QDropEvent(QPointF(9, 9), Qt.DropAction.CopyAction, data, *buttons))
    if settles:
        rig.settle()


def protoc(folder, *words):
    subprocess.run([sys.executable, "-m", "grpc_tools.protoc", "-I.", *words], cwd=folder, check=True)


def type_names(rig):
    return [each.full_name for each in rig.workspace.registry.user_types()]


def cells(table):
    return [
        [table.topLevelItem(row).text(column) for column in range(table.columnCount())]
        for row in range(table.topLevelItemCount())
    ]


def test_dropped_generated_code_names_the_fields_of_the_open_file(rig, proto):
    protoc(proto.parent, "--python_out=..", proto.name)
    rig.open(DATA)
    assert rig.rows() == ["1", "2", "3"]
    drop(rig, rig.folder / "shop_pb2.py")
    assert rig.rows() == ["count", "buyer", "price"] and rig.workspace.tabs.count() == 1


def test_data_that_is_dropped_with_its_schema_is_read_by_it(rig, proto):
    data = rig.folder / "data.proto"
    data.write_bytes(DATA)
    assert not is_schema_source(data)
    drop(rig, data, proto)
    assert rig.rows() == ["count", "buyer", "price"]


def test_a_source_is_remembered_until_it_is_removed(qtbot, rig, proto):
    drop(rig, proto.parent)
    later = WindowRig(qtbot, rig.folder, Registry())
    later.run("schema.sources")
    dialog = later.window.findChild(SourcesDialog)
    assert cells(dialog.sources) == [[str(proto.parent), "1 message type in 1 file"]]
    assert type_names(later) == ["shop.Order"]
    later.click(dialog.remove)
    dialog.close()
    assert type_names(later) == sources_of(WindowRig(qtbot, rig.folder, Registry()).workspace).paths == []


def test_a_source_from_the_command_line_is_not_remembered(qtbot, tmp_path, proto):
    rig = WindowRig(qtbot, tmp_path, Registry.load([proto]))
    (other := tmp_path / "other.proto").write_text(ORDER.replace("shop", "other"))
    drop(rig, other)
    assert type_names(rig) == ["other.Order", "shop.Order"]
    assert sources_of(WindowRig(qtbot, tmp_path, Registry()).workspace).paths == [other]


@pytest.mark.parametrize("is_folder", [False, True])
def test_a_changed_source_is_loaded_again_and_edits_stay(rig, proto, is_folder):
    drop(rig, proto.parent if is_folder else proto)
    rig.open(DATA, "shop.Order")
    rig.go("count")
    rig.enter("6")
    proto.write_text(ORDER.replace("int32", "int32 int32"))
    rig.until(lambda: rig.bar("schemas"))
    assert rig.rows() == ["count", "buyer", "price"]
    (draft := proto.with_suffix(".tmp")).write_text(ORDER.replace("count", "quantity"))
    draft.replace(proto)  # as editors save
    rig.until(lambda: rig.rows() == ["quantity", "buyer", "price"])
    assert (rig.session.selection.number, rig.data, rig.bar("schemas")) == (1, b"\x08\x06" + DATA[2:], None)
    rig.press("Ctrl+Z")
    assert rig.data == DATA


def test_a_chosen_type_outlasts_a_slip_in_its_file_among_others(rig, proto):
    proto.with_name("other.proto").write_text(ORDER.replace("shop", "other").replace("count", "number"))
    drop(rig, proto.parent)
    rig.open(DATA, "shop.Order")
    proto.write_text(ORDER + "message {")
    rig.until(lambda: rig.bar("schemas"))
    assert rig.rows() == ["count", "buyer", "price"]
    proto.write_text(ORDER.replace("count", "quantity"))
    rig.until(lambda: rig.rows()[0] == "quantity")


def test_loading_leaves_the_window_free_and_can_be_cancelled(rig, proto, monkeypatch):
    threads, stall = [], Stall()
    monkeypatch.setattr(loading.Registry, "load", lambda *_: stall(threads.append(threading.current_thread())))
    drop(rig, proto.parent, settles=False)
    rig.until(lambda: threads)
    assert threading.main_thread() not in threads and sources_of(rig.workspace).is_loading
    rig.workspace.jobs.cancel_all()
    rig.settle()
    assert not sources_of(rig.workspace).is_loading and not type_names(rig)


def test_problems_are_listed_by_file_and_line_and_the_rest_loads(rig, proto):
    proto.with_name("broken.proto").write_text('syntax = "proto3";\n\nmessage {')
    drop(rig, proto.parent)
    assert "broken.proto:3" in rig.bar("schemas").label.text() and type_names(rig) == ["shop.Order"]
    rig.run("schema.sources")
    dialog = rig.window.findChild(SourcesDialog)
    assert [row[:2] for row in cells(dialog.problems)] == [["api/broken.proto", "3"]]
    dialog.close()


def test_the_upper_source_wins(rig, proto):
    (newer := rig.folder / "newer.proto").write_text(ORDER.replace("count", "quantity"))
    drop(rig, proto, newer)
    rig.open(DATA, "shop.Order")
    assert rig.rows()[0] == "count"
    rig.run("schema.sources")
    dialog = rig.window.findChild(SourcesDialog)
    dialog.sources.go(1)
    rig.click(dialog.move_up)
    dialog.close()
    assert rig.rows()[0] == "quantity"


def test_both_exports_are_what_protoc_makes_and_replace_nothing(rig, proto, monkeypatch):
    def messages(path):
        return [list(file.message_type) for file in descriptor_pb2.FileDescriptorSet.FromString(path.read_bytes()).file]

    monkeypatch.setattr(file_dialogs, "choose_folder", lambda *_: proto.parent)
    monkeypatch.setattr(file_dialogs, "choose_target", lambda *_: rig.folder / "ours.desc")
    drop(rig, proto)
    rig.open(DATA, "shop.Order")
    rig.run("schema.export_files")
    rig.run("schema.export_set")
    protoc(proto.parent, "-o../first.desc", "shop.proto")
    protoc(proto.parent / "Order-proto", "-o../../again.desc", "shop.proto")
    first, again, ours = (messages(rig.folder / f"{name}.desc") for name in ("first", "again", "ours"))
    assert first == again == ours and proto.read_text() == ORDER


def test_an_inferred_schema_has_the_users_names_and_reads_the_file(rig, monkeypatch):
    (folder := rig.folder / "out").mkdir()
    monkeypatch.setattr(file_dialogs, "choose_target", lambda *_: folder / "inferred.proto")
    rig.open(DATA)
    rig.go("2")
    rig.tab.inspector.name.setFocus()
    rig.answer("buyer")
    rig.run("schema.export_inferred")
    protoc(folder, "-oset.desc", "inferred.proto")
    files = descriptor_pb2.FileDescriptorSet.FromString((folder / "set.desc").read_bytes()).file
    message = oracle_class(next(iter(message_factory.GetMessages(files))), folder).FromString(DATA)
    assert message.buyer == "Ann" and not UnknownFieldSet(message)


@needs_shared
def test_a_javascript_decoder_alone_reads_and_edits_a_real_model(rig):
    entry = next(each for each in corpus() if each["file"].startswith("cntk/"))
    drop(rig, SHARED / "generated-code" / "cntk-proto.js")
    rig.open((SHARED / "corpus" / entry["file"]).read_bytes())
    rig.go(entry["path"])
    registry, node = rig.workspace.registry, rig.session.selection
    for descriptor in (rig.session.document.message_type, node.containing_message.descriptor):
        assert registry.schema_of(descriptor).source.name == "cntk-proto.js"
    assert node.value == entry["value"]
    rig.enter(entry["new_value"])
    assert hashlib.sha256(rig.data).hexdigest() == entry["sha256_after"]
