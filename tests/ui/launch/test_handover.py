"""The running window is a workspace in this process, and a later launch is the real program."""

import os
import socket
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pytest
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QWidget

from protoloupe.cli import window as window_command
from protoloupe.cli.main import main
from protoloupe.ui import app
from protoloupe.ui.core.workspace import Workspace
from protoloupe.ui.features.files.open import open_paths
from protoloupe.ui.launch import single_instance_client
from protoloupe.ui.launch.single_instance_client import Request, address, hand_over
from protoloupe.ui.launch.single_instance_server import HandoverServer
from protoloupe.ui.shell.action_registry import VIEWS
from protoloupe.ui.shell.document_tab import DocumentTab

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="these tests look at the socket as a file")

PATIENCE_MS = 30_000
NOTHING = Request([], [], [], None, False, None, None)


@pytest.fixture(autouse=True)
def private_sockets(monkeypatch):
    with tempfile.TemporaryDirectory() as folder:  # pytest's own folders are too deep for a socket
        monkeypatch.setenv("XDG_RUNTIME_DIR", folder)
        yield


@pytest.fixture
def workspace(qtbot):
    window = QWidget()
    qtbot.addWidget(window)
    workspace = Workspace(window, partial(DocumentTab, views=VIEWS), open_paths)
    yield workspace
    for session in workspace.sessions:
        session.close()
    workspace.jobs.close()


@pytest.fixture
def running(qtbot, workspace):
    HandoverServer(workspace, takes_launches=True)
    qtbot.waitUntil(lambda: os.path.exists(address()), timeout=PATIENCE_MS)
    return workspace


def launch(qtbot, folder, *words):
    process = subprocess.Popen([sys.executable, "-m", "protoloupe", *words], cwd=folder)
    try:
        qtbot.waitUntil(lambda: process.poll() is not None, timeout=PATIENCE_MS)
    finally:
        process.kill()
    return process.wait()


def opened(qtbot, workspace, count):
    qtbot.waitUntil(lambda: len(workspace.sessions) == count, timeout=PATIENCE_MS)
    return [session.document for session in workspace.sessions]


def test_a_second_launch_opens_its_files_with_its_options_from_its_folder(qtbot, running, tmp_path):
    (tmp_path / "shop.proto").write_text('syntax = "proto3"; package shop; message Order { string item = 1; }')
    names = ["first order.pb", "zweite Bestellung ü.pb"]
    for name in names:
        (tmp_path / name).write_bytes(b"\x04\x0a\x02hi")
    options = ["-s", "shop.proto", "-t", "Order", "--container", "delimited", "--max-unpacked", "1K"]
    assert launch(qtbot, tmp_path, *names, *options) == 0
    documents = opened(qtbot, running, 2)
    assert {document.file.path for document in documents} == {tmp_path / name for name in names}
    for document in documents:
        assert document.node("[0].item").field.descriptor.full_name == "shop.Order.item"
        assert document.options.max_unpacked == 1024


def test_the_socket_of_a_killed_window_is_passed_by_and_taken_over(qtbot, workspace, tmp_path):
    with socket.socket(socket.AF_UNIX) as killed:
        killed.bind(address())
    stale = os.stat(address())
    assert not hand_over(NOTHING)
    HandoverServer(workspace, takes_launches=True)
    qtbot.waitUntil(lambda: os.stat(address()).st_mtime_ns != stale.st_mtime_ns, timeout=PATIENCE_MS)
    (tmp_path / "a.pb").write_bytes(b"\x08\x01")
    assert launch(qtbot, tmp_path, "a.pb", "--raw") == 0
    assert opened(qtbot, workspace, 1)[0].options.raw


def test_a_hung_window_is_passed_by_and_finds_no_request_when_it_wakes(qapp, monkeypatch):
    monkeypatch.setattr(single_instance_client, "_PATIENCE_MS", 50)
    with socket.socket(socket.AF_UNIX) as hung:
        hung.bind(address())
        hung.listen()
        assert not hand_over(NOTHING)
        with hung.accept()[0] as caller:
            assert caller.recv(100) == b""


def test_a_garbled_request_is_dropped(qtbot, running):
    with socket.socket(socket.AF_UNIX) as caller:
        caller.connect(address())
        caller.sendall(b'["too short"]\n')
        caller.setblocking(False)

        def is_closed():
            try:
                heard = caller.recv(100)
            except BlockingIOError:
                return False
            assert single_instance_client.TAKEN not in heard
            return heard == b""

        qtbot.waitUntil(is_closed, timeout=PATIENCE_MS)
    assert running.sessions == []


def test_only_its_user_can_reach_a_window(running, monkeypatch):
    assert os.stat(address()).st_mode & 0o077 == 0
    name = address()
    monkeypatch.setattr(os, "getuid", lambda: os.stat(name).st_uid + 1)
    assert address() != name
    assert not single_instance_client._may_be_ours(name)


@pytest.mark.parametrize("variable", ["DISPLAY", "WAYLAND_DISPLAY", "PROTOLOUPE_HOME"])
def test_another_display_or_settings_folder_has_its_own_window(monkeypatch, variable):
    before = address()
    monkeypatch.setenv(variable, "other")
    assert address() != before


@pytest.mark.parametrize(
    ("words", "own_windows"),
    [
        (["a.pb"], []),
        (["a.pb", "--new-window"], [{"takes_launches": False}]),
        (["-"], [{"takes_launches": True}]),
        (["a.pb", "/dev/fd/63"], [{"takes_launches": True}]),
    ],
)
def test_which_launches_keep_their_own_window(qapp, monkeypatch, words, own_windows):
    started = []
    monkeypatch.setattr(window_command, "hand_over", lambda request: True)
    monkeypatch.setattr(app, "run", lambda paths, options, **choices: started.append(choices) or 0)
    assert main(words) == 0
    assert [{"takes_launches": each["takes_launches"]} for each in started] == own_windows


def test_the_finder_opens_a_file(qtbot, qapp, workspace, tmp_path, monkeypatch):
    path = Path(tmp_path, "a.pb")
    path.write_bytes(b"\x08\x01")
    with monkeypatch.context() as patched:
        patched.setattr(sys, "platform", "darwin")
        reception = HandoverServer(workspace, takes_launches=False)
    qapp.sendEvent(qapp, QFileOpenEvent(str(path)))
    qapp.removeEventFilter(reception)
    assert opened(qtbot, workspace, 1)[0].file.path == path
