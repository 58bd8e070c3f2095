"""A zip archive's directory, and the archive with one member's content replaced.

`zipfile` cannot copy members as they are. Here all other bytes stay, but for the offsets in the directory and,
where members are aligned, the padding in the next member's header.
"""

import math
import struct
import zlib
from collections.abc import Iterator
from typing import Final, NamedTuple

from protoloupe import progress
from protoloupe.errors import FormatError
from protoloupe.storage.rope import Rope

_LOCAL_SIZE, _ENTRY_SIZE, _END_SIZE, _LOCATOR_SIZE, _END64_SIZE = 30, 46, 22, 20, 56
_WIDE: Final = 0xFFFFFFFF  # stands for a value that is in a zip64 record
_ZIP64_EXTRA: Final = 1
_UNICODE_NAME_EXTRA: Final = 0x7075
_PADDING_EXTRAS: Final = (0x4246, 0xD935, 0)  # PyTorch's, Android's, and plain zeros
_HAS_DESCRIPTOR, _IS_UTF8 = 0x8, 0x800
_PAGE_SIZE: Final = 4096
_MAX_ALIGNMENT: Final = 65536
_MAX_DIRECTORY_SIZE: Final = 256 << 20


class Member(NamedTuple):
    """One file of a zip archive, as its central directory lists it."""

    name: str
    flags: int
    method: int
    crc: int
    size: int
    packed_size: int
    offset: int
    entry: bytes

    @property
    def dos_name(self) -> str:
        """The name as programs show it that take every name without the UTF-8 flag for code page 437."""
        return self.entry[_ENTRY_SIZE : _ENTRY_SIZE + int.from_bytes(self.entry[28:30], "little")].decode("cp437")


