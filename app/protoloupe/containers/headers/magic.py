"""Files laid out as magic bytes, lengths, one message and the rest: Chrome extensions and Android update payloads."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, Literal, NamedTuple

from protoloupe.containers.protocols import Context, Problem, Unwrapped, Wrapper
from protoloupe.errors import FormatError
from protoloupe.storage.rope import Rope

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor


class HeaderLayout(NamedTuple):
    """One version of such a file. The message's length follows the magic bytes."""

    magic: bytes  # with the version
    length_size: int
    byte_order: Literal["big", "little"]
    message_start: int
    type_name: str
    title: str


_MANIFEST: Final = "chromeos_update_engine.DeltaArchiveManifest"

# By the layer's name, newest first. Offsets in the rest count from the message's end, so only its length ever changes.
LAYOUTS: Final = {
    "crx": (HeaderLayout(b"Cr24\3\0\0\0", 4, "little", 12, "crx_file.CrxFileHeader", "a Chrome extension's header"),),
    "ota": (
        HeaderLayout(b"CrAU\0\0\0\0\0\0\0\2", 8, "big", 24, _MANIFEST, "an update payload's manifest"),
        HeaderLayout(b"CrAU\0\0\0\0\0\0\0\1", 8, "big", 20, _MANIFEST, "an update payload's manifest"),
    ),
}


class MagicHeader(Wrapper):
    """The message at the start of a file whose layout is in `LAYOUTS`."""

    def score(self, data: Rope) -> float:
        return float(self._layout_of(data) is not None)

    def unwrap(self, data: Rope, context: Context) -> Unwrapped:
        layout = self._layout_of(data)
        if layout is None:
            newest = LAYOUTS[self.name][0]
            raise FormatError(f"the data does not start with {newest.title}, whose magic is {newest.magic.hex(' ')}")
        length_start, start = len(layout.magic), layout.message_start
        length_end = length_start + layout.length_size
        length = int.from_bytes(data.read(length_start, length_end), layout.byte_order)
        end = min(start + length, data.size)

        def repack(message: Rope) -> Rope:
            head = data.slice(0, start).replace(length_start, length_end, Rope(_length(message, layout)))
            return head + message + data.slice(end)

        def stated_types() -> list[Descriptor]:
            return list(filter(None, [context.registry.lookup(layout.type_name)]))

        is_cut = end - start < length
        problems = [Problem(f"{layout.title} is cut off after {end - start:,} of {length:,} bytes")] if is_cut else []
        note = f"{layout.title}, before {data.size - end:,} more bytes"
        return Unwrapped(data.slice(start, end), repack, problems, note, stated_types=stated_types)

    def wrap(self, data: Rope, context: Context) -> Rope:
        layout = LAYOUTS[self.name][0]
        return Rope((layout.magic + _length(data, layout)).ljust(layout.message_start, b"\0")) + data

    def _layout_of(self, data: Rope) -> HeaderLayout | None:
        fitting = (each for each in LAYOUTS[self.name] if data.size >= each.message_start)
        return next((each for each in fitting if data.read(0, len(each.magic)) == each.magic), None)


def _length(message: Rope, layout: HeaderLayout) -> bytes:
    if message.size >> 8 * layout.length_size:
        raise FormatError(f"{layout.title} cannot hold {message.size:,} bytes")
    return message.size.to_bytes(layout.length_size, layout.byte_order)
