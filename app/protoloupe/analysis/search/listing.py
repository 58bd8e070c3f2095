"""Matches as paths and texts. Where a list holds many, those in its plain records never become nodes."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Final, NamedTuple

from protoloupe.analysis.leaves import SMALL_BATCH, RecordPaths, path_of, record_type
from protoloupe.analysis.leaves_kernel import REFUSED, SCALAR, SCALARS, Slot
from protoloupe.analysis.search.prefilter import Prefilter
from protoloupe.analysis.search.query import Matcher, Mode, SearchQuery
from protoloupe.analysis.search.walk import Match, OnUnsearched, Search, describe_payload
from protoloupe.bulk.batches import Batch, Damaged, batches
from protoloupe.index.regions import Region
from protoloupe.schema.fields import FieldInfo, layout_of
from protoloupe.storage.rope import Rope
from protoloupe.tree.list_nodes import ListNode
from protoloupe.tree.nodes import Node
from protoloupe.tree.scalar_text import format_value, printable
from protoloupe.tree.traversal import Walk
from protoloupe.wire.kernel import ROW, ROW_END, ROW_PAYLOAD

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

_MANY: Final = 16  # records with a hit, after which the rest of a list is read in batches
_SHORT_VALUE: Final = 256
_REMEMBERED: Final = 1 << 15

_Verdict = tuple[str, int | None] | tuple[()]  # a value's text and the match's offset; empty where there is no match


class Listed(NamedTuple):
    """A match as it is listed. The parts are those of `Match`."""

    path: str
    value: str
    offset: int | None


def list_matches(top: Node, query: SearchQuery, on_unsearched: OnUnsearched | None = None) -> Iterator[Listed]:
    """What `find` gives, but far faster where that is much. A bad query raises FormatError at once."""
    found: Iterator[Match | Listed] = _Listing(top, query, on_unsearched).matches()
    return (Listed(each.node.path, each.value, each.offset) if isinstance(each, Match) else each for each in found)


class _Listing(Search):
    """A search that gives a `Listed` in place of a `Match` in plain records."""

    def _elements(self, node: ListNode, region: Region, prefilter: Prefilter | None) -> Walk[Any]:
        rows = node.rows()
        for done, position in enumerate(self._positions(node, region, prefilter)):
            if done == _MANY and (descriptor := self._plain_type(node)):
                yield self._in_batches(node, position, _PlainSearch(self.matcher, descriptor), prefilter)
                return
            yield self._visit(rows[position])

    def _plain_type(self, node: ListNode) -> Descriptor | None:
        query = self.matcher.query
        is_usual = not query.unpack and query.mode is not Mode.HEX and len(node.counted) == len(node.items)
        return record_type(node) if is_usual else None

    def _in_batches(self, node: ListNode, start: int, plain: _PlainSearch, prefilter: Prefilter | None) -> Walk[Any]:
        elements, stem = node.elements, node.path
        for batch in batches(node, start, len(elements), SMALL_BATCH):
            if isinstance(batch, Damaged):
                yield self._visit(batch.node)
                continue
            for row, begin, end in _rows_with_hits(batch, prefilter):
                found = plain.search(batch, begin, end, f"{stem}[{batch.first + row}].")
                if found is None:
                    yield self._visit(elements[batch.first + row])
                else:
                    yield from found


def _rows_with_hits(batch: Batch, prefilter: Prefilter | None) -> Iterator[tuple[int, int, int]]:
    """Each with the range of its payload."""
    data, starts, ends = Rope(batch.data), batch.rows[ROW_PAYLOAD::ROW], batch.rows[ROW_END::ROW]
    row = 0
    while row < len(starts):
        hit = prefilter.first(data, starts[row], ends[-1]) if prefilter else starts[row]
        if hit is None:
            return
        row = bisect_right(ends, hit, row) if prefilter else row
        yield row, starts[row], ends[row] - batch.trailer_size
        row += 1


class _PlainSearch:
    """A search in plain records of one type. It remembers what it found for each short value of each field."""

    def __init__(self, matcher: Matcher, descriptor: Descriptor) -> None:
        self._matcher = matcher
        self._verdicts: dict[FieldInfo, dict[bytes, _Verdict]] = {}
        self._remembered = 0
        self._paths = RecordPaths(descriptor, self._prepare)

    def search(self, batch: Batch, start: int, end: int, stem: str) -> list[Listed] | None:
        """None if the record is not plain."""
        if self._paths.is_full:
            self._paths.forget()
        reader = self._paths.reader
        if batch.descriptor is not self._paths.descriptor or not reader.read(batch.data, start, end):
            return None
        found = []
        for slot, index, payload in reader.leaves():
            path, verdicts = slot.note
            verdict = verdicts.get(payload)
            if verdict is None:
                verdict = self._judge(slot, payload)
                self._remember(verdicts, payload, verdict)
            if verdict:
                found.append(Listed(f"{stem}{path}[{index}]" if slot.shape == SCALARS else stem + path, *verdict))
        return found

    def _prepare(self, slot: Slot, key: bytes | None) -> None:
        """A match in a key, or in the name of a list or a message, shows a summary, which needs the tree."""
        field, matcher = slot.field, self._matcher
        assert field
        assert slot.parent
        if key is not None:
            key_field = layout_of(field.descriptor.containing_type).declared[0]
            needs_tree = self._offset(key_field, key) is not None
            is_named = False
        else:
            is_named = matcher.fits_field(field.number, field.name)
            needs_tree = is_named and slot.shape != SCALAR
        slot.is_wanted = is_named or bool(field.scalar and matcher.may_fit(field.scalar, field.enum_type))
        slot.note = str(path_of(slot)), self._verdicts.setdefault(field, {})
        if needs_tree:
            slot.shape = REFUSED

    def _offset(self, field: FieldInfo, payload: bytes) -> int | None:
        assert field.scalar
        if not field.scalar.is_packable:
            return self._matcher.locate_in(payload)
        return 0 if self._matcher.fits_number(field.scalar.decode(payload), field.scalar, field.enum_type) else None

    def _judge(self, slot: Slot, payload: bytes) -> _Verdict:
        field = slot.field
        assert field
        assert field.scalar
        offset = self._offset(field, payload)
        if offset is None and self._matcher.query.mode is not Mode.FIELD:
            return ()
        if field.scalar.is_packable:
            return format_value(field.scalar.decode(payload), field.scalar, field.enum_type), offset
        if field.kind == "string" and len(payload) <= _SHORT_VALUE:
            return printable(payload.decode("utf-8", "surrogateescape")), offset
        return describe_payload(Rope(payload), field.kind == "string", offset or 0), offset

    def _remember(self, verdicts: dict[bytes, _Verdict], payload: bytes, verdict: _Verdict) -> None:
        if len(payload) <= _SHORT_VALUE:
            verdicts[payload] = verdict
            self._remembered += 1
        if self._remembered > _REMEMBERED:
            self._remembered = 0
            for each in self._verdicts.values():
                each.clear()