class Archive:
    """A zip archive, whose members can be read or replaced one at a time."""

    def __init__(self, data: Rope) -> None:
        self.data = data
        try:
            self._find_directory()
            self.members = list(self._read_directory())
        except struct.error as error:
            raise FormatError("the directory of the zip archive is damaged") from error

    @property
    def is_signed(self) -> bool:
        """As a jar or an app bundle is, as an APK is, or as an Android update is."""
        names = (member.name.upper() for member in self.members)
        if any(name.startswith("META-INF/") and name.endswith((".SF", "/OTACERT")) for name in names):
            return True
        return self.data.read(max(self._directory - 16, 0), self._directory) == b"APK Sig Block 42"

    def _find_directory(self) -> None:
        tail_start = max(0, self.data.size - _END_SIZE - 0xFFFF)
        found = self.data.read(tail_start).rfind(b"PK\5\6")
        if found < 0:
            raise FormatError("the data has no zip directory at its end: it is cut off, or is not a zip archive")
        self._end = tail_start + found
        self._end64: int | None = None
        self._directory_size, self._directory = struct.unpack("<II", self.data.read(self._end + 12, self._end + 20))
        locator = self.data.read(max(0, self._end - _LOCATOR_SIZE), self._end)
        if locator.startswith(b"PK\6\7"):
            self._end64 = end64 = struct.unpack_from("<Q", locator, 8)[0]
            self._directory_size, self._directory = struct.unpack("<QQ", self.data.read(end64 + 40, end64 + 56))
        if self._directory + self._directory_size > self._end or self._directory_size > _MAX_DIRECTORY_SIZE:
            raise struct.error

    def _read_directory(self) -> Iterator[Member]:
        directory = self.data.read(self._directory, self._directory + self._directory_size)
        at = 0
        while at < len(directory):
            progress.report("Reading the zip directory", at, len(directory))
            magic, flags, method, crc, packed_size, size, *lengths, offset = struct.unpack_from(
                "<4s4xHH4xIIIHHH8xI", directory, at
            )
            if magic != b"PK\1\2":
                raise struct.error
            entry = directory[at : at + _ENTRY_SIZE + sum(lengths)]
            name_end = _ENTRY_SIZE + lengths[0]
            numbers = [size, packed_size, offset]
            extras = dict(_extras(entry[name_end : name_end + lengths[1]]))
            if _WIDE in numbers:
                wide = extras.get(_ZIP64_EXTRA, b"")
                values = list(struct.unpack_from(f"<{numbers.count(_WIDE)}Q", wide, 4))
                numbers = [values.pop(0) if number == _WIDE else number for number in numbers]
            name = _name(entry[_ENTRY_SIZE:name_end], flags, extras.get(_UNICODE_NAME_EXTRA, b""))
            yield Member(name, flags, method, crc, numbers[0], numbers[1], numbers[2], entry)
            at += len(entry)

    def _local_header(self, member: Member) -> bytes:
        fixed = self.data.read(member.offset, member.offset + _LOCAL_SIZE)
        if len(fixed) < _LOCAL_SIZE or not fixed.startswith(b"PK\3\4"):
            raise FormatError(f"the header of the zip member {member.name!r} is damaged")
        return self.data.read(member.offset, member.offset + _LOCAL_SIZE + sum(struct.unpack("<HH", fixed[26:])))

    def packed(self, member: Member) -> Rope:
        start = member.offset + len(self._local_header(member))
        return self.data.slice(start, start + member.packed_size)

    def replaced(self, member: Member, content: Rope, packed: Rope) -> Rope:
        edited = member._replace(crc=crc_of(content), size=content.size, packed_size=packed.size)
        header = self._local_header(member)
        end = member.offset + len(header) + member.packed_size
        later = sorted((other for other in self.members if other.offset > member.offset), key=lambda m: m.offset)
        next_offset = later[0].offset if later else self._directory
        between = self.data.read(end, min(next_offset, end + 24))
        header, descriptor = _renewed_local(header, between, edited)
        body = self.data.slice(0, member.offset) + Rope(header) + packed + Rope(descriptor)
        body += self.data.slice(end + len(between), next_offset)
        moved = {member.offset: edited}
        if later:
            moved[next_offset] = later[0]._replace(offset=body.size)
            old_header = self._local_header(later[0])
            body += Rope(_padded(old_header, next_offset - body.size, self._alignment(later)))
            body += self.data.slice(next_offset + len(old_header), self._directory)
            moved |= {m.offset: m._replace(offset=m.offset + body.size - self._directory) for m in later[1:]}
        directory = b"".join(_renewed_entry(moved[m.offset]) if m.offset in moved else m.entry for m in self.members)
        return body + Rope(directory + self._renewed_end(body.size, len(directory)))

    def _alignment(self, later: list[Member]) -> int:
        """The power of two by whose multiples the later members may move, so that each keeps its own alignment.

        Any offset is a multiple of something. It counts where all stored members share it by more than chance, where
        it is a page's, or where the member was padded to reach it.
        """
        stored = [member for member in self.members if not member.method and not member.name.endswith("/")]
        moving = set(stored) & set(later)
        if not moving:
            return 1
        own, padding = {}, {}
        for member in stored:
            progress.report("Reading the zip directory")
            header = self._local_header(member)
            own[member] = math.gcd(member.offset + len(header), _MAX_ALIGNMENT)
            extras = _extras(_split_local(header)[1])
            padding[member] = sum(len(record) for kind, record in extras if kind in _PADDING_EXTRAS)
        filled = [own[member] for member in stored if member.size]
        shared = min(filled, default=1)
        is_apk = any(member.name == "AndroidManifest.xml" for member in self.members)
        if not (is_apk or any(padding.values()) or (shared.bit_length() - 1) * len(filled) >= 6):
            shared = 1
        elif filled.count(shared) < 2:  # too few to tell what is meant from what is luck
            return max(own[member] for member in moving)
        wider = (own[member] for member in moving if own[member] >= _PAGE_SIZE or padding[member] >= shared + 6)
        return max(shared, *wider, 1)

    def _renewed_end(self, start: int, size: int) -> bytes:
        end = bytearray(self.data.read(self._end))
        for at, value in ((12, size), (16, start)):
            if end[at : at + 4] != b"\xff" * 4:
                struct.pack_into("<I", end, at, min(value, _WIDE))
        if self._end64 is not None:
            end64 = bytearray(self.data.read(self._end64, self._end - _LOCATOR_SIZE))
        elif start >= _WIDE:
            count = len(self.members)
            end64 = bytearray(struct.pack("<4sQHH8xQQ16x", b"PK\6\6", _END64_SIZE - 12, 45, 45, count, count))
        else:
            return bytes(end)
        struct.pack_into("<QQ", end64, 40, size, start)
        return bytes(end64 + struct.pack("<4sIQI", b"PK\6\7", 0, start + size, 1) + end)


