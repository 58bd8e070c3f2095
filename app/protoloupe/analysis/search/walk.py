"""The search itself: turn hits in the bytes into matching nodes, in the tree's order.

A value matches once, however often the text is in it. A field with no schema is tried as the tree shows it; only if
that finds nothing, under its other readings, and then the path names the reading.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import accumulate
from typing import Final, NamedTuple

from protoloupe import progress
from protoloupe.analysis.excerpts import excerpt
from protoloupe.analysis.search.prefilter import Prefilter
from protoloupe.analysis.search.query import Matcher, Mode, SearchQuery
from protoloupe.analysis.search.unpacking import PATH_LAYERS, hidden_contents, marked_packing
from protoloupe.containers.encodings.charset import read_text
from protoloupe.detection.identify import detect_field_layers
from protoloupe.display import format_size
from protoloupe.editing.source_text import has_source_text, source_text
from protoloupe.errors import FormatError, LimitError
from protoloupe.index.regions import Occurrence, Region
from protoloupe.storage.rope import Rope
from protoloupe.tree import paths
from protoloupe.tree.list_nodes import FieldList, ListNode, MapNode, PackedNode, StreamNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import DamageNode, Node, ScalarNode
from protoloupe.tree.overrides import MESSAGE, PACKED, FieldOverride
from protoloupe.tree.scalar_text import format_value, printable
from protoloupe.tree.summary import summarise
from protoloupe.tree.traversal import Walk, count_while, flatten
from protoloupe.wire import codec, guess, kernel
from protoloupe.wire.scalars import SCALARS

_WHOLE_TEXT: Final = 4096
_WHOLE_BYTES: Final = 64
_BEFORE, _AFTER = 40, 160
_OTHER_NUMBERS: Final = tuple(name for name in SCALARS if name not in ("uint32", "sint32"))
# Tags and lengths would pass for numbers or letters in almost any larger message.
_MAX_DOUBTFUL_MESSAGE: Final = 64
_MIN_TELLING_TEXT: Final = 4
_REMEMBERED, _REMEMBERED_SIZE = 1 << 15, 512
_MIN_DISTINCTIVE_SIZE: Final = 6  # any long word decodes as base64, to bytes that may hold a shorter text by chance

# Is told the path of each field that could not be unpacked whole, and why.
OnUnsearched = Callable[[str, str], None]


class Match(NamedTuple):
    """A node that matches a query, and where in its payload."""

    node: Node
    offset: int | None = 0  # in its payload; None where what matched is a name, a map's key, a tag or a length
    hidden: str = ""  # where it shows only once the value is unpacked: the layers, and what is inside them

    @property
    def value(self) -> str:
        return self.hidden or describe(self.node, self.offset or 0)


def describe(node: Node, offset: int = 0) -> str:
    """One inert line: the value as `get` prints it or, of a long one, the part around the offset."""
    if isinstance(node, ScalarNode) and node.scalar.is_packable:
        return format_value(node.value, node.scalar, node.enum_type)
    if not isinstance(node, ScalarNode | DamageNode) or not node.size:
        return summarise(node)
    return describe_payload(node.payload, node.type_name == "string", offset)


def describe_payload(payload: Rope, is_string: bool, offset: int) -> str:
    is_text = is_string or guess.is_text(payload.read(0, _WHOLE_TEXT), payload.size)
    if is_text and payload.size <= _WHOLE_TEXT:
        return printable(payload.read().decode("utf-8", "surrogateescape"))
    if is_text:
        return excerpt(payload, offset - _BEFORE, offset + _AFTER, printable)
    if payload.size <= _WHOLE_BYTES:
        return payload.read().hex()
    return f"{format_size(payload.size)}, at offset {offset}: {payload.read(offset, offset + 16).hex()}…"


def find(top: Node, query: SearchQuery) -> Iterator[Match]:
    """The matches in a node and all that it holds. A bad query raises FormatError at once."""
    return Search(top, query).matches()


class Search:
    """One run of a query over a node and everything under it."""

    def __init__(self, top: Node, query: SearchQuery, on_unsearched: OnUnsearched | None = None) -> None:
        self.matcher = Matcher(query, top.snapshot.decoding.registry)
        self._top = top
        self._query = query
        self._on_unsearched = on_unsearched
        self._anywhere = query.mode is Mode.HEX and not query.whole  # in tags and lengths too
        self._number_types = [name for name in _OTHER_NUMBERS if name in self.matcher.numbers]
        self._count = 0
        self._barren: set[bytes] = set()  # short values that unpack to no match; trying is slow, and they often repeat
        self._unfiltered = {
            number_path[:depth]
            for number_path, override in top.snapshot.decoding.overrides.items()
            if self.matcher.is_hidden_by(bool(override.layers))
            for depth in range(len(number_path) + 1)
        }

    def matches(self) -> Iterator[Match]:
        for match in flatten(self._visit(self._top)):
            self._count += 1
            yield match
        if self._query.unpack and not self._count and (in_text := self._match_in_source_text()):
            yield in_text

    def _match_in_source_text(self) -> Match | None:
        """Comments, and names that the schema lacks, are in a text file and have no node."""
        if self._top.parent or not has_source_text(self._top.snapshot):
            return None
        text = "".join(read_text(source_text(self._top.snapshot), "text")).encode()
        if (offset := self.matcher.locate_in(text)) is None:
            return None
        number = text.count(b"\n", 0, offset)
        line = describe_payload(Rope(text.split(b"\n", number + 1)[number].strip()), True, 0)
        return Match(self._top, None, f"(in the text, line {number + 1:,}) {line}")

    def _visit(self, node: Node) -> Walk[Match]:
        count = self._count
        is_named = node.containing_message and not isinstance(node.parent, ListNode) and node.is_present
        is_around = (is_named and self.matcher.fits_field(node.number, node.label)) or self._fits_around(node)
        may_unpack = self._may_unpack(node)
        if may_unpack and not is_around and marked_packing(node.payload):  # compression leaves some text as it is
            may_unpack = False
            yield self._other_readings(node, count, may_unpack=True)
            if self._count > count:
                return
        inside = self._inside(node)
        if isinstance(node, MessageNode | ListNode):
            if is_around:
                yield Match(node, None)
            yield inside
        elif match := next(inside, Match(node, None) if is_around else None):
            yield match
        if self._count == count:
            yield self._other_readings(node, count, may_unpack=may_unpack)

    def _other_readings(self, node: Node, count: int, *, may_unpack: bool) -> Walk[Match]:
        """The matches under the first reading that has any, besides the one that the tree shows."""
        for override in self._other_overrides(node, may_unpack):
            with suppress(FormatError, LimitError):
                other = paths.reread(node, override)
                yield self._visit(other) if override.layers else self._inside(other)
            if self._count > count:
                return
        if not may_unpack:
            return
        troubles: list[str] = []
        if match := self._hidden_match(node, troubles):
            yield match
        elif troubles:
            if self._on_unsearched:
                self._on_unsearched(node.path, troubles[0])
        elif node.payload.size <= _REMEMBERED_SIZE and len(self._barren) < _REMEMBERED:
            self._barren.add(node.payload.read())

    def _may_unpack(self, node: Node) -> bool:
        if not self._query.unpack or not node.content:
            return False
        is_opaque = node.is_guess or isinstance(node, ScalarNode)
        is_payload = is_opaque and node.occurrence and node.wire_type == codec.LENGTH_DELIMITED
        if not is_payload and not isinstance(node, DamageNode):
            return False
        return node.payload.size > _REMEMBERED_SIZE or node.payload.read() not in self._barren

    def _hidden_match(self, node: Node, troubles: list[str]) -> Match | None:
        """Of text that lies in something that is packed into a value, and that is no message."""
        content, matcher = node.content, self.matcher
        if not content or not (matcher.literal or matcher.expression):
            return None
        if isinstance(node, MessageNode) and not guess.is_text(content.read(guess.SAMPLE_SIZE), content.size):
            return None  # its fields were searched
        is_distinctive = matcher.literal and len(matcher.literal.data) >= _MIN_DISTINCTIVE_SIZE
        for layers, data in hidden_contents(content.data, node.snapshot.decoding.context(None), troubles):
            offset = matcher.locate_in(data)
            if offset is not None and (is_distinctive or _is_legible(data)):
                if inner := _opened_to(node, layers, data):
                    return Match(inner, offset)
                shown = describe_payload(Rope(data), False, offset)
                return Match(node, None, f"(inside {printable(', '.join(layers))}) {shown}")
        return None

    def _inside(self, node: Node) -> Walk[Match]:
        if isinstance(node, MessageNode):
            yield self._fields(node)
        elif isinstance(node, ListNode):
            yield self._list(node)
        elif (offset := self._fits(node)) is not None:
            yield Match(node, offset)

    def _fits(self, leaf: Node) -> int | None:
        content = leaf.content
        if content is None:
            return None
        if self._anywhere:
            hit = self.matcher.text_prefilter.first(content.buffer.data, content.start, content.end)
            return None if hit is None else hit - content.start
        if isinstance(leaf, ScalarNode) and leaf.scalar.is_packable and self._query.mode is not Mode.HEX:
            return 0 if self.matcher.fits_number(leaf.value, leaf.scalar, leaf.enum_type) else None
        return self.matcher.locate(content)

    def _fits_around(self, node: Node) -> bool:
        """A map's key, or for hex the bytes that belong to the row and not to its payload."""
        whole, own = node.row_occurrence, node.occurrence
        if self._anywhere and whole:
            prefilter, data = self.matcher.text_prefilter, whole.outer.buffer.data
            start, end = (own.payload_start, own.payload_end) if own else (whole.end, whole.end)
            return any(prefilter.first(data, *part) is not None for part in ((whole.start, start), (end, whole.end)))
        if node.entry and isinstance(node.parent, MapNode):
            return self._fits(node.entry.child(node.parent.key_field)) is not None
        return False

    def _fields(self, message: MessageNode) -> Walk[Match]:
        is_unfiltered = message.is_any or message.own_number_path in self._unfiltered
        prefilter = None if is_unfiltered else self.matcher.prefilter(message.descriptor)
        seen: set[int] = set()  # the numbers of lists and of split messages, which are searched whole
        for table in message.tables:
            every, position, at = table.select(), 0, table.region.start
            end = table.cut.end if table.cut else table.sound_end
            while (hit := _next_hit(prefilter, table.region, at, end)) is not None:
                position += count_while(lambda step: every[position + step].end <= hit, len(every) - position)  # noqa: B023
                occurrence = every[position]
                at, row = occurrence.end, _row_of(message, occurrence)
                if isinstance(row, FieldList) or len(row.parts) > 1:
                    if isinstance(row, FieldList) and (span := row.span) and span.size == row.size:
                        at = span.end
                    if row.number in seen:
                        continue
                    seen.add(row.number)
                    if (
                        self._anywhere
                        and hit < occurrence.payload_start
                        and row.field
                        and occurrence.tag == row.field.packed_tag
                    ):
                        yield Match(row, None)
                yield self._visit(row)
        yield from map(self._visit, message.damage)

    def _list(self, node: ListNode) -> Walk[Match]:
        matcher, field, region = self.matcher, node.field, node.content or node.span
        is_numbers = isinstance(node, PackedNode) or bool(field and field.packed_tag)
        if not region or (is_numbers and self._query.mode in (Mode.TEXT, Mode.REGEX, Mode.FIELD)):
            return
        typed = node if isinstance(node, StreamNode) else node.containing_message
        prefilter = (
            None if node.number_path in self._unfiltered else matcher.prefilter(typed.descriptor if typed else None)
        )
        yield self._elements(node, region, prefilter)
        yield from map(self._visit, node.damage)

    def _elements(self, node: ListNode, region: Region, prefilter: Prefilter | None) -> Walk[Match]:
        rows = node.rows()
        return (self._visit(rows[position]) for position in self._positions(node, region, prefilter))

    def _positions(self, node: ListNode, region: Region, prefilter: Prefilter | None) -> Iterator[int]:
        """Those of a list's items that hold a hit."""
        items, position = node.items, 0
        for at, end, is_plain in _stretches(node, region, prefilter):
            while (hit := _next_hit(prefilter if is_plain else None, region, at, end)) is not None:
                position += count_while(lambda step: items[position + step].end <= hit, len(items) - position)  # noqa: B023
                if position == len(items):
                    break
                item = items[position]
                at = item.start if hit < item.start and prefilter else item.end
                if at == item.end:
                    yield position

    def _other_overrides(self, node: Node, may_unpack: bool) -> Iterator[FieldOverride]:
        content = node.content
        if not content or not node.containing_message or not node.occurrence or node.layers or node.occurrence.missing:
            return
        is_payload = node.wire_type == codec.LENGTH_DELIMITED
        if may_unpack and (layers := detect_field_layers(content.data, node.snapshot.decoding.context(None))):
            yield FieldOverride(MESSAGE, layers)
        if not node.is_guess or self._anywhere:
            return
        if is_payload:
            yield from map(FieldOverride, self._other_payload_types(node, content))
        else:
            yield from (FieldOverride(name) for name in self._number_types if SCALARS[name].wire_type == node.wire_type)

    def _other_payload_types(self, node: Node, content: Region) -> Iterator[str]:
        sample = content.read(guess.SAMPLE_SIZE)
        if not isinstance(node, ScalarNode):
            if guess.is_text(sample, content.size):
                yield "string"
            elif isinstance(node, PackedNode) or len(self._query.text) >= _MIN_TELLING_TEXT:
                yield "bytes"
        elif sample and guess.is_message(sample, content.size) and len(node.number_path) < codec.MAX_NESTING:
            yield MESSAGE
        if isinstance(node, MessageNode) and content.size > _MAX_DOUBTFUL_MESSAGE:
            wire_types = {codec.decode_tag(tag)[1] for tags in node.tags_by_number.values() for tag in tags}
            if codec.LENGTH_DELIMITED in wire_types:
                return
        for name in self._number_types:
            width = codec.FIXED_WIDTHS.get(SCALARS[name].wire_type)
            if content.size % width == 0 if width else _holds_varints(content, sample):
                yield PACKED + name


