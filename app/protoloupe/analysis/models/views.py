"""A light reading of messages, for the many small ones of a graph: no tree node is made for a field.

A route is a path that passes through every element of a list or map, such as `attribute.g`, `attr["value"].tensor` or
`arg[name=shape].ints`; `.` is the message itself. It leads to nothing where the type lacks a field. A large message is
indexed by the kernel and its fields stay in the file, so that weights are not read.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Final, NamedTuple, TypeAlias

from protoloupe.errors import FormatError
from protoloupe.index.occurrence_table import OccurrenceTable
from protoloupe.index.regions import Region
from protoloupe.index.scanners import FIELDS
from protoloupe.notation.decoded_message import scan, split_runs
from protoloupe.schema.fields import FieldInfo, layout_of
from protoloupe.tree.field_path import FieldPath, Index, Key, Name, Selector, Subscript, unquoted
from protoloupe.wire import codec
from protoloupe.wire.scalars import Value

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

_READ_WHOLE_BELOW: Final = 1 << 14

Content: TypeAlias = bytes | Region
Routes: TypeAlias = str | Sequence[str]


class Leaf(NamedTuple):
    """A scalar that a route leads to."""

    value: Value
    path: str
    key: str = ""  # of the last map on the way


class MessageView:
    """One message, with its path. `damaged` is shared by all of a reading, and gets the path of each that is."""

    __slots__ = (
        "_contents",
        "_entries",
        "_fields",
        "_payloads",
        "_tables",
        "damaged",
        "descriptor",
        "field_name",
        "key",
        "parent",
        "path",
    )

    def __init__(
        self,
        descriptor: Descriptor,
        contents: Sequence[Content],
        path: str,
        parent: MessageView | None,
        key: str = "",
        field_name: str = "",
    ) -> None:
        self.descriptor, self.path, self.parent, self.key, self.field_name = descriptor, path, parent, key, field_name
        self.damaged: list[str] = parent.damaged if parent else []
        self._fields = _fields_of(descriptor)
        self._contents = contents
        self._payloads: dict[int, list[bytes]] | None = None  # of a small message, by tag
        self._tables: Sequence[OccurrenceTable] = ()  # of a large one
        self._entries: dict[str, dict[str, MessageView]] = {}  # of the maps that were read

    def has_field(self, name: str) -> bool:
        """Whether its type declares one, set or not."""
        return name in self._fields

    def follow(self, routes: Routes) -> Iterator[MessageView | Leaf]:
        """What is present at each of the routes."""
        for hops in _parsed(routes if isinstance(routes, str) else tuple(routes)):
            yield from self._follow(hops)

    def messages(self, routes: Routes) -> Iterator[MessageView]:
        return (each for each in self.follow(routes) if isinstance(each, MessageView))

    def leaves(self, routes: Routes) -> list[Leaf]:
        return [each for each in self.follow(routes) if isinstance(each, Leaf)]

    def message(self, routes: Routes) -> MessageView | None:
        found = next(self.follow(routes), None)
        return found if isinstance(found, MessageView) else None

    def leaf(self, routes: Routes) -> Leaf | None:
        found = next(self.follow(routes), None)
        return found if isinstance(found, Leaf) else None

    def text(self, routes: Routes) -> str:
        found = self.leaf(routes) if routes else None
        return str(found.value) if found else ""

    def place_of(self, routes: Routes) -> str:
        """The path of the message at the routes; or where it would lie, if only their last field is absent."""
        if found := self.message(routes):
            return found.path
        for hops in _parsed(routes if isinstance(routes, str) else tuple(routes)):
            for around in self._follow(hops[:-1]):
                if isinstance(around, MessageView) and (field := around._fields.get(hops[-1][0])):
                    return "" if field.is_repeated or field.oneof else f"{around.path}.{field.name}"
        return ""

    def numbers(self, routes: Routes) -> list[int]:
        return [each.value for each in self.leaves(routes) if isinstance(each.value, int)]

    def number(self, routes: Routes) -> int:
        found = self.leaf(routes)
        return found.value if found and isinstance(found.value, int) else 0

    def word(self, name: str) -> str:
        """A string field's text, an enum field's name, or the name of the member that is set in a oneof."""
        if field := self._fields.get(name):
            named = field.enum_type.values_by_number.get(self.number(name)) if field.enum_type else None
            return named.name if named else self.text(name)
        members = (self._by_tag(tag) for tag in reversed(self._tags()))
        return next((member.name for member in members if member and member.oneof == name), "")

    def word_at(self, route: str) -> str:
        """The `word` of a route's last step, in the first message that the steps before it lead to."""
        around, _, name = route.rpartition(".")
        holder = self.message(around or ".")
        return holder.word(name) if holder else ""

    def children(self) -> Iterator[tuple[str, MessageView]]:
        """Each message directly inside it, with its field's name."""
        for field in filter(None, map(self._by_tag, self._tags())):
            if field.message_type:
                yield from ((field.name, each) for each in self.messages(field.name))

    def count(self, name: str) -> int:
        """The bytes of a bytes field, or the elements of a list of floats, without reading them."""
        field = self._fields[name]
        size = sum(each.size if isinstance(each, Region) else len(each) for each in self._stored(field))
        return size // codec.FIXED_WIDTHS.get(field.wire_type, 1)

    def byte_count(self, name: str) -> int:
        """The size of a bytes field's value, without reading it. It is 0 for a field of any other type."""
        field = self._fields.get(name)
        stored = self._stored(field) if field and field.type_name == "bytes" else ()
        return 0 if not stored else stored[-1].size if isinstance(stored[-1], Region) else len(stored[-1])

    def _follow(self, hops: tuple[tuple[str, Subscript | None], ...]) -> Iterable[MessageView | Leaf]:
        if not hops:
            return (self,)
        name, subscript = hops[0]
        field = self._fields.get(name)
        if not field or not (stored := self._stored(field)):
            return ()
        found = self._read(field, stored, subscript)
        if len(hops) == 1:
            return found
        return (inner for each in found if isinstance(each, MessageView) for inner in each._follow(hops[1:]))

    def _read(
        self, field: FieldInfo, stored: Sequence[Content], subscript: Subscript | None
    ) -> Iterable[MessageView | Leaf]:
        path = f"{self.path}.{field.name}" if self.path else field.name
        if not field.message_type:
            if not field.is_repeated:
                return (Leaf(field.decode(_bytes(stored[-1])), path, self.key),)
            payloads = split_runs(field.wire_type, map(_bytes, stored)) if field.is_packable else map(_bytes, stored)
            leaves = [Leaf(value, f"{path}[{at}]", self.key) for at, value in enumerate(self._decoded(field, payloads))]
            return leaves[subscript.position :][:1] if isinstance(subscript, Index) else leaves
        if not field.is_repeated:
            return (MessageView(field.message_type, stored, path, self, self.key, field.name),)
        kind = field.message_type
        elements = (
            MessageView(kind, (each,), f"{path}[{at}]", self, self.key, field.name) for at, each in enumerate(stored)
        )
        if field.is_map:
            if field.name not in self._entries:
                self._entries[field.name] = {entry._key(): entry for entry in elements}
            return self._map_values(self._entries[field.name], path, subscript)
        if isinstance(subscript, Selector):
            return (each for each in elements if each.text(str(subscript.field)) == unquoted(subscript.literal))
        return list(elements)[subscript.position :][:1] if isinstance(subscript, Index) else elements

    def _decoded(self, field: FieldInfo, payloads: Iterable[bytes]) -> list[Value]:
        try:
            return [field.decode(payload) for payload in payloads]
        except FormatError:
            self.damaged.append(self.path)
            return []

    def _map_values(
        self, by_key: dict[str, MessageView], path: str, subscript: Subscript | None
    ) -> Iterator[MessageView | Leaf]:
        for key in [_unquoted(subscript.text)] if subscript else by_key:
            if entry := by_key.get(key):
                field, where = entry._fields["value"], path + _subscript_for(key)
                if field.message_type:
                    yield MessageView(field.message_type, entry._stored(field), where, self, key)
                else:
                    yield Leaf(entry.text("value"), where, key)

    def _key(self) -> str:
        """Of a map's entry."""
        field = self._fields["key"]
        stored = self._stored(field)
        return str(field.decode(_bytes(stored[-1]))) if stored else ""

    def _by_tag(self, tag: int) -> FieldInfo | None:
        field = layout_of(self.descriptor).by_number.get(codec.decode_tag(tag)[0])
        return field if field and tag in field.tags else None

    def _tags(self) -> list[int]:
        return [*self._index(), *(tag for table in self._tables for tag in table.tally)]

    def _stored(self, field: FieldInfo) -> Sequence[Content]:
        """The payload of each occurrence. A packed run counts as one, under the tag of its elements."""
        small = (self._payloads or self._index()).get(field.tag, ())
        if not self._tables:
            return small
        selected = (
            table.select(tags) for table in self._tables if (tags := tuple(t for t in field.tags if t in table.tally))
        )
        return [occurrence.content for occurrences in selected for occurrence in occurrences]

    def _index(self) -> dict[int, list[bytes]]:
        if self._payloads is None:
            self._payloads = {}
            payloads = self._payloads
            regions = [each for each in self._contents if isinstance(each, Region)]
            if regions and sum(region.size for region in regions) >= _READ_WHOLE_BELOW:
                self._tables = _tables_of(regions)
                self.damaged += [self.path for table in self._tables if table.damage]
                return payloads
            unpacked = _element_tags(self.descriptor)
            try:
                for content in self._contents:
                    for tag, payload in scan(_bytes(content)):
                        payloads.setdefault(unpacked.get(tag, tag), []).append(bytes(payload))
            except FormatError:
                self.damaged.append(self.path)
                if regions:  # the kernel reads what is left of a field that is cut off
                    payloads.clear()
                    self._tables = _tables_of(regions)
        return self._payloads


