"""Streams of messages that each take several lines, as grpcurl prints them.

In `jsonseq`, objects follow one another with only blanks between them. In `textseq`, text format messages are parted
by the record separator, the byte 1e. What parts a record from the next is its tail.
"""

from __future__ import annotations

import codecs
import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Final

from protoloupe import progress
from protoloupe.containers.encodings.text_json import JsonLayer, TextLayer, decoded_text, text_score
from protoloupe.containers.framings.jsonl import JsonLines, TextRecords, find_byte
from protoloupe.containers.protocols import Context, Frame
from protoloupe.notation import sample_text
from protoloupe.storage.rope import Rope

if TYPE_CHECKING:
    from protoloupe.notation.names.sample import SampledName

_SEPARATOR: Final = "\x1e"
_BETWEEN_OBJECTS: Final = re.compile(r"(?:\xef\xbb\xbf)?+[ \t\r\n\x1e]*+")
_NEXT_OBJECT: Final = re.compile(r"[\r\n\x1e]\{")
_OBJECTS_SAMPLED: Final = 8
_SAMPLE_SIZES: Final = (64 << 10, 4 << 20)
_parse_json: Final = json.JSONDecoder(strict=False, parse_int=len, parse_float=len).raw_decode


class JsonSequence(JsonLines):
    """The framing whose records are JSON objects, laid out in any way."""

    record = JsonLayer()

    def score(self, data: Rope) -> float:
        """Above JSON Lines where one of the first objects does not have just one line."""
        if not re.match(rf'[\s{_SEPARATOR}]*\{{\s*["}}]', sample_text(data, 4096)):
            return 0.0
        for size in _SAMPLE_SIZES:
            text = sample_text(data, size)
            objects = list(islice(_objects(text), _OBJECTS_SAMPLED))
            if objects and text.startswith("{", objects[0][3]):
                return 0.0 if all(_is_a_line(text, *each[1:]) for each in objects) else 0.96
            if objects or data.size <= size:
                break
        return 0.0

    def read_frame(self, data: Rope, start: int, end: int) -> Frame:
        """An object with an error runs to the next brace that starts a line, so it does not hide the others."""
        size = 1024
        while True:
            text = data.read(start, min(start + size, end)).decode("latin-1")
            is_all, first = start + size >= end, _after_blanks(text, 0)
            if is_all and first == len(text):
                return Frame(end, end, end, is_record=False)
            last, is_sound = _object_end(text, first)
            if not is_sound:
                following = _NEXT_OBJECT.search(text, max(last - 1, first))
                last = len(text[: following.start() if following else None].rstrip(" \t\r\n"))
            after = _after_blanks(text, last)
            if is_all or after < len(text):
                return Frame(start + first, start + last, start + after, wrapper=self.record)
            size *= 4
            progress.report("Reading records", start, end)

    def frames_in(self, window: bytes) -> Iterator[tuple[int, int, int]]:
        objects = _objects(window.decode("latin-1"))
        return ((at, start, after) for at, start, _, after in objects if after < len(window))

    def sampled_text(self, data: Rope) -> Rope:
        return _without_separators(data)


def _without_separators(data: Rope) -> Rope:
    return Rope(sample_text(data).replace(_SEPARATOR, "\n").encode())


def _is_a_line(text: str, start: int, end: int, after: int) -> bool:
    """Whether an object is as JSON Lines would have it."""
    is_parted = after == len(text) or re.fullmatch(r"[ \t]*[\r\n][ \t\r\n]*", text[end:after])
    return bool(is_parted) and not re.search(r"[\r\n]", text[start:end])


def _objects(text: str) -> Iterator[tuple[int, int, int, int]]:
    """For each object before the first error: where its frame starts, its own bounds, and where the frame ends."""
    at = 0
    while True:
        end, is_sound = _object_end(text, start := _after_blanks(text, at))
        if not is_sound:
            return
        yield at, start, end, (at := _after_blanks(text, end))


def _object_end(text: str, start: int) -> tuple[int, bool]:
    """The offset after an object and True, or that of its error and False."""
    try:
        return (_parse_json(text, start)[1], True) if text.startswith("{", start) else (start, False)
    except json.JSONDecodeError as error:
        return error.pos, False
    except RecursionError:
        return start, False


def _after_blanks(text: str, at: int) -> int:
    blanks = _BETWEEN_OBJECTS.match(text, at)
    return blanks.end() if blanks else at


class TextSequence(TextRecords):
    """The framing whose records are text format messages, with the record separator between them."""

    record = TextLayer()

    def score(self, data: Rope) -> float:
        sample = sample_text(data, _SAMPLE_SIZES[0])
        if data.size > _SAMPLE_SIZES[0] and _SEPARATOR not in sample and self.record.score(data):
            sample = sample_text(data, _SAMPLE_SIZES[1])
        if _SEPARATOR not in sample:
            return 0.0
        score = text_score(Rope(sample.replace(_SEPARATOR, "\n").lstrip().encode()))
        return score and score + 0.05

    def read_frame(self, data: Rope, start: int, end: int) -> Frame:
        """A separator before the first record, or blanks after the last one's, make no empty record."""
        first = start + 3 if data.read(start, min(start + 3, end)) == codecs.BOM_UTF8 else start
        first += not start and data.read(first, min(first + 1, end)) == _SEPARATOR.encode()
        last = find_byte(data, _SEPARATOR.encode(), first, end)
        is_final = last == end or find_byte(data, rb"\S", last + 1, end) == end
        return Frame(first, last, end if is_final else last + 1, wrapper=self.record)

    def envelope(self, payload: Rope, old_head: bytes | None, old_tail: bytes | None) -> tuple[bytes, bytes]:
        return old_head or b"", _SEPARATOR.encode() if old_tail is None else old_tail

    def wrap(self, message: Rope, context: Context) -> Rope:
        return (self.record.wrap(message, context) or Rope(b"\n")) + Rope(_SEPARATOR.encode())

    def sampled_text(self, data: Rope) -> Rope:
        return _without_separators(data)

    def all_names(self, data: Rope) -> SampledName:
        from protoloupe.notation.names.sample import SampledName, sample_names

        root, records = SampledName(), decoded_text(data, "text")[0].split(_SEPARATOR)
        for done, record in enumerate(records):
            progress.report("Reading the names", done, len(records))
            sample_names(record, "text", root=root)
        return root