def crc_of(content: Rope) -> int:
    crc = 0
    for chunk in content.chunks("Computing a checksum"):
        crc = zlib.crc32(chunk, crc)
    return crc


def _name(raw: bytes, flags: int, unicode_record: bytes) -> str:
    """Info-ZIP writes UTF-8 without the flag for it: in the name itself on Unix, and in an extra record on Windows."""
    if unicode_record[5:9] == struct.pack("<I", zlib.crc32(raw)):
        return unicode_record[9:].decode("utf-8", "replace")
    try:
        return raw.decode("utf-8", "replace" if flags & _IS_UTF8 else "strict")
    except UnicodeDecodeError:
        return raw.decode("cp437")


def _extras(extra: bytes) -> Iterator[tuple[int, bytes]]:
    """Each record's id, and the whole record."""
    while extra:
        size = 4 + int.from_bytes(extra[2:4], "little")
        yield int.from_bytes(extra[:2], "little"), extra[:size]
        extra = extra[size:]


def _with_wide_values(extra: bytes, values: list[int]) -> bytes:
    """The extra field with these values in its zip64 record, which stays in its place."""
    if not values:
        return extra
    record = struct.pack(f"<HH{len(values)}Q", _ZIP64_EXTRA, 8 * len(values), *values)
    old = dict(_extras(extra)).get(_ZIP64_EXTRA)
    return extra.replace(old, record, 1) if old else record + extra


def _renewed_entry(member: Member) -> bytes:
    entry = bytearray(member.entry)
    wide = []
    for at, value in ((24, member.size), (20, member.packed_size), (42, member.offset)):
        if value >= _WIDE or entry[at : at + 4] == b"\xff" * 4:
            wide.append(value)
            value = _WIDE
        struct.pack_into("<I", entry, at, value)
    name_size, extra_size = struct.unpack_from("<HH", entry, 28)
    span = slice(_ENTRY_SIZE + name_size, _ENTRY_SIZE + name_size + extra_size)
    entry[span] = extra = _with_wide_values(member.entry[span], wide)
    struct.pack_into("<I", entry, 16, member.crc)
    struct.pack_into("<H", entry, 30, len(extra))
    return bytes(entry)


def _split_local(header: bytes) -> tuple[bytes, bytes]:
    name_end = _LOCAL_SIZE + int.from_bytes(header[26:28], "little")
    return header[:name_end], header[name_end:]


def _joined_local(start: bytes, extra: bytes) -> bytes:
    return start[:28] + len(extra).to_bytes(2, "little") + start[_LOCAL_SIZE:] + extra


def _renewed_local(header: bytes, after: bytes, member: Member) -> tuple[bytes, bytes]:
    """The member's header, and the bytes after its content, which may start with a data descriptor."""
    start, extra = _split_local(header)
    was_wide = _ZIP64_EXTRA in dict(_extras(extra))
    is_wide = was_wide or max(member.size, member.packed_size) >= _WIDE
    if member.flags & _HAS_DESCRIPTOR:
        signature = after[:4] if after.startswith(b"PK\7\x08") else b""
        old_size = len(signature) + (20 if len(after) >= len(signature) + 20 else 12)
        layout = "<IQQ" if is_wide or old_size > 16 else "<III"
        after = signature + struct.pack(layout, member.crc, member.packed_size, member.size) + after[old_size:]
        if not any(start[14:18]) and is_wide == was_wide:
            return header, after
    sizes = (_WIDE, _WIDE) if is_wide else (member.packed_size, member.size)
    extra = _with_wide_values(extra, [member.size, member.packed_size] if is_wide else [])
    return _joined_local(start[:14] + struct.pack("<III", member.crc, *sizes) + start[26:], extra), after


def _padded(header: bytes, growth: int, alignment: int) -> bytes:
    """A local header that is longer by `growth`, give or take multiples of the alignment."""
    if not growth % alignment:
        return header
    start, extra = _split_local(header)
    kept = b"".join(record for kind, record in _extras(extra) if kind not in _PADDING_EXTRAS)
    size = (len(extra) + growth - len(kept) - 4) % alignment
    if len(kept) + 4 + size > 0xFFFF:  # more than a header holds
        return _padded(header, growth, alignment // 2) if alignment > 1 else header
    return _joined_local(start, kept + struct.pack("<HH", _PADDING_EXTRAS[0], size) + b"Z" * size)
