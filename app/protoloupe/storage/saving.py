"""Atomic save: the target is always the whole old file or the whole new one.

The bytes go to a temporary file beside the target, which is flushed to the disk and renamed. On Linux that file has no
name until it is whole, so even a kill leaves nothing behind. Symlinks are followed. A pipe or a device is written to.
"""

from __future__ import annotations

import errno
import os
import re
import signal
import stat
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO, Final

from protoloupe import progress
from protoloupe.errors import FileError
from protoloupe.storage.files import FileIdentity, LargeFile
from protoloupe.storage.rope import CHUNK_SIZE, Piece, Rope
from protoloupe.storage.sources import underlying

BINARY: Final[int] = getattr(os, "O_BINARY", 0)
_NAMELESS: int = getattr(os, "O_TMPFILE", 0)
_TEMPORARY_NAME: Final = re.compile(r"\.protoloupe-[0-9a-f]{16}\.tmp")
_OPEN_DESCRIPTOR: Final = re.compile(r"/dev/std(out|err)|/(dev|proc/\w+)/fd/\d+")
_STALE_AFTER_SECONDS: Final = 3600
_STRIDE: Final = 8 << 20
_NOT_ALLOWED: Final = (errno.EPERM, errno.EACCES, errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL, errno.ENOSYS)

_temporaries: set[Path] = set()  # of all the saves that are under way

AroundRename = Callable[[FileIdentity], AbstractContextManager[object]]


def is_replaced_atomically(path: Path) -> bool:
    """Whether `write_file` shows nothing there until it has all the content. A pipe or a device gets it as it comes."""
    try:
        return not _is_stream(path, os.stat(path))
    except OSError:
        return True


def _is_stream(path: Path, status: os.stat_result) -> bool:
    return not stat.S_ISREG(status.st_mode) or bool(_OPEN_DESCRIPTOR.fullmatch(str(path)))


def write_file(
    path: Path,
    content: Rope | Iterable[bytes],
    before_rename: Callable[[], None] = lambda: None,
    around_rename: AroundRename = nullcontext,
) -> FileIdentity | None:
    """Gives the new file's identity, as does `around_rename`; None for a pipe or a device."""
    with _explained(path):
        old = _status(path)
        if old and _is_stream(path, old):
            with path.open("ab" if stat.S_ISREG(old.st_mode) else "wb") as stream:
                stream.writelines(content.chunks("Saving") if isinstance(content, Rope) else content)
            return None
        target = Path(os.path.realpath(path))
        _refuse_read_only(path, old)
        with _temporary_name(target.parent) as temporary:
            written = _write_temporary(temporary, content, target, old)
            before_rename()
            with around_rename(written):
                os.replace(temporary, target)
    _tidy_folder(target.parent)
    return written


@contextmanager
def staged(files: Mapping[Path, Rope]) -> Iterator[Callable[[], AbstractContextManager[None]]]:
    """Write files that belong with another, each under a temporary name. Their paths hold no links.

    What it gives goes around that other file's rename: it puts these in place, and the old ones back if that fails.
    """
    temporaries: dict[Path, Path] = {}

    @contextmanager
    def in_place() -> Iterator[None]:
        with ExitStack() as renames:
            for path, temporary in temporaries.items():
                renames.enter_context(_replaced_on_trial(path, temporary))
            yield

    with ExitStack() as names:
        for path, content in files.items():
            with _explained(path):
                path.parent.mkdir(parents=True, exist_ok=True)
                _refuse_read_only(path, old := _status(path))
                temporaries[path] = names.enter_context(_temporary_name(path.parent))
                _write_temporary(temporaries[path], content, path, old)
        yield in_place
    for folder in {path.parent for path in files}:
        _tidy_folder(folder)


@contextmanager
def _replaced_on_trial(path: Path, temporary: Path) -> Iterator[None]:
    kept, is_new = unused_name(path.parent), not path.exists()
    try:
        with _explained(path):
            if not is_new:
                try:
                    os.link(path, kept)
                except OSError:  # a file system with no hard links
                    os.replace(path, kept)
            os.replace(temporary, path)
        yield
    except BaseException:
        with suppress(FileNotFoundError):
            if is_new:
                os.unlink(path)
            else:
                os.replace(kept, path)
                os.unlink(kept)  # a rename onto another link of the same file does nothing
        raise
    with suppress(OSError):
        os.unlink(kept)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FileError(f"cannot save {path}: {_cause(error, path)}") from error


