"""Copying a folder whole, so that the copy appears with its edits or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from protoloupe import progress
from protoloupe.errors import FileError
from protoloupe.storage.saving import unused_name


@contextmanager
def copying_folder(source: Path, target: Path) -> Iterator[Path]:
    """Gives the copy under a temporary name. Once it is edited, it takes the target's name."""
    target = Path(os.path.realpath(target))
    copy = unused_name(target.parent)
    try:
        if target.is_relative_to(os.path.realpath(source)):
            raise FileError(f"cannot copy {source} into itself: choose a place outside it")
        if os.path.lexists(target) and not (target.is_dir() and not any(target.iterdir())):
            raise FileError(f"{target} is there already: a folder is copied to a new name, or to an empty folder")
        _copy_folder(source, copy)
        yield copy
        os.replace(copy, target)
    except OSError as error:
        raise FileError(f"cannot save {target}: {error.strerror}") from error
    finally:
        shutil.rmtree(copy, ignore_errors=True)


def _copy_folder(source: Path, target: Path) -> None:
    """A link to a file becomes a copy of it, so that no edit of the copy reaches the original."""
    pending = [(source, target)]
    while pending:
        source, target = pending.pop()
        target.mkdir()
        for path in source.iterdir():
            progress.report("Copying")
            if path.is_file():
                shutil.copy2(path, target / path.name)
            elif path.is_symlink():
                (target / path.name).symlink_to(path.readlink())
            elif path.is_dir():
                pending.append((path, target / path.name))
