"""Each kind of edit, as patches on one snapshot. An edit keeps the file's style of encoding.

A field stays in its place, packed or not as it was, and a padded varint keeps its width. A new field goes after the
last occurrence of its number, else before the first higher number, else at the end; always before damage or a
cut-off field, which would swallow it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from protoloupe.containers import registry
from protoloupe.containers.protocols import RecordChange, Unwrapped
from protoloupe.containers.stack import wrap_message
from protoloupe.editing.patches import Patch
from protoloupe.errors import EditError
from protoloupe.index.occurrence_table import OccurrenceTable
from protoloupe.index.regions import Layered, Occurrence
from protoloupe.index.scanners import RECORD_TAG
from protoloupe.storage.rope import CHUNK_SIZE, EMPTY, Rope
from protoloupe.tree.field_path import Index, ReadAs
from protoloupe.tree.list_nodes import FieldList, ListNode, MapNode, PackedNode, RepeatedNode, StreamNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import DamageNode, FieldStatus, Node
from protoloupe.wire import codec
from protoloupe.wire.scalars import Value


def enveloped(number: int, wire_type: int, payload: Rope) -> Rope:
    head, tail = codec.encode_envelope(number, wire_type, payload.size)
    return Rope(head) + payload + Rope(tail)


def write(node: Node, payload: Rope, wire_type: int | None = None) -> list[Patch]:
    """Give a field this payload, adding it and its parents where they are absent."""
    if isinstance(node, DamageNode | FieldList):
        raise EditError(f"{node.path} is {'a list' if isinstance(node, FieldList) else 'damage'}, not one value")
    content = node.content
    if content is None:
        return _create(node, payload, node.wire_type if wire_type is None else wire_type)
    if node.payload.equals(payload):
        return []
    if node.wire_type == codec.VARINT:
        payload = Rope(codec.encode_varint_like(codec.decode_varint(payload.read())[0], content.read()))
    patches = [Patch(content, content.start, content.end, payload, mends=True)]
    patches += [drop(part) for part in node.parts[:-1]]
    if (
        node.status is FieldStatus.EFFECTIVE
        and not node.place.is_single
        and (oneof_siblings := _drop_oneof_siblings(node))
    ):
        patches += oneof_siblings
        # With no sibling between them, cleared parts would merge.
        if isinstance(node, MessageNode) and node.containing_message:
            patches += [drop(earlier) for earlier in node.containing_message.occurrences(node.number)[:-1]]
    return patches


def _create(node: Node, payload: Rope, wire_type: int) -> list[Patch]:
    while True:
        parent, message = node.parent, node.containing_message
        if isinstance(node, MessageNode):
            payload = Rope(node.preset) + payload
        if isinstance(parent, ListNode) and not node.entry and parent.is_present:
            return insert(parent, None, [payload], wire_type)
        if message is None:
            raise EditError(f"{node.path} cannot be added")
        added = _new_fields(node, [payload], wire_type)
        if _is_implicit_default(node, payload):
            added = EMPTY
        if message.is_present:
            patches = _drop_oneof_siblings(node)
            if patches and node.field:  # what they had cleared must not come back
                patches += _drop_all(message, node.number, node.field.tags)
            return [*patches, _new_field_patch(message, node.number, added)]
        node, payload, wire_type = message, added, message.wire_type


def _is_implicit_default(node: Node, payload: Rope) -> bool:
    field = node.field
    if not field or not field.scalar or field.has_presence or field.is_repeated:
        return False
    return payload.equals(Rope(field.scalar.encode(field.default)))


def _new_fields(node: Node, payloads: Sequence[Rope], wire_type: int) -> Rope:
    """The first occurrences of a field, packed if its schema says so."""
    if node.field and node.containing_message and node.containing_message.is_message_set:
        head, tail = codec.encode_set_envelope(node.number, payloads[0].size)
        return Rope(head) + payloads[0] + Rope(tail)
    if node.field and node.field.is_packed and wire_type == node.field.wire_type:
        return enveloped(node.number, codec.LENGTH_DELIMITED, sum(payloads, EMPTY))
    return sum((enveloped(node.number, wire_type, payload) for payload in payloads), EMPTY)


def _new_field_patch(message: MessageNode, number: int, content: Rope) -> Patch:
    if same := message.occurrences(number):
        return _beside(same[-1], content, after=True)
    table = message.tables[-1]
    higher = next((tag for tag in table.tally if codec.decode_tag(tag)[0] > number), None)
    at = table.sound_end if higher is None else table.select((higher,))[0].start
    return Patch(table.region, at, at, content)


def _beside(occurrence: Occurrence, content: Rope, after: bool) -> Patch:
    at = occurrence.end if after and not occurrence.missing else occurrence.start
    return Patch(occurrence.outer, at, at, content)


def insert(
    items: ListNode, position: int | None, payloads: Sequence[Rope], wire_type: int | None = None
) -> list[Patch]:
    """Add elements before the element at a position, or at the end. Those of a map are whole entries."""
    if not payloads:
        return []
    after = position is None or position >= len(items.counted)
    neighbour = None
    if items.counted:
        neighbour = items.items[items.counted[-1 if position is None or after else position]]
    if isinstance(items, StreamNode):
        return [_insert_records(items, payloads, neighbour, after)]
    if after and (run := _last_run(items)):
        return [Patch(run.region, run.sound_end, run.sound_end, sum(payloads, EMPTY))]
    if neighbour and neighbour.is_packed_element:
        return [_beside(neighbour, sum(payloads, EMPTY), after)]
    if wire_type is None:
        wire_type = items.field.wire_type if items.field else neighbour.wire_type if neighbour else items.wire_type
    assert isinstance(items, FieldList)
    if items.is_present:
        fields = sum((enveloped(items.number, wire_type, payload) for payload in payloads), EMPTY)
        return [_beside(items.occurrences[-1] if after or not neighbour else neighbour, fields, after)]
    fields = _new_fields(items, payloads, wire_type)
    message = items.containing_message
    return [_new_field_patch(message, items.number, fields)] if message.is_present else write(message, fields)


def _insert_records(stream: StreamNode, payloads: Sequence[Rope], neighbour: Occurrence | None, after: bool) -> Patch:
    stream.framing.permit(RecordChange.ADD)
    records = sum((_new_record(stream, payload) for payload in payloads), EMPTY)
    if neighbour:
        return _beside(neighbour, _with_line_ends_of(stream, _line_end(neighbour, after) + records), after)
    return Patch(stream.content, stream.content.start, stream.content.start, records)


def _last_run(items: ListNode) -> OccurrenceTable | None:
    if isinstance(items, PackedNode):
        return items.table
    last = items.segments[-1] if isinstance(items, RepeatedNode) else None
    return last if isinstance(last, OccurrenceTable) else None


def _new_record(stream: StreamNode, message: Rope) -> Rope:
    context = stream.snapshot.decoding.context(stream.descriptor, stream.number_path)
    if stream.spelling and (model := _first_line(stream)):
        line = model.repack(wrap_message(message, stream.record_layers[1:], context))
        return stream.framing.wrap(line, context)
    record = wrap_message(message, stream.record_layers, context)
    return stream.framing.wrap(record, replace(context, stream=stream.payload))


def _first_line(stream: StreamNode) -> Unwrapped | None:
    """The spelling of the first sound line, whose notation a new one follows."""
    for record in islice(stream.rows(), 10):
        layered = record.content.enclosure if record.content else None
        if isinstance(layered, Layered) and not layered.stack.problems:
            return layered.stack.opened[0]
    return None


def _with_line_ends_of(stream: StreamNode, records: Rope) -> Rope:
    is_crlf = registry.traits_of(stream.framing.name).has_lines and b"\r\n" in stream.payload.read(0, CHUNK_SIZE)
    return Rope(records.read().replace(b"\n", b"\r\n")) if is_crlf else records


def _line_end(frame: Occurrence, after: bool) -> Rope:
    """The last frame may lack the tail that parts it from a next one, as a last line lacks its newline."""
    if not after or not frame.framing or frame.missing or frame.payload_end < frame.end:
        return EMPTY
    return Rope(frame.framing.envelope(frame.content.data, None, None)[1])


def delete(node: Node) -> list[Patch]:
    """Remove a field with all its occurrences, so that no older one comes back; or one element, or damage."""
    if isinstance(node, DamageNode) and not (node.is_unsupported and node.field):
        if isinstance(node.parent, StreamNode):
            node.parent.framing.permit(RecordChange.REMOVE)
        return [Patch(node.region, node.start, node.end, mends=True)]
    if node.parent is None:
        raise EditError("the whole document cannot be deleted")
    if isinstance(node.parent, MapNode) and node.entry:
        entries = node.parent
        return [drop(entries.items[at]) for at in entries.key_table.find_all(node.place.key)]
    if not node.is_present:
        return []
    if node.place.is_single or not node.containing_message:
        assert node.occurrence
        return [drop(_with_emptied_run(node.occurrence))]
    tags = node.field.tags if node.field and not node.place.is_by_number else None
    return _drop_all(node.containing_message, node.number, tags) + _drop_oneof_siblings(node)


def _with_emptied_run(occurrence: Occurrence) -> Occurrence:
    run = occurrence.outer.enclosure
    is_alone = occurrence.is_packed_element and occurrence.outer.size == occurrence.end - occurrence.start
    return run if is_alone and isinstance(run, Occurrence) else occurrence


def emptied_runs(nodes: Sequence[Node]) -> Iterator[Patch]:
    """A packed run that loses all its elements goes too, as it does when they are removed one by one."""
    sizes: defaultdict[object, dict[int, int]] = defaultdict(dict)
    for element in (node.occurrence for node in nodes):
        if element and element.is_packed_element and isinstance(run := element.outer.enclosure, Occurrence):
            removed = sizes[element.outer.buffer.key, run.start]
            removed[element.start] = element.end - element.start
            if sum(removed.values()) == element.outer.size:
                yield Patch(run.outer, run.start, run.end, mends=run.missing > 0)


def _permit(occurrence: Occurrence, change: RecordChange) -> None:
    if occurrence.framing:
        occurrence.framing.permit(change)


def drop(occurrence: Occurrence) -> Patch:
    _permit(occurrence, RecordChange.REMOVE)
    return Patch(occurrence.outer, occurrence.start, occurrence.end, mends=occurrence.missing > 0)


def _drop_all(message: MessageNode, number: int, tags: tuple[int, ...] | None) -> list[Patch]:
    chosen = tuple(tag for tag in message.tags_by_number.get(number, ()) if tags is None or tag in tags)
    patches: list[Patch] = []
    for table in message.tables if chosen else ():
        for start, end in table.ranges(chosen):
            if patches and patches[-1].region is table.region and patches[-1].end == start:
                start = patches.pop().start
            patches.append(Patch(table.region, start, end))
        if table.cut and table.cut.tag in chosen:
            patches.append(drop(table.cut))
    return patches


def _drop_oneof_siblings(node: Node) -> list[Patch]:
    message = node.containing_message
    if not message or not node.field or node.status is not FieldStatus.EFFECTIVE:
        return []
    oneof_siblings = [message.declared(number) for number in node.field.oneof_siblings]
    return [patch for each in oneof_siblings if each for patch in _drop_all(message, each.number, each.tags)]


def duplicate(node: Node) -> tuple[list[Patch], str]:
    """Put a copy after an element. Also gives the copy's path."""
    own, parent = node.row_occurrence, node.parent
    if isinstance(parent, MapNode) and node.entry:
        key = parent.unused_key(node.place.key)
        if key is None:
            raise EditError(f"{parent.path} has every key that it can hold")
        copy = parent.lookup(key)
        return write(copy, node.payload.copied()), copy.path
    if not own or own.missing or (node.field and not node.field.is_repeated):
        raise EditError(f"{node.path or 'the document'} is not a whole element of a list, so it cannot be duplicated")
    _permit(own, RecordChange.ADD)
    patches = [_beside(own, _line_end(own, after=True) + own.data.copied(), after=True)]
    return patches, neighbour_path(node, 1)


