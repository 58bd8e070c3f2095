"""One record on each line that is not blank, spelled by the next layer, as in `lines,base64`.

A frame's head is the blanks before the record; its tail is the line end and the blank lines after it.
"""

import codecs
import re
from array import array
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Final

from protoloupe import progress
from protoloupe.containers import registry
from protoloupe.containers.encodings import charset
from protoloupe.containers.encodings.hex import dumps
from protoloupe.containers.framings import frames
from protoloupe.containers.probe import Soundness, examine
from protoloupe.containers.protocols import Context, Frame, Framing, Spelling, Unwrapped
from protoloupe.containers.traits import ContainerKind, ContainerTraits
from protoloupe.errors import EditError, FormatError, LimitError
from protoloupe.schema.registry import Registry
from protoloupe.storage.rope import Rope
from protoloupe.wire import kernel
from protoloupe.wire.faults import Fault

_FRAME: Final = re.compile(rb"\s*+([^\r\n]++)(?:\s*+\Z|\s*[\r\n])")
_USUAL_WIDTH: Final = 60  # the least at which programs wrap
_SAMPLED_LINES: Final = 64
_SAMPLED_SIZE: Final = 256 << 10


class Lines(Framing):
    """The framing whose records are lines of encoded bytes."""

    def score(self, data: Rope) -> float:
        return 0.9 if self.encoding_of(data) else 0.0

    def read_frame(self, data: Rope, start: int, end: int) -> Frame | Fault:
        size = 512
        while True:
            window = data.read(start, min(start + size, end))
            found = _FRAME.match(window)
            if start + size >= end or (found and window[found.end() :].strip()):
                break
            size *= 4
            progress.report("Reading lines", start, end)
        if not found:
            return Frame(end, end, end, is_record=False)
        return Frame(start + found.start(1), start + found.end(1), start + found.end())

    def scan(self, window: bytes) -> tuple[int, int]:
        """The size and the count of the frames before the window's last, which may go on after it."""
        last = window.rstrip()
        size = max(last.rfind(b"\n"), last.rfind(b"\r")) + 1
        count = sum(map(bool, map(bytes.strip, window[:size].splitlines())))
        return size, count

    def table(self, window: bytes) -> "array[int]":
        """The rows of whole frames, as the kernel tables them."""
        rows = ((kernel.RECORD_TAG, found.start(), found.start(1), found.end()) for found in _FRAME.finditer(window))
        return array("q", [number for row in rows for number in row])

    def envelope(self, payload: Rope, old_head: bytes | None, old_tail: bytes | None) -> tuple[bytes, bytes]:
        line = payload.read()
        if not line.strip():
            raise EditError("an empty record would be a blank line, which is no record: give it a field, or delete it")
        if b"\n" in line or b"\r" in line:
            raise EditError("the record has a line break in it, so it needs a layer such as lines,base64")
        return old_head or b"", b"\n" if old_tail is None else old_tail

    def recode(self, data: Rope) -> Unwrapped | None:
        """The text in UTF-8, where it has a BOM. That belongs to no line, so it stays whichever is deleted."""
        head = data.read(0, 3)
        if head == codecs.BOM_UTF8:
            return Unwrapped.of_range(data, len(head), data.size, "UTF-8 with a BOM")
        if not head.startswith(charset.BOMS):
            return None
        recoded = Rope.from_chunks(text.encode() for text in charset.read_text(data, self.name))
        return Unwrapped(
            recoded,
            lambda edited: charset.write_text(charset.read_text(edited, self.name), data),
            note="UTF-16 with a BOM",
        )

    def encoding_of(
        self, data: Rope, among: Sequence[ContainerTraits] = (), *, last_resort: bool = False
    ) -> ContainerTraits | None:
        """The encoding in which the first lines each spell a message, unless they are one message wrapped.

        `last_resort` says which of the layers around a record are looked for.
        """
        sample = charset.text_sample(data)
        starts = [] if dumps.fits(sample) else [Rope(line.encode()) for line in sample.splitlines() if line.strip()][:3]
        encodings = among or [each for each in registry.of_kind(ContainerKind.ENCODING) if not each.is_last_resort]
        scores = {each: max(map(each.score, starts), default=0.0) for each in encodings}
        fitting = sorted(filter(scores.__getitem__, scores), key=scores.__getitem__, reverse=True)
        if not fitting:
            return None
        try:
            text = self.recode(data)
        except FormatError:
            return None
        lines = list(self._first_lines(text.data if text else data))
        if len(lines) < 2 or _is_continued(lines[0]):
            return None
        layers = registry.record_layers(last_resort=last_resort)
        best, best_count = None, len(lines) // 2
        for each in fitting:
            records = [_decoded(each, line) for line in lines]
            count = sum(_is_message(record, layers) for record in records)
            if count == len(lines):
                return each
            if count > best_count and not _is_wrapped(lines, records):
                best, best_count = each, count
        return best

    def _first_lines(self, data: Rope) -> Iterator[Rope]:
        for index, frame in enumerate(islice(frames.frames(self, data), _SAMPLED_LINES)):
            if isinstance(frame, Fault) or (index >= 3 and frame.payload_start > _SAMPLED_SIZE):
                return
            yield Rope(data.read(frame.payload_start, frame.payload_end).rstrip())


def _is_message(record: Rope, layers: Sequence[ContainerTraits]) -> bool:
    if not record.size:
        return False
    return examine(record) is Soundness.WHOLE or any(each.score(record) > 0.5 for each in layers)


def open_line(line: Rope, layer: Spelling, context: Context) -> Unwrapped:
    """Like `layer.unwrap`. A line is one of perhaps millions, so its style is not looked at until an edit."""
    decoded = layer.decode_line(line.read()) if line.size <= _SAMPLED_SIZE else None
    if decoded is None:
        return layer.unwrap(line, context)
    return Unwrapped(Rope(decoded), lambda edited: layer.unwrap(line, context).repack(edited))


def decode_lines(block: bytes, layer: Spelling) -> list[bytes | None]:
    """The record of each line; None for one that needs a closer look."""
    return list(map(layer.decode_line, filter(None, map(bytes.strip, block.splitlines()))))


def _is_continued(line: Rope) -> bool:
    """Whether a list or a literal goes on in the next line, as in source code."""
    text = line.read()
    is_open = text.count(b"[") + text.count(b"{") > text.count(b"]") + text.count(b"}")
    return (is_open and b"\\" not in text) or (text.endswith((b",", b"\\")) and text[-2:-1] not in b"]}\"'")


def _decoded(encoding: ContainerTraits, line: Rope) -> Rope:
    """Nothing where the line alone is not sound in that layer."""
    try:
        unwrapped = encoding.wrapper.unwrap(line, Context(Registry())) if encoding.score(line) else None
    except (FormatError, LimitError):
        return Rope()
    return unwrapped.data if unwrapped and not unwrapped.problems else Rope()


def _is_wrapped(lines: Sequence[Rope], records: Sequence[Rope]) -> bool:
    """Whether the lines have one width, and read on from one to the next."""
    *full, last = lines
    if len({line.size for line in full}) > 1 or last.size > full[0].size or not all(records):
        return False
    if any(line.read(line.size - 1) == b"=" for line in full):
        return False
    may_go_on = full[0].size >= _USUAL_WIDTH or len(lines) == _SAMPLED_LINES
    return examine(sum(records, Rope())) >= (Soundness.CUT_OFF if may_go_on else Soundness.WHOLE)
