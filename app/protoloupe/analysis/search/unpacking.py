"""What a value may hide from a search: text or bytes that are compressed, encoded or escaped inside it.

A field that holds a whole message in layers is opened as that message. This is for the rest, such as gzipped JSON, a
token's base64 or a URL's percent signs. Where no path leads into those, a match names the field around it.
"""

from __future__ import annotations

import base64
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Final
from urllib.parse import unquote_to_bytes

from protoloupe import progress
from protoloupe.containers import registry
from protoloupe.containers.protocols import Context
from protoloupe.containers.traits import ContainerKind, ContainerTraits
from protoloupe.errors import FormatError, LimitError
from protoloupe.storage.rope import Rope
from protoloupe.wire import guess

MAX_SIZE: Final = 64 << 20  # of a value, and of each thing that it unpacks to
_MAX_DEPTH: Final = 4
_COMPRESSIONS: Final = registry.of_kind(ContainerKind.COMPRESSION)
_ENCODINGS: Final = [each for each in registry.of_kind(ContainerKind.ENCODING) if not each.is_last_resort]
PATH_LAYERS: Final = frozenset(each.name for each in (*_COMPRESSIONS, *_ENCODINGS))  # a path can lead through these
_BASE64_RUNS: Final = (re.compile(rb"[A-Za-z0-9+/]{8,}(?:\r?\n[A-Za-z0-9+/]+)*"), re.compile(rb"[\w-]{8,}"))
_HEX_RUN: Final = re.compile(rb"(?:[0-9a-fA-F]{2}){6,}")
_JSON_ESCAPES: Final = re.compile(rb'(?:\\u[0-9a-fA-F]{4}|\\["\\/nrt])+')


def marked_packing(data: Rope) -> ContainerTraits | None:
    """The compression or archive that data surely is."""
    packings = registry.of_kind(ContainerKind.COMPRESSION, ContainerKind.ARCHIVE)
    return next((each for each in packings if not each.is_last_resort and each.score(data) >= 1), None)


def hidden_contents(data: Rope, context: Context, troubles: list[str]) -> Iterator[tuple[tuple[str, ...], bytes]]:
    """Whatever the data unpacks to, each with the layers around it, from the outside in. Some of it is noise.

    `troubles` takes the reason wherever something that is surely packed does not unpack whole.
    """
    context = replace(context, max_unpacked=min(context.max_unpacked, MAX_SIZE))
    if data.size > MAX_SIZE:
        troubles.append(f"only its first {MAX_SIZE >> 20} MiB are unpacked")
    return _contents(data.read(0, MAX_SIZE), context, (), set(), troubles)


def _contents(
    data: bytes, context: Context, around: tuple[str, ...], seen: set[int], troubles: list[str]
) -> Iterator[tuple[tuple[str, ...], bytes]]:
    for layer, content in _unpacked_once(data, context, troubles):
        progress.report("Searching", 0, 0)
        if content and content != data and hash(content) not in seen:
            seen.add(hash(content))
            yield (*around, layer), content
            if len(around) + 1 < _MAX_DEPTH:
                # Undoing escapes in binary data breaks it, which is no fault of the data.
                yield from _contents(content, context, (*around, layer), seen, troubles if layer in PATH_LAYERS else [])


def _unpacked_once(data: bytes, context: Context, troubles: list[str]) -> Iterator[tuple[str, bytes]]:
    if not guess.is_text(data[: guess.SAMPLE_SIZE], len(data)):
        yield from _decompressed(Rope(data), context, troubles)
        if b"\0" in data:
            yield from (("UTF-16", data.decode(order, "ignore").encode()) for order in ("utf-16-le", "utf-16-be"))
    for digits in _HEX_RUN.finditer(data):
        yield "hex", bytes.fromhex(digits[0].decode())
    for run in _base64_runs(data):
        for letters in (b"".join(run.split()), *run.split()[1:]):  # wrapped lines, or one value on each
            yield "base64", base64.urlsafe_b64decode(letters[: len(letters) - (len(letters) % 4 == 1)] + b"==")
    yield "url", unquote_to_bytes(data)
    yield "url", unquote_to_bytes(data.replace(b"+", b" "))
    yield "JSON", _JSON_ESCAPES.sub(_unescaped, data)


def _base64_runs(data: bytes) -> list[bytes]:
    """In either alphabet. Of two that start together, the shorter would only decode to a cut-off copy."""
    runs: dict[int, bytes] = {}
    for pattern in _BASE64_RUNS:
        for run in pattern.finditer(data):
            runs[run.start()] = max(runs.get(run.start(), b""), run[0], key=len)
    return [runs[start] for start in sorted(runs)]


def _decompressed(data: Rope, context: Context, troubles: list[str]) -> Iterator[tuple[str, bytes]]:
    for traits in _COMPRESSIONS:
        if score := traits.score(data):
            # Noise may look like a method that has no signature.
            note = troubles.append if score >= 1 and traits.signatures else lambda reason: None
            with _noting_failure(note):
                unwrapped = traits.wrapper.unwrap(data, context)
                for problem in unwrapped.problems:
                    if problem.is_damage:
                        note(problem.message)
                yield traits.name, unwrapped.data.read()
    if registry.traits_of("zip").score(data):
        from protoloupe.containers.zip import open_member
        from protoloupe.containers.zip.archive import Archive

        with _noting_failure(troubles.append):
            archive = Archive(data)
            for member in archive.members:
                with _noting_failure(troubles.append):
                    yield f"zip:{member.name}", open_member(archive, member, context).data.read()


@contextmanager
def _noting_failure(note: Callable[[str], None]) -> Iterator[None]:
    try:
        yield
    except (FormatError, LimitError) as error:
        note(str(error))


def _unescaped(escapes: re.Match[bytes]) -> bytes:
    import json

    text: str = json.loads(b'"' + escapes[0] + b'"')
    return text.encode("utf-8", "replace")
