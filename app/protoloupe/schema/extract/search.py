"""The search through a file, a folder or an archive. What a file is follows from its content, never from its name.

Bytes flow through in pieces, so memory stays bounded whatever the size. Nothing is unpacked under its own name, and
all that one file unpacks to counts against one limit.
"""

import io
import os
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, Final, cast

import webencodings

from protoloupe import progress
from protoloupe.errors import LimitError, SchemaError
from protoloupe.schema.extract import bytecode, cpp_header, dart, java_source, literals
from protoloupe.schema.extract.carving import (
    GZIP_MAGIC,
    MAX_DESCRIPTOR_SIZE,
    CarvedDescriptor,
    carve,
    carve_literal,
    inflate_descriptors,
)
from protoloupe.schema.extract.findings import ExtractedSchema, Findings, SourceCode
from protoloupe.schema.extract.javascript import decoders, google_protobuf, protobuf_js_json, protobuf_ts, ts_proto

MAX_UNPACKED: Final = 2 << 30
MAX_ARCHIVE_DEPTH: Final = 4
MAX_SOURCE_SIZE: Final = 64 << 20

_PIECE_SIZE: Final = 1 << 20
_NAME_MARGIN: Final = 2048
_CODE_READERS: Final = (
    cpp_header.read,
    java_source.read,
    dart.read,
    decoders.read,
    protobuf_js_json.read,
    protobuf_ts.read,
    ts_proto.read,
    google_protobuf.read,
)


def extract_schema(path: Path) -> ExtractedSchema:
    """The schema in a file, or in the files of a folder. Raises SchemaError if there is none."""
    findings = Findings()
    if path.is_dir():
        for file in _files_under(path):
            try:
                _search_file(file, file.relative_to(path).as_posix(), findings)
            except (SchemaError, LimitError) as error:
                findings.warn(str(error))
    else:
        _search_file(path, path.name, findings)
        companion = path.with_name(path.name.replace(".pbjson.", ".pb."))  # only this one states a Dart file's package
        if companion != path and companion.is_file():
            _search_file(companion, companion.name, findings)
    return _conclude(findings, path.name or str(path))


def extract_from_bytes(data: bytes, name: str) -> ExtractedSchema:
    """As `extract_schema`. The name appears in messages, and names the .proto file where the source does not."""
    findings = Findings()
    _Search(findings, name).stream(io.BytesIO(data), name, depth=0)
    return _conclude(findings, name)


def _files_under(root: Path) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        yield from (path for name in sorted(names) if (path := Path(folder, name)).is_file())


def _search_file(path: Path, name: str, findings: Findings) -> None:
    name = name.encode("utf-8", "replace").decode()
    try:
        if path.exists() and not path.is_file():
            raise SchemaError(f"{name} is not a regular file")
        with path.open("rb") as stream:
            _Search(findings, name).stream(stream, name, depth=0)
    except OSError as error:
        raise SchemaError(f"{name} cannot be read: {error.strerror or error}") from error


def _conclude(findings: Findings, name: str) -> ExtractedSchema:
    extracted = findings.result()
    if not extracted.files:
        cause = "; ".join(extracted.warnings[:3]) or (
            "it holds no whole or partial descriptor, and is no generated C++ header, Java class or JavaScript decoder "
            "(programs built for the lite runtime and older Ruby code embed none)"
        )
        raise SchemaError(f"no schema was found in {name}: {cause}")
    return extracted