def _status(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except FileNotFoundError:
        return None


def _refuse_read_only(path: Path, old: os.stat_result | None) -> None:
    if old and not (os.access(path, os.W_OK) and old.st_mode & 0o222):
        raise FileError(f"cannot save {path}: the file is read-only")


def unused_name(folder: Path) -> Path:
    return folder / f".protoloupe-{os.urandom(8).hex()}.tmp"


def _cause(error: OSError, path: Path) -> str:
    cause = error.strerror or str(error)
    if error.errno == errno.EACCES and not os.access(Path(os.path.realpath(path)).parent, os.W_OK):
        return f"{cause} (its folder is read-only)"
    if error.errno in (errno.EBUSY, errno.EXDEV):
        return (
            f"{cause} (a file that is mounted by itself, as a container's bind mount is, cannot be replaced: "
            "save under another name and copy that over it, or mount its folder)"
        )
    return f"{cause} (past a limit on the size of files)" if error.errno == errno.EFBIG else cause


@contextmanager
def _temporary_name(folder: Path) -> Iterator[Path]:
    """Whatever has the name is removed when the save fails, or the program is asked to end."""
    path = unused_name(folder)

    def remove(temporary: Path) -> None:
        with suppress(OSError):
            os.unlink(temporary)

    def remove_and_end(number: int, frame: object) -> None:
        for temporary in tuple(_temporaries):
            remove(temporary)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    names = ("SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ()
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    fatal = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    try:
        _temporaries.add(path)
        for number in fatal:
            signal.signal(number, remove_and_end)
        yield path
    except BaseException:
        remove(path)
        raise
    finally:
        _temporaries.discard(path)
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)


def _write_temporary(
    path: Path, content: Rope | Iterable[bytes], target: Path, old: os.stat_result | None
) -> FileIdentity:
    mode = 0o600 if old else 0o666  # for a new file, the system applies the umask
    is_nameless = _can_name_later(path)
    if is_nameless:
        handle = os.open(path.parent, os.O_WRONLY | _NAMELESS, mode)
    else:
        handle = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | BINARY, mode)
    with open(handle, "wb", CHUNK_SIZE) as file:
        if isinstance(content, Rope):
            _write_rope(file, content)
        else:
            file.writelines(content)
        file.flush()
        if old:
            _copy_metadata(handle, target, old)
        os.fsync(handle)
        if is_nameless:
            _give_name(handle, path)
    return FileIdentity.of(os.stat(path))  # some file systems set the time on closing


def _can_name_later(path: Path) -> bool:
    """Tried on an empty file first, since not every file system or sandbox allows both steps."""
    if not _NAMELESS:
        return False
    try:
        with open(os.open(path.parent, os.O_WRONLY | _NAMELESS, 0o600), "wb") as trial:
            _give_name(trial.fileno(), path)
    except OSError:
        return False
    os.unlink(path)
    return True


def _give_name(handle: int, path: Path) -> None:
    os.link(f"/proc/self/fd/{handle}", path, src_dir_fd=handle)  # any `src_dir_fd` makes Python follow the link


def _write_rope(file: IO[bytes], data: Rope) -> None:
    """Raises FileChangedError unless every file that the bytes came from was one version throughout."""
    sources: set[LargeFile] = set()
    done = 0
    for source, first, last in data.pieces():
        source = underlying(source)
        if isinstance(source, LargeFile):
            sources.add(source)
        while first < last:
            progress.report("Saving", done, data.size)
            count = _copy_in_kernel(Piece(source, first, min(last, first + _STRIDE)), file, done)
            count = count or file.write(source.read(first, min(last, first + CHUNK_SIZE)))
            first, done = first + count, done + count
    for source in sources:
        source.check()


def _copy_in_kernel(piece: Piece, file: IO[bytes], position: int) -> int:
    """How many bytes were copied. Where that is none, a plain write either works or names the cause."""
    source, start, end = piece
    if not isinstance(source, LargeFile) or end - start < CHUNK_SIZE or not hasattr(os, "copy_file_range"):
        return 0
    file.flush()
    count = 0
    with suppress(OSError, ValueError):
        count = os.copy_file_range(source.file.fileno(), file.fileno(), end - start, start)
        # This starts the disk writing now, so that the flush at the end, which cannot be cancelled, is short.
        os.posix_fadvise(file.fileno(), position, count, os.POSIX_FADV_DONTNEED)
    return count


def _copy_metadata(handle: int, target: Path, old: os.stat_result) -> None:
    """The mode comes last, since a change of owner clears some of its bits."""
    if hasattr(os, "fchown"):
        for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
            with _where_allowed():
                os.fchown(handle, owner, group)
    if hasattr(os, "listxattr"):
        with _where_allowed(), suppress(FileNotFoundError):  # if it is gone, the check before the rename says so
            names = os.listxattr(target)
            for name in set(os.listxattr(handle)).difference(names):  # such as an ACL that the folder hands down
                with _where_allowed():
                    os.removexattr(handle, name)
            for name in names:
                with _where_allowed():
                    os.setxattr(handle, name, os.getxattr(target, name))
    if hasattr(os, "fchmod"):
        with _where_allowed():
            os.fchmod(handle, stat.S_IMODE(old.st_mode))


@contextmanager
def _where_allowed() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in _NOT_ALLOWED:
            raise


def _tidy_folder(folder: Path) -> None:
    """Flush the rename, and remove what killed saves left. The save is made, so nothing here may fail it."""
    with suppress(OSError):
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
    with suppress(OSError):
        for name in filter(_TEMPORARY_NAME.fullmatch, os.listdir(folder)):
            if time.time() - os.lstat(folder / name).st_mtime > _STALE_AFTER_SECONDS:
                os.unlink(folder / name)
