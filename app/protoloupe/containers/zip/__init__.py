"""One member of a zip archive: `zip:MEMBER`, or with plain `zip` the one that looks most like protobuf data.

A member is judged by whether the user's type fits it, whether its name is usual for a bundled format, and its first
bytes. Of equals the first is taken: sizes would change with an edit, and the choice with them.
"""

import io
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from fnmatch import translate
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Final

from protoloupe.containers import registry
from protoloupe.containers.compression.base import (
    Compression,
    CorruptError,
    Decoder,
    Inflater,
    check_limit,
    deflate,
    packing_chunks,
)
from protoloupe.containers.probe import Soundness, examine
from protoloupe.containers.protocols import Context, Problem, Unwrapped, Wrapper
from protoloupe.containers.traits import ContainerKind
from protoloupe.errors import FormatError, LimitError
from protoloupe.storage.rope import Rope
from protoloupe.wire import codec, guess

if TYPE_CHECKING:
    from protoloupe.containers.zip.archive import Archive, Member

_STORED, _DEFLATED = 0, 8
_IS_ENCRYPTED: Final = 0x1
_LEVELS: Final = (6, 9, 3, 1)  # by bits 1 and 2 of the flags
_MAX_SAMPLED_MEMBERS: Final = 200
_SAMPLE_SIZE: Final = 4096
_BLOCK_SIZE: Final = 160 << 10
_DATABASE: Final = tuple(start for each in registry.CONTAINERS if each.has_entry_layers for start in each.signatures)
_IWORK_MEMBER: Final = "*/index/*.iwa"  # not read, but it is what tells an iWork document from any other zip


class _Deflate(Compression):
    name = "zip"
    has_signature = False

    def __init__(self, level: int) -> None:
        self._level = level

    def starts_member(self, head: bytes) -> bool:
        return bool(head)

    def decoder(self) -> Decoder:
        return Inflater(-zlib.MAX_WBITS)

    def encode(self, data: Rope, old: Rope | None) -> Iterator[bytes]:
        return deflate(packing_chunks(data), self._level, -zlib.MAX_WBITS)


class Zip(Wrapper):
    """The container whose content is one member of a zip archive."""

    def unwrap(self, data: Rope, context: Context) -> Unwrapped:
        from protoloupe.containers.zip.archive import Archive

        archive = Archive(data)
        fitting = _fitting_members(archive, context)
        member = _chosen_member(archive, fitting, context.argument)
        return replace(
            open_member(archive, member, context),
            lasting_name=f"{self.name}:{member.name}",
            note=member.name,
            signature="the archive's signature, so it must be signed again" if archive.is_signed else "",
            choices=[f"{self.name}:{other.name}" for other in fitting if other is not member],
            members=lambda: self._members(archive, fitting, context),
        )

    def _members(self, archive: "Archive", fitting: list["Member"], context: Context) -> Iterator[tuple[str, Rope]]:
        """Those that fit, then any of a large archive that were not sampled and start as a message does."""
        is_large, known = len(archive.members) > _MAX_SAMPLED_MEMBERS, set(fitting)
        others = (each for each in archive.members if is_large and each.size and each not in known)
        for member in chain(fitting, (each for each in others if _starts_as_message(*_sample(archive, each)))):
            with suppress(FormatError, LimitError):
                yield f"{self.name}:{member.name}", open_member(archive, member, context).data

    def wrap(self, data: Rope, context: Context) -> Rope:
        import zipfile

        from protoloupe.containers.zip.archive import Archive

        empty = io.BytesIO()
        with zipfile.ZipFile(empty, "w") as writer:
            writer.writestr(zipfile.ZipInfo(context.argument or "message.pb"), b"", zipfile.ZIP_DEFLATED)
        archive = Archive(Rope(empty.getvalue()))
        return archive.replaced(archive.members[0], data, _Deflate(_LEVELS[0]).wrap(data, context))


def open_member(archive: "Archive", member: "Member", context: Context) -> Unwrapped:
    """Raises FormatError or LimitError if nothing of it can be read."""
    from protoloupe.containers.zip.archive import crc_of

    if member.flags & _IS_ENCRYPTED or member.method not in (_STORED, _DEFLATED):
        reason = "is encrypted" if member.flags & _IS_ENCRYPTED else "is packed with a method other than deflate"
        raise FormatError(f"the zip member {member.name!r} {reason}; extract it first")
    inner = Unwrapped(archive.packed(member), lambda same: same)
    if member.method == _DEFLATED:
        check_limit("zip", member.size, context)
        inner = _Deflate(_LEVELS[member.flags >> 1 & 3]).unwrap(inner.data, context)
    problems = inner.problems
    # A large stored member opens without being read, so its checksum is left alone.
    if not problems and (member.method or member.size <= 16 << 20) and crc_of(inner.data) != member.crc:
        problems = [Problem(f"the checksum of the zip member {member.name!r} is wrong")]
    return replace(inner.inside(partial(archive.replaced, member)), problems=problems)


