"""JSON Lines: one message in JSON on each line.

A frame's head is any BOM and blanks before the record; its tail is the line end and the blank lines after it.
"""

from __future__ import annotations

import codecs
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Final

from protoloupe import progress
from protoloupe.containers.encodings.text_json import JsonLayer, NotationLayer
from protoloupe.containers.protocols import Context, Frame, Framing, Unwrapped
from protoloupe.errors import FormatError
from protoloupe.notation import sample_text
from protoloupe.storage.rope import Rope
from protoloupe.wire.faults import Fault

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

    from protoloupe.notation.names.sample import SampledName

_FRAME: Final = re.compile(rb"(?:\xef\xbb\xbf)?+\s*+([^\r\n]++)\s*+(?=\S)")  # one that another follows
_UTF16: Final = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_LONGEST_FIRST_LINE: Final = 4 << 20  # that detection reads past


class TextRecords(Framing):
    """The base of the framings whose records are text format or JSON."""

    record: NotationLayer

    def sampled_text(self, data: Rope) -> Rope:
        """The first records as one text, in which to look for names."""
        return data

    def rank(self, data: Rope, types: Sequence[Descriptor]) -> list[tuple[Descriptor, int, int]]:
        return self.record.rank(self.sampled_text(data), types)

    def top_level_names(self, data: Rope) -> Collection[str]:
        return self.record.top_level_names(self.sampled_text(data))

    def all_names(self, data: Rope) -> SampledName:
        return self.record.all_names(data)

    def recode(self, data: Rope) -> Unwrapped | None:
        """Records are cut in UTF-8. The BOM is recoded with the rest, and so comes back on a save."""
        encoding = _UTF16.get(data.read(0, 2))
        if not encoding:
            return None
        recoded = _recode(data, encoding, "utf-8")
        return Unwrapped(
            recoded, lambda edited: _recode(edited, "utf-8", encoding), note=f"{encoding.upper()} with a BOM"
        )


class JsonLines(TextRecords):
    """The framing whose records are lines of JSON."""

    record = JsonLayer(one_line=True)
    has_text_records = True

    def score(self, data: Rope) -> float:
        """Above JSON's score where a second object starts the line after the first, which one JSON value rules out."""
        if not self.record.score(data) or not sample_text(data, 4096).lstrip().startswith("{"):
            return 0.0
        for size in (4096, _LONGEST_FIRST_LINE):
            first, _, rest = sample_text(data, size).lstrip().replace("\r", "\n").partition("\n")
            if rest.strip():
                return 0.95 if first.rstrip().endswith("}") and rest.lstrip("\ufeff \t\r\n")[:1] == "{" else 0.0
        return 0.0

    def read_frame(self, data: Rope, start: int, end: int) -> Frame | Fault:
        head = data.read(start, min(start + 3, end))
        first = find_byte(data, rb"\S", start + 3 if head == codecs.BOM_UTF8 else start, end)
        if first == end:
            return Frame(end, end, end, is_record=False)
        line_end = find_byte(data, rb"[\r\n]", first, end)
        return Frame(first, line_end, find_byte(data, rb"\S", line_end, end), wrapper=self.record)

    def frames_in(self, window: bytes) -> Iterator[tuple[int, int, int]]:
        at = 0
        while found := _FRAME.match(window, at):
            yield at, found.start(1), found.end()
            at = found.end()

    def read_records(self, payloads: Iterable[bytes], context: Context) -> list[bytes | None]:
        from protoloupe.notation.json.reader import read_usual

        return read_usual(payloads, context)

    def envelope(self, payload: Rope, old_head: bytes | None, old_tail: bytes | None) -> tuple[bytes, bytes]:
        return old_head or b"", b"\n" if old_tail is None else old_tail

    def wrap(self, message: Rope, context: Context) -> Rope:
        """A new record stands inside `{"result": ...}` if the stream's first does."""
        from protoloupe.notation.field_names import root_layout
        from protoloupe.notation.grammar import RESULT_NAME
        from protoloupe.notation.json.reader import opens_wrapped

        text = self.record.wrap(message, context).read().rstrip()
        if context.stream and opens_wrapped(sample_text(context.stream, 256), root_layout(context)):
            text = b'{"%s": %s}' % (RESULT_NAME.encode(), text)
        return Rope(text + b"\n")


def _recode(data: Rope, old: str, new: str) -> Rope:
    try:
        return Rope.from_chunks(text.encode(new) for text in codecs.iterdecode(data.chunks("Recoding"), old))
    except UnicodeError:
        raise FormatError(f"the text is not valid {old.upper()}") from None


def find_byte(data: Rope, pattern: bytes, at: int, end: int) -> int:
    """The offset of the first byte that matches, or `end`."""
    size = 256
    while at < end:
        if match := re.search(pattern, data.read(at, min(at + size, end))):
            return at + match.start()
        at += size
        size = min(size * 4, 1 << 18)
        progress.report("Reading lines", at, end)
    return end
