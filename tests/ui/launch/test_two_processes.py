"""The hand-over between two runs of the real program."""

import os
import subprocess
import sys
import tempfile
import time

import pytest

from protoloupe.storage.settings import Settings
from protoloupe.ui.launch.single_instance_client import address

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it looks at the socket as a file")

PROGRAM = [sys.executable, "-m", "protoloupe"]


def test_a_fresh_window_opens_the_files_of_later_launches_and_lives_on(tmp_path, monkeypatch):
    def wait_until(is_done):
        deadline = time.monotonic() + 30
        while not is_done():
            assert window.poll() is None
            assert time.monotonic() < deadline
            time.sleep(0.02)

    def recent():
        """The window lists a file here once it has a tab."""
        return Settings().get("recent", [])

    with tempfile.TemporaryDirectory() as sockets:  # pytest's own folders are too deep for a socket
        monkeypatch.setenv("XDG_RUNTIME_DIR", sockets)
        window = subprocess.Popen(PROGRAM, stderr=subprocess.PIPE, text=True)
        try:
            wait_until(lambda: os.path.exists(address()))
            for name in ("a.pb", "b.pb", "c.pb"):
                path = tmp_path / name
                path.write_bytes(b"\x0a\x07\x08\x01\x12\x03abc" * 1000)
                subprocess.run([*PROGRAM, path], check=True, timeout=30)
                wait_until(lambda path=path: str(path) in recent())
            assert window.poll() is None
        finally:
            window.kill()
            errors = window.communicate()[1]
    assert "Traceback" not in errors