class _Search:
    """The search of one file, with all that is packed in it."""

    def __init__(self, findings: Findings, name: str) -> None:
        self._findings = findings
        self._name = name
        self._unpacked = 0

    def stream(self, stream: IO[bytes], name: str, depth: int) -> None:
        pieces = self._pieces(stream, name, depth)
        head = next(pieces, b"")
        pieces = chain([head], pieces)
        is_zip = head.startswith(b"PK\x03\x04") or (head.startswith((b"#!", b"JM")) and b"PK\x03\x04" in head[:65536])
        is_gzip, is_tar = head.startswith(GZIP_MAGIC), head[257:262] == b"ustar"
        if not (is_zip or is_gzip or is_tar):
            self._plain(head, pieces, name)
        elif depth >= MAX_ARCHIVE_DEPTH:
            self._findings.warn(f"{name} was skipped: archives are opened {MAX_ARCHIVE_DEPTH} levels deep")
        else:
            with _seekable(stream if depth == 0 else None, pieces) as archive, self._tolerating_damage(name):
                unpack = self._zip if is_zip else self._gzip if is_gzip else self._tar
                unpack(archive, name, depth + 1)

    def _pieces(self, stream: IO[bytes], name: str, depth: int) -> Iterator[bytes]:
        while piece := stream.read(_PIECE_SIZE):
            progress.report(f"Searching {name}")
            if depth:
                self._count_unpacked(len(piece))
            yield piece

    def _count_unpacked(self, size: int) -> None:
        self._unpacked += size
        self._refuse_past_limit(self._unpacked)

    def _refuse_past_limit(self, size: int) -> None:
        if size > MAX_UNPACKED:
            raise LimitError(f"{self._name} unpacks to more than the limit of {MAX_UNPACKED >> 20:,} MiB")

    @contextmanager
    def _tolerating_damage(self, name: str) -> Iterator[None]:
        import lzma
        import tarfile
        import zipfile

        try:
            yield
        except (zipfile.BadZipFile, tarfile.TarError, lzma.LZMAError, zlib.error, EOFError, OSError) as error:
            self._findings.warn(f"{name} is damaged or cut short ({error})")
        except (RuntimeError, ValueError, OverflowError) as error:  # encrypted, an unknown method, or absurd offsets
            self._findings.warn(f"{name} cannot be unpacked ({error})")

    def _zip(self, stream: IO[bytes], name: str, depth: int) -> None:
        import zipfile

        with zipfile.ZipFile(stream) as archive:
            self._refuse_past_limit(self._unpacked + sum(member.file_size for member in archive.infolist()))
            for member in archive.infolist():
                inner = f"{name}/{member.filename}"
                if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    # zipfile puts no bound on what the other methods give in one step.
                    self._findings.warn(f"{name} has members that were skipped: they are neither stored nor deflated")
                elif member.flag_bits & 1:
                    self._findings.warn(f"{name} has members that were skipped: they are encrypted")
                else:
                    with self._tolerating_damage(inner), archive.open(member) as content:
                        self.stream(content, inner, depth)

    def _gzip(self, stream: IO[bytes], name: str, depth: int) -> None:
        import gzip

        with gzip.open(stream) as content:
            self.stream(cast("IO[bytes]", content), name, depth)

    def _tar(self, stream: IO[bytes], name: str, depth: int) -> None:
        import tarfile

        with tarfile.open(fileobj=stream, mode="r:") as archive:
            for member in archive:
                if member.isfile() and (content := archive.extractfile(member)):
                    self._refuse_past_limit(self._unpacked + member.size)
                    self.stream(content, f"{name}/{member.name}".encode("utf-8", "replace").decode(), depth)

    def _plain(self, head: bytes, pieces: Iterator[bytes], name: str) -> None:
        opening = _decode(head[:256])
        is_php = opening.lstrip().startswith("<?php")
        is_text = is_php or "\0" not in opening
        if is_text or bytecode.is_java_class(head) or bytecode.is_python_bytecode(head) or bytecode.is_assembly(head):
            data = _gather(pieces, MAX_SOURCE_SIZE + 1)
            pieces = chain([data], pieces)
            if len(data) > MAX_SOURCE_SIZE:
                self._findings.warn(f"{name} was only scanned: code is read up to {MAX_SOURCE_SIZE >> 20} MiB")
            elif bytecode.is_java_class(head):
                return self._add(carve(bytecode.java_strings(data)) if b".proto" in data else (), name)
            elif is_php:
                source = data if b"<?php" in head[:256] else _decode(data).encode()
                self._constants(literals.raw_php_constants(source), name)
                return self._constants(literals.constants_in(_decode(data)), name)
            elif is_text:
                self._code(SourceCode(name, _decode(data)))
            else:
                strings = bytecode.assembly_strings if bytecode.is_assembly(head) else bytecode.python_strings
                for text in strings(data):
                    self._add(carve(text), name)
        return self._binary(pieces, name)

    def _code(self, source: SourceCode) -> None:
        self._constants(literals.constants_in(source.text), source.name)
        for read in _CODE_READERS:
            read(source, self._findings)

    def _constants(self, constants: Iterable[literals.Constant], name: str) -> None:
        for data, is_cut in constants:
            for plain in (
                inflate_descriptors(data, self._count_unpacked, stop=1) if data.startswith(GZIP_MAGIC) else [data]
            ):
                self._add(carve_literal(plain, is_cut), name)

    def _binary(self, pieces: Iterator[bytes], name: str) -> None:
        """Windows overlap by the size of the largest descriptor, so each lies whole in the one where it starts."""
        window = b""
        while True:
            more = _gather(pieces, 2 * MAX_DESCRIPTOR_SIZE)
            window += more
            is_last = len(more) < 2 * MAX_DESCRIPTOR_SIZE
            stop = len(window) if is_last else len(window) - MAX_DESCRIPTOR_SIZE
            self._add(carve(window, stop), name)
            for inflated in inflate_descriptors(window, self._count_unpacked, stop):
                self._add(carve(inflated), name)
            if is_last:
                return
            window = window[stop - _NAME_MARGIN :]

    def _add(self, found: Iterable[CarvedDescriptor], name: str) -> None:
        for carved in found:
            self._findings.add(carved, name)


def _decode(data: bytes) -> str:
    text: str = webencodings.decode(data, "utf-8", errors="replace")[0]
    return text


def _gather(pieces: Iterator[bytes], size: int) -> bytes:
    """Pieces up to the one that reaches this size."""
    taken: list[bytes] = []
    while size > 0 and (piece := next(pieces, b"")):
        taken.append(piece)
        size -= len(piece)
    return b"".join(taken)


@contextmanager
def _seekable(stream: IO[bytes] | None, pieces: Iterator[bytes]) -> Iterator[IO[bytes]]:
    """The stream itself where it is a real file, or else a copy of its pieces."""
    if stream:
        stream.seek(0)
        yield stream
        return
    with tempfile.SpooledTemporaryFile(MAX_SOURCE_SIZE) as copy:
        for piece in pieces:
            copy.write(piece)
        copy.seek(0)
        yield copy
