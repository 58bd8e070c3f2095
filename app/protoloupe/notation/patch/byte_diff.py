"""The small replacements that turn one encoding of a message into exactly another, found field by field."""

from __future__ import annotations

from typing import NamedTuple

from protoloupe import progress
from protoloupe.notation.patch.list_diff import unequal_runs
from protoloupe.wire import codec, faults


class ByteDifference(NamedTuple):
    """A range of the old bytes, and the range of the new ones that takes its place."""

    start: int
    end: int
    new_start: int
    new_end: int


class _Span(NamedTuple):
    """The offsets of one field."""

    start: int
    tag_end: int
    payload_start: int
    end: int


def differences(old: bytes, new: bytes) -> list[ByteDifference]:
    """In order. Bytes that only look like a message are split too, which does no harm: the result is the same."""
    found: list[ByteDifference] = []
    pending = [ByteDifference(0, len(old), 0, len(new))]
    while pending:
        progress.report("Comparing the fields")
        whole = pending.pop()
        ours, theirs = old[whole.start : whole.end], new[whole.new_start : whole.new_end]
        if ours == theirs:
            continue
        if faults.first_fault(ours) or faults.first_fault(theirs):
            found.append(whole)
            continue
        before, after = _fields(ours, whole.start), _fields(theirs, whole.new_start)
        for gone, come in unequal_runs([old[f.start : f.end] for f in before], [new[f.start : f.end] for f in after]):
            paired = min(len(gone), len(come))
            for one, other in zip((before[at] for at in gone), (after[at] for at in come), strict=False):
                is_same_tag = old[one.start : one.tag_end] == new[other.start : other.tag_end]
                if is_same_tag and one.tag_end < one.payload_start:
                    found.append(ByteDifference(one.tag_end, one.payload_start, other.tag_end, other.payload_start))
                    pending.append(ByteDifference(one.payload_start, one.end, other.payload_start, other.end))
                elif is_same_tag:
                    found.append(ByteDifference(one.tag_end, one.end, other.tag_end, other.end))
                else:
                    found.append(ByteDifference(one.start, one.end, other.start, other.end))
            rest = _bounds(before, gone[paired:], whole.end) + _bounds(after, come[paired:], whole.new_end)
            found.append(ByteDifference(*rest))
    return sorted(each for each in found if old[each.start : each.end] != new[each.new_start : each.new_end])


def _fields(data: bytes, offset: int) -> list[_Span]:
    spans: list[_Span] = []
    for field in codec.decode_fields(data):
        if not len(spans) % 4096:
            progress.report("Comparing the fields")
        tag_end = codec.decode_varint(data, field.start)[1]
        spans.append(_Span(offset + field.start, offset + tag_end, offset + field.payload_start, offset + field.end))
    return spans


def _bounds(spans: list[_Span], run: range, end: int) -> tuple[int, int]:
    first, last = (spans[at].start if at < len(spans) else end for at in (run.start, run.stop))
    return first, last