def _opened_to(node: Node, layers: tuple[str, ...], data: bytes) -> Node | None:
    """The field read through these layers, where the data is all that it holds. It can then be edited."""
    if not node.containing_message or not node.occurrence or node.layers or not PATH_LAYERS.issuperset(layers):
        return None
    with suppress(FormatError, LimitError):
        inner = paths.reread(node, FieldOverride("string" if guess.is_text(data, len(data)) else "bytes", layers))
        if isinstance(inner, ScalarNode) and inner.payload.equals(Rope(data)):
            return inner
    return None


def _is_legible(data: bytes) -> bool:
    sample = data[: guess.SAMPLE_SIZE]
    return guess.is_text(sample, len(data)) or guess.is_message(sample, len(data))


def _holds_varints(content: Region, sample: bytes) -> bool:
    is_ended = content.buffer.data.read(content.end - 1, content.end) < b"\x80"
    return is_ended and kernel.skip_varints(sample, 0, len(sample)) > len(sample) - codec.MAX_VARINT_WIDTH


def _next_hit(prefilter: Prefilter | None, region: Region, at: int, end: int) -> int | None:
    progress.report("Searching", at, region.buffer.data.size)
    return prefilter.first(region.buffer.data, at, end) if prefilter else at if at < end else None


def _row_of(message: MessageNode, occurrence: Occurrence) -> Node:
    rows = message.rows_of(occurrence.number)
    return rows[0] if len(rows) == 1 else message.rows()[message.row_at(occurrence.start) or 0]