def _tables_of(regions: Sequence[Region]) -> list[OccurrenceTable]:
    return [OccurrenceTable(region, FIELDS, lambda cut: True) for region in regions]


def _bytes(content: Content) -> bytes:
    return content if isinstance(content, bytes) else content.read()


@functools.lru_cache(1024)
def _fields_of(descriptor: Descriptor) -> dict[str, FieldInfo]:
    return {field.name: field for field in layout_of(descriptor).declared}


@functools.lru_cache(1024)
def _element_tags(descriptor: Descriptor) -> dict[int, int]:
    return {field.packed_tag: field.tag for field in layout_of(descriptor).declared if field.is_packable}


_unquoted: Final = functools.lru_cache(1024)(unquoted)


@functools.lru_cache(1024)
def _subscript_for(key: str) -> str:
    return str(Key.of(key))


@functools.lru_cache(1024)
def _parsed(routes: str | tuple[str, ...]) -> list[tuple[tuple[str, Subscript | None], ...]]:
    return [_hops(route) for route in ((routes,) if isinstance(routes, str) else routes) if route]


def _hops(route: str) -> tuple[tuple[str, Subscript | None], ...]:
    """Each field's name, with the subscript after it."""
    steps = FieldPath.parse(route).steps
    following = [step if isinstance(step, Subscript) else None for step in steps[1:]] + [None]
    return tuple((step.name, after) for step, after in zip(steps, following, strict=False) if isinstance(step, Name))
