"""Each case starts the real program, because the failure that is guarded against ends the process."""

import os
import subprocess
import sys

import pytest

from protoloupe.cli.main import main

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere there is always a display")


def refusal(**variables):
    unset = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM", "XDG_SESSION_TYPE")
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    environment |= {name: str(value) for name, value in variables.items()}
    ended = subprocess.run(
        [sys.executable, "-m", "protoloupe"], env=environment, capture_output=True, text=True, timeout=60
    )
    assert ended.returncode == 2, ended.stderr
    [line] = ended.stderr.splitlines()
    assert "The commands work without a window" in line
    return line


@on_linux
def test_no_display():
    assert "there is no display" in refusal()


@on_linux
@pytest.mark.parametrize("variable", ["DISPLAY", "WAYLAND_DISPLAY"])
def test_a_display_that_cannot_be_reached(tmp_path, variable):
    gone = tmp_path / "gone"
    assert f"the display {gone} cannot be reached" in refusal(**{variable: gone, "XDG_RUNTIME_DIR": tmp_path})


def test_a_wrong_call_is_still_explained_though_pyside_starts_without_its_stub_writers():
    script = """
import builtins, sys
from protoloupe.ui.launch.display import start_qt
plain = builtins.__import__
application = start_qt(print)
assert builtins.__import__ is plain
assert "Formatter" not in vars(sys.modules["shibokensupport.signature.lib.pyi_generator"])
application.setApplicationName(1)
"""
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen"}
    ended = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True, timeout=60)
    assert "Supported signatures" in ended.stderr


def test_an_unknown_platform():
    assert "the platform teletype; unset QT_QPA_PLATFORM" in refusal(QT_QPA_PLATFORM="teletype")


@on_linux
@pytest.mark.parametrize(
    ("libraries", "packages"),
    [
        (["libxcb-cursor.so.0"], "libxcb-cursor0"),  # Qt loads, and its plug-in for X11 does not
        (["libEGL.so.1", "libxcb-icccm.so.4"], "libegl1 libxcb-icccm4"),
    ],
)
def test_missing_libraries_are_named_with_their_packages(tmp_path, libraries, packages):
    for library in libraries:
        (tmp_path / library).touch()  # the loader finds this first, and fails on it
    line = refusal(DISPLAY=tmp_path / "gone", LD_LIBRARY_PATH=tmp_path)
    assert f"lacks {', '.join(libraries)};" in line
    assert f"`sudo apt-get install {packages}`" in line


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        (["chek", "x"], "chek is neither a command nor a file; did you mean check?"),
        (["SET", "x", "a", "1", "--in-place"], "did you mean set?"),
        (["help"], "did you mean --help?"),
        (["print", "x"], "the commands are show, get"),
        (["--raw", "show", "x"], "a command comes before its options: protoloupe show"),
    ],
)
def test_a_mistyped_command_gets_a_hint(tmp_path, monkeypatch, capsys, words, hint):
    monkeypatch.chdir(tmp_path)
    assert main(words) == 2
    assert hint in capsys.readouterr().err


def test_a_file_may_be_named_like_a_mistyped_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "chek").touch()
    assert main(["chek", "--version"]) == 0