def _lines_with_hits(stream: StreamNode, prefilter: Prefilter) -> Iterator[Occurrence]:
    """Also those that cannot be decoded in bulk."""
    index = stream.table.index
    for position, first in enumerate(index.counts_before(())[:-1]):
        progress.report("Searching", position, len(index.blocks))
        messages = stream.decoded_lines(position)
        rows = {row for row, message in enumerate(messages) if message is None}
        ends = list(accumulate(len(message or b"") for message in messages))
        data, at = Rope(b"".join(filter(None, messages))), 0
        while at < data.size and (hit := prefilter.first(data, at, data.size)) is not None:
            rows.add(row := bisect_right(ends, hit))
            at = ends[row]
        yield from (stream.items[first + row] for row in sorted(rows))


def _stretches(node: ListNode, region: Region, prefilter: Prefilter | None) -> Iterator[tuple[int, int, bool]]:
    """Ranges of a list, and whether their elements lie there as plain bytes. A frame may be compressed, or text."""
    if isinstance(node, StreamNode) and prefilter and node.has_plain_lines:
        yield from ((line.start, line.end, False) for line in _lines_with_hits(node, prefilter))
        return
    if not isinstance(node, StreamNode) or node.record_layers:
        yield region.start, region.end, not isinstance(node, StreamNode)
        return
    index = node.table.index
    for position, block in enumerate(index.blocks):
        yield index.bounds[position], index.bounds[position + 1], block.rows is None
    yield index.bounds[-1], region.end, False