def move(node: Node, by: int) -> tuple[list[Patch], str]:
    """Swap an element with the one `by` places on. Also gives its new path."""
    items, this = _siblings(node), node.row_occurrence
    position = items.row_at(this.start) if items and this else None
    if not items or not this or position is None:
        raise EditError(f"{node.path or 'the document'} is not an element of a list, so it cannot be moved")
    _permit(this, RecordChange.MOVE)
    if not 0 <= position + by < len(items.items):
        raise EditError(f"{node.path} is already the {'first' if by < 0 else 'last'}")
    other = items.items[position + by]
    passed = range(min(position, position + by), max(position, position + by) + 1)
    passes_only_records = isinstance(items, StreamNode) and all(items.items[at].tag == RECORD_TAG for at in passed)
    if this.missing or other.missing or not (passes_only_records or len(items.counted) == len(items.items)):
        raise EditError(f"{items.path or 'the stream'} has cut-off or ignored elements, so their order is kept")
    if this.is_packed_element != other.is_packed_element or _line_end(this, True).size or _line_end(other, True).size:
        first, second = this.content, other.content
        patches = [
            Patch(first, first.start, first.end, second.data),
            Patch(second, second.start, second.end, first.data),
        ]
    else:
        patches = [drop(this)._replace(content=other.data), drop(other)._replace(content=this.data)]
    return patches, node.path if node.entry else neighbour_path(node, by)


