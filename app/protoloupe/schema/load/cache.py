"""Caches unlinked files on disk, so that an unchanged source is not compiled or scanned again.

An entry is a line with the format version and a checksum, a line of JSON, and a descriptor set. The cache is only
ever a short cut: an entry that is damaged, stale or of another version is a miss, and a failure to write is ignored.
"""

import contextlib
import functools
import hashlib
import json
import os
import sys
import tempfile
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Final

from google.protobuf.descriptor_pb2 import FileDescriptorSet

from protoloupe.schema.file_stamps import are_current, stamp
from protoloupe.schema.load.unlinked import UnlinkedFiles
from protoloupe.schema.model import SchemaProblem
from protoloupe.storage.folders import user_folder

VERSION: Final = 1
MAX_ENTRIES: Final = 100


def cached(key: Sequence[str], make: Callable[[], UnlinkedFiles]) -> UnlinkedFiles:
    facts = [*key, os.environ.get("BUF_CACHE_DIR"), *_program_stamps()]
    digest = hashlib.sha256(ascii(facts).encode()).hexdigest()[:32]
    path = user_folder("cache") / "schemas" / f"{digest}.draft"
    with contextlib.suppress(OSError):
        if unlinked := _decode(path.read_bytes()):
            return unlinked
    unlinked = make()
    if unlinked.files:
        with contextlib.suppress(OSError):
            _store(path, _encode(unlinked))
    return unlinked


def without_repeated_notes(problems: Sequence[SchemaProblem]) -> list[SchemaProblem]:
    """Keep a harmless problem only for the first file that has it, and only the first time that it comes up."""
    firsts = {problem.message: problem for problem in reversed(problems) if problem.is_harmless}
    return [each for each in problems if not each.is_harmless or (firsts[each.message] is each and _is_new(each))]


def _is_new(problem: SchemaProblem) -> bool:
    digest = hashlib.sha256(ascii([problem.file, problem.message]).encode()).hexdigest()[:32]
    path = user_folder("cache") / "noted" / digest
    if os.path.exists(path):
        return False
    with contextlib.suppress(OSError):
        _store(path, b"")
    return True


@functools.cache
def _program_stamps() -> list[str | None]:
    """Another build of Protoloupe may make more of the same source."""
    return [stamp(str(path)) for path in (sys.executable, *sorted(Path(__file__).parents[1].rglob("*.py")))]


def _first_line(body: bytes) -> bytes:
    return b"protoloupe-schema-cache %d %08x" % (VERSION, zlib.crc32(body))


def _encode(unlinked: UnlinkedFiles) -> bytes:
    facts = [
        sorted(unlinked.library_names),
        sorted(unlinked.checked_names),
        unlinked.paths,
        unlinked.problems,
        unlinked.stamps,
    ]
    body = json.dumps(facts).encode() + b"\n" + FileDescriptorSet(file=unlinked.files.values()).SerializeToString()
    return _first_line(body) + b"\n" + body


def _decode(entry: bytes) -> UnlinkedFiles | None:
    first_line, _, body = entry.partition(b"\n")
    if first_line != _first_line(body):
        return None
    facts, _, descriptors = body.partition(b"\n")
    library_names, checked_names, paths, problems, stamps = json.loads(facts)
    if not are_current(stamps):
        return None
    files = {file.name: file for file in FileDescriptorSet.FromString(descriptors).file}
    return UnlinkedFiles(
        files, set(library_names), set(checked_names), paths, [SchemaProblem(*each) for each in problems], stamps
    )


def _store(path: Path, entry: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as stream:
        stream.write(entry)
    os.replace(stream.name, path)
    for old in sorted(path.parent.iterdir(), key=os.path.getmtime)[:-MAX_ENTRIES]:
        old.unlink()
