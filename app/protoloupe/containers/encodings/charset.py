"""Text that spells bytes, as base64 and hex do: reading it in its encoding, and writing it back in the same."""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain, cycle
from typing import Final

import webencodings

from protoloupe.containers.protocols import Context
from protoloupe.errors import FormatError
from protoloupe.storage.rope import Rope

SAMPLE_SIZE: Final = 4096
BOMS: Final = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_LIST_CLOSING: Final = " \t\r\n,;]})>\"'"
_COUNT_REACH: Final = 80
_COUNT_BEFORE: Final = (
    r"(?i:array|buffer)\(|(?:byte|(?:char|uint8_t) \w+)\[|\[[ui]8; |\[(?=\d+\](?:byte|uint8))|"
    r"uint8 len: |cap: |\(len=|cap=(?=\d+\) \{)|\{length = "
)
_COUNT_AFTER: Final = r"(?:_len = |[lL]ength: |ArrayBuffer\()"


def bom_of(data: Rope) -> bytes:
    return next(filter(data.read(0, 3).startswith, BOMS), b"")


def text_sample(data: Rope) -> str:
    """The start of the text, or nothing if the data is not text."""
    try:
        text: str = webencodings.IncrementalDecoder("utf-8", errors="strict").decode(data.read(0, SAMPLE_SIZE))
    except UnicodeDecodeError:
        return ""
    return text if "".join(text.split()).isprintable() else ""


def neighbours(context: Context) -> str:
    """The first lines of the stream around a record. A short line shows little of the file's style."""
    return text_sample(context.stream) if context.stream else ""


def read_text(data: Rope, layer: str) -> Iterator[str]:
    try:
        yield from webencodings.iter_decode(data.chunks(f"Reading {layer}", 256 << 10), "utf-8", errors="strict")[0]
    except UnicodeDecodeError as error:
        raise FormatError(f"the data is not {layer}: it is not valid {error.encoding.upper()} text") from error


def write_text(parts: Iterable[str], like: Rope) -> Rope:
    """In the encoding of the old text, with its byte order mark."""
    bom = bom_of(like)
    encoding = webencodings.decode(bom, "utf-8")[1]
    return Rope.from_chunks(chain([bom], webencodings.iter_encode(parts, encoding)))


def place(text: str, index: int) -> str:
    line = text.count("\n", 0, index) + 1
    column = index - text.rfind("\n", 0, index)
    return f"line {line}, column {column}"


def list_span(text: str, opening: re.Pattern[str]) -> tuple[int, int]:
    """Where the numbers of a list start and end, inside any brackets and quotes."""
    opened = opening.match(text)
    start = opened.end() if opened else 0
    return start, max(start, len(text.rstrip(_LIST_CLOSING)))


def with_counts(before: str, after: str, old: int, new: int) -> tuple[str, str]:
    """The text on both sides of some bytes, with their new count where it states the old, as in `Uint8Array(5)`."""
    near = max(len(before) - _COUNT_REACH, before.rfind("\n", 0, len(before.rstrip())), 0)
    start = re.sub(rf"({_COUNT_BEFORE}){old}\b", rf"\g<1>{new}", before[near:])
    end = re.sub(rf"({_COUNT_AFTER}){old}\b", rf"\g<1>{new}", after[:_COUNT_REACH])
    return before[:near] + start, end + after[_COUNT_REACH:]


def list_layout(words: list[str], gaps: list[str]) -> tuple[list[str], int]:
    """From the first numbers of a list: the gaps of one line, and the width of its columns, if it has any."""
    line_end = next((index for index, gap in enumerate(gaps) if "\n" in gap), None)
    in_line = [(gap, word) for gap, word in zip(gaps, words[1:], strict=False) if "\n" not in gap]
    is_aligned = len({gap for gap, _ in in_line}) > 1 and len({len(gap + word) for gap, word in in_line}) == 1
    width = max(map(len, words)) if is_aligned else 0
    unpadded = [gap[: len(gap) - max(width - len(word), 0)] for gap, word in zip(gaps, words[1:], strict=False)]
    return unpadded[: (line_end or 0) + 1] or [", "], width


def write_list(data: Rope, layer: str, words: list[str], gaps: list[str]) -> Iterator[str]:
    """Each byte as its word, with the gaps between them in rotation."""
    gap_before = cycle(gaps[-1:] + gaps[:-1])
    skip = len(gaps[-1])
    for chunk in data.chunks(f"Writing {layer}", 64 << 10):
        yield "".join([next(gap_before) + words[byte] for byte in chunk])[skip:]
        skip = 0
