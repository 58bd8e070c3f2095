"""What a save keeps of the file, and the faults that the system itself can be made to give."""

import errno
import os
import signal
import stat
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from protoloupe.errors import FileError
from protoloupe.storage import saving
from protoloupe.storage.rope import Rope
from protoloupe.storage.saving import write_file

pytestmark = pytest.mark.skipif(os.name != "posix", reason="modes, links and signals")


@pytest.fixture(params=["nameless", "named"])
def file(request, tmp_path, monkeypatch):
    if request.param == "named":
        monkeypatch.setattr(saving, "_NAMELESS", 0)
    (made := tmp_path / "file").write_bytes(b"old")
    return made


def is_untouched(file):
    return file.read_bytes() == b"old" and os.listdir(file.parent) == [file.name]


def test_the_mode_and_the_owner_are_kept(file):
    owner = (1234, 5678) if os.geteuid() == 0 else (os.geteuid(), file.stat().st_gid)
    os.chown(file, *owner)
    file.chmod(0o751)
    write_file(file, Rope(b"new"))
    status = file.stat()
    assert (file.read_bytes(), stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid) == (b"new", 0o751, *owner)


def test_extended_attributes_are_kept(file):
    try:
        os.setxattr(file, "user.origin", b"here")
    except (AttributeError, OSError):
        pytest.skip("none on this file system")
    write_file(file, Rope(b"new"))
    assert os.getxattr(file, "user.origin") == b"here"


def test_a_new_file_follows_the_umask(file):
    before = os.umask(0o027)
    try:
        write_file(file.with_name("new"), Rope(b"new"))
    finally:
        os.umask(before)
    assert stat.S_IMODE(file.with_name("new").stat().st_mode) == 0o640


def test_a_symbolic_link_is_followed_and_a_hard_link_keeps_the_old_bytes(file):
    soft, hard = file.with_name("soft"), file.with_name("hard")
    soft.symlink_to(file.name)
    hard.hardlink_to(file)
    write_file(soft, Rope(b"new"))
    assert soft.is_symlink() and (file.read_bytes(), hard.read_bytes()) == (b"new", b"old")


def test_a_pipe_is_written_to_and_stays_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor() as pool:
        received = pool.submit(pipe.read_bytes)
        assert write_file(pipe, Rope(b"new")) is None
        assert received.result() == b"new" and pipe.is_fifo()


def test_a_read_only_file_is_refused_though_its_folder_would_allow_the_rename(file):
    file.chmod(0o444)
    with pytest.raises(FileError, match="the file is read-only"):
        write_file(file, Rope(b"new"))
    assert is_untouched(file)


def save_in_a_child(file, preparation, content="[b'new' * 9999]"):
    script = f"""
import os, pathlib, resource, signal, sys
from protoloupe.storage import saving
saving._NAMELESS = {saving._NAMELESS}
{preparation}
try:
    saving.write_file(pathlib.Path({str(file)!r}), {content})
except saving.FileError as error:
    print(error)
"""
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)


def test_a_size_limit_is_named(file):
    child = save_in_a_child(file, "resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))")
    assert "limit on the size of files" in child.stdout and is_untouched(file)


def test_a_read_only_folder_is_named():
    with tempfile.TemporaryDirectory() as folder:  # one that an ordinary user can reach, as root may write anywhere
        (file := Path(folder, "file")).write_bytes(b"old")
        file.chmod(0o666)
        file.parent.chmod(0o555)
        child = save_in_a_child(file, "os.geteuid() or os.setuid(65534)")
        file.parent.chmod(0o755)
        assert "its folder is read-only" in child.stdout and is_untouched(file)


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_a_signal_in_mid_save_leaves_the_old_file(file, name):
    usual = "signal.signal(signal.SIGINT, signal.default_int_handler); signal.signal(signal.SIGHUP, signal.SIG_DFL)"
    content = f"(signal.raise_signal(signal.{name}) if at else bytes(2 << 20) for at in (0, 1))"
    assert save_in_a_child(file, usual, content).returncode == -getattr(signal, name)
    assert file.read_bytes() == b"old"
    if name == "SIGKILL" and not saving._can_name_later(file.with_name("trial")):
        (left,) = set(file.parent.iterdir()) - {file}
        os.utime(left, (0, 0))
        write_file(file, Rope(b"old"))  # a later save clears it away
    assert is_untouched(file)


def test_a_file_that_is_mounted_by_itself_gets_a_hint(file, monkeypatch):
    def busy(*names):
        raise OSError(errno.EBUSY, os.strerror(errno.EBUSY))

    monkeypatch.setattr("os.replace", busy)
    with pytest.raises(FileError, match=r"bind mount.*save under another name"):
        write_file(file, Rope(b"new"))
    assert is_untouched(file)