def _chosen_member(archive: "Archive", fitting: list["Member"], wanted: str) -> "Member":
    files = [member for member in archive.members if not member.name.endswith("/")]
    if wanted:
        ending = "/" + wanted.strip().replace("\\", "/").lower()
        found = [member for member in files if wanted in (member.name, member.dos_name)][-1:]
        found = found or [member for member in files if f"/{member.name.lower()}".endswith(ending)]
        problem = f"has {'several members' if found else 'no member'} named {wanted!r}"
    else:
        found = fitting[:1] or files
        problem = "has no member that looks like protobuf data"
    if len(found) == 1:
        return found[0]
    names = ", ".join(repr(member.name) for member in (found or files)[:5])
    advice = f"; choose one with zip:MEMBER, such as {names}" if names else ""
    raise FormatError(f"the zip archive {problem}{advice}")


def _fitting_members(archive: "Archive", context: Context) -> list["Member"]:
    """Best first."""
    patterns = {pattern for format in context.registry.formats for pattern in format.file_patterns}
    main_member = _any_of(each for each in (*patterns, _IWORK_MEMBER) if "/" in each)
    usual_name = _any_of(each for each in patterns if not each.endswith(".json"))

    def name_fit(member: "Member") -> int:
        """2 for a format's main member, 1 for a usual name. Most files that end in .json are not protobuf data."""
        path = f"/{member.name.lower()}"
        return 2 if main_member.match(path) else bool(usual_name.match(path.rpartition("/")[2]))

    files = [member for member in archive.members if member.size and not member.name.startswith("__MACOSX/")]
    named = sorted(((name_fit(member), member) for member in files), key=lambda pair: -pair[0])
    fits = {member: _member_fit(archive, member, fit, context) for fit, member in named[:_MAX_SAMPLED_MEMBERS]}
    return sorted((member for member, fit in fits.items() if any(fit)), key=fits.__getitem__, reverse=True)


def _member_fit(archive: "Archive", member: "Member", name_fit: int, context: Context) -> tuple[float, ...]:
    """What speaks for a member, the weightiest first."""
    type_name = context.message_type.name.lower() if context.message_type else None
    sample, size = _sample(archive, member)
    is_message = _starts_as_message(sample, size)
    is_readable = is_message or guess.is_text(sample, size)
    type_fit = context.type_fit(Rope(sample)) if context.type_fit and is_readable else 0.0
    is_namesake = bool(type_fit and type_name and type_name in member.name.lower())
    is_rich = is_message and _holds_more_than_numbers(sample)
    return type_fit, is_namesake, name_fit, is_message, is_rich, sample.startswith(_DATABASE)


def _any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, sorted(patterns))))


def _sample(archive: "Archive", member: "Member") -> tuple[bytes, int]:
    """The start of the member's content, unpacked if it is compressed again, and the most that its size may be."""
    try:
        packed = archive.packed(member)
        sample = packed.read(0, _SAMPLE_SIZE) if member.method in (_STORED, _DEFLATED) else b""
        if member.method == _DEFLATED:
            sample = zlib.decompressobj(-zlib.MAX_WBITS).decompress(sample, _SAMPLE_SIZE)
        for traits in registry.of_kind(ContainerKind.COMPRESSION):
            if sample.startswith(traits.signatures) and isinstance(inner := traits.container, Compression):
                is_stored = member.method == _STORED  # zstd gives nothing before the end of a block
                unpacked = next(inner.decoder().feed(packed.read(0, _BLOCK_SIZE) if is_stored else sample), b"")
                is_whole = member.size <= _SAMPLE_SIZE and len(unpacked) <= _SAMPLE_SIZE
                return unpacked[:_SAMPLE_SIZE], len(unpacked) if is_whole else sys.maxsize
    except (FormatError, CorruptError, zlib.error):
        return b"", 0
    is_readable = guess.is_text(sample, member.size) or sample.startswith(_DATABASE)
    if member.method == _STORED and not is_readable and examine(packed) is not Soundness.WHOLE:
        return b"", 0
    return sample, member.size


def _starts_as_message(sample: bytes, size: int) -> bool:
    return bool(sample) and sample[0] < 0x40 and guess.guess_payload(sample, size) == "message"


def _holds_more_than_numbers(sample: bytes) -> bool:
    """A member with only a version number is seldom the one that is meant."""
    try:
        return any(field.wire_type == codec.LENGTH_DELIMITED for field in codec.decode_fields(sample))
    except FormatError:  # a field that goes on past the sample
        return True