def _siblings(node: Node) -> ListNode | None:
    """The list in which the tree shows a node, however its path was spelled."""
    if isinstance(node.parent, ListNode):
        return node.parent
    rows = node.containing_message.rows_of(node.number) if node.containing_message and node.occurrence else ()
    return rows[0] if rows and isinstance(rows[0], FieldList) and not isinstance(node, PackedNode) else None


def neighbour_path(node: Node, by: int) -> str:
    """The path of the element `by` places on; the node's own if it is not reached by an index."""
    path = node.field_path
    while isinstance(path.last, ReadAs):
        path = path.parent
    if isinstance(path.last, Index) and path.last.position >= 0:
        return str(path.parent / Index.of(path.last.position + by))
    return node.path


def rename_key(node: Node, key: Value) -> tuple[list[Patch], str]:
    entries, entry = node.parent, node.entry
    if not isinstance(entries, MapNode) or not entry or not entry.occurrence:
        raise EditError(f"{node.path} is not an entry of a map")
    if key == node.place.key:
        return [], node.path
    if entries.key_table.find(key) is not None:
        raise EditError(f"{entries.lookup(key).path} already exists")
    overridden = [patch for patch in delete(node) if patch.start != entry.occurrence.start]
    renamed = write(entry.child(entries.key_field), Rope(entries.key_type.encode(key)))
    return overridden + renamed, entries.lookup(key).path


def overwrite(top: Node, deepest: Node, start: int, content: Rope) -> list[Patch]:
    """Type over bytes under `top`, where `deepest` holds the first. Checksums and layers around them follow."""
    end = start + content.size
    region = deepest.row_occurrence.outer if deepest is not top and deepest.row_occurrence else top.content
    assert region
    if deepest.content and deepest.content.buffer is region.buffer:
        region = deepest.region if isinstance(deepest, DamageNode) else deepest.content
    while not region.start <= start <= end <= region.end:
        outer = region.enclosure.outer if region.enclosure else None
        if outer and outer.buffer is region.buffer:
            region = outer
        elif 0 <= start <= end <= region.buffer.data.size:
            region = replace(region, start=0, end=region.buffer.data.size)
        else:
            raise EditError("typing over bytes cannot go past the end of the data")
    if isinstance(top, StreamNode) and region.depth == top.content.depth:
        top.framing.permit(RecordChange.RETYPE_HEADER)
    return [Patch(region, start, end, content)]
