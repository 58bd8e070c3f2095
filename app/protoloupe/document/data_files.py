"""A document's data files: where they lie, which of them it names, and packing those of an archive."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Final

from protoloupe import progress
from protoloupe.containers.protocols import Context
from protoloupe.containers.registry import traits_of
from protoloupe.containers.stack import Stack
from protoloupe.containers.traits import ContainerKind
from protoloupe.errors import FileError
from protoloupe.schema import catalogue
from protoloupe.storage.data_files import DataFolder, DataHome, plain_name
from protoloupe.storage.rope import Rope
from protoloupe.tree import routes
from protoloupe.tree.field_path import FieldPath, Selector, unquoted
from protoloupe.tree.list_nodes import ListNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import Node, ScalarNode

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

    from protoloupe.schema.format_file import TensorFormat
    from protoloupe.tree.snapshot import Snapshot

# Up to these sizes a search of the bytes is quicker than a walk. Weights that lie inline are larger, and stay unread.
_SEARCHED_LIST_SIZE: Final = 2 << 20
_SEARCHED_MESSAGE_SIZE: Final = 16 << 10


def find_home(outer: Rope, stack: Stack, context: Context, folder: Path | None) -> DataHome | None:
    """The innermost archive that the message lies in, else the file's folder."""
    if not (depths := _archive_depths(stack)):
        return DataFolder(folder) if folder else None
    from protoloupe.containers.zip.neighbours import Neighbours

    depth = depths[-1]
    own_name = stack.lasting_layers[depth].partition(":")[2]
    return Neighbours(stack.opened[depth - 1].data if depth else outer, own_name, context)


def packed_with_members(snapshot: Snapshot, opened: Rope | None, *, mending: bool) -> Rope | None:
    """The outer bytes of a document in an archive, with its edited data files; None if it has no such edits.

    `opened` gives the outer bytes where the message itself is unchanged, so that its member is not packed again.
    """
    (home, edited), stack = snapshot.decoding.data_files, snapshot.stack
    contents = {name: file.data for name, file in edited.items() if not isinstance(home, DataFolder) and file.differs()}
    if not contents:
        return None
    from protoloupe.containers.zip.neighbours import Neighbours

    assert isinstance(home, Neighbours)
    depth = _archive_depths(stack)[-1]
    if opened is None:
        inner = replace(stack, layers=stack.layers[depth:], opened=stack.opened[depth:])
        archive = inner.pack(snapshot.buffer.data, mending=mending)
    else:
        archive = stack.opened[depth - 1].data if depth else opened
    archive = home.with_members(archive, contents)
    for layer in reversed(stack.opened[:depth]):
        archive = layer.repack(archive)
    return archive


def is_in_archive(stack: Stack) -> bool:
    return bool(_archive_depths(stack))


def _archive_depths(stack: Stack) -> list[int]:
    return [at for at, layer in enumerate(stack.transforms) if traits_of(layer).kind is ContainerKind.ARCHIVE]


def places_by_name(root: Node) -> dict[str, list[Node]]:
    """For each data file, by its plain name if it has one, the strings that name it."""
    places: dict[str, list[Node]] = {}
    for tensor, described in external_tensors(root):
        for place in routes.follow(tensor, described.location):
            name = str(place.value) if isinstance(place, ScalarNode) else ""
            with suppress(FileError):
                name = plain_name(name)
            places.setdefault(name, []).append(place)
    return places


def external_tensors(top: Node) -> Iterator[tuple[MessageNode, TensorFormat]]:
    """Every tensor in a message whose data lies in a data file, in the order of the schema's fields."""
    if not isinstance(top, MessageNode) or not top.descriptor:
        return
    ways, markers = _ways_to_tensors(top.descriptor)
    pending: list[Node] = [top] if markers else []
    while pending:
        node = pending.pop()
        progress.report("Looking for data files")
        span, limit = node.span, _SEARCHED_LIST_SIZE if isinstance(node, ListNode) else _SEARCHED_MESSAGE_SIZE
        if not span or (span.size <= limit and not any(map(span.data.read().__contains__, markers))):
            continue
        if isinstance(node, ListNode):
            pending += reversed(list(node.elements))
        elif isinstance(node, MessageNode) and node.descriptor:
            if not (described := _external_format(node.descriptor)):
                pending += filter(None, map(node.get, reversed(ways.get(node.descriptor, ()))))
            elif routes.is_set(node, described.elsewhere):
                yield node, described


def _external_format(descriptor: Descriptor) -> TensorFormat | None:
    described = catalogue.tensor_format(descriptor.full_name)
    return described if described and described.offset else None


@functools.lru_cache(maxsize=8)
def _ways_to_tensors(root: Descriptor) -> tuple[dict[Descriptor, list[str]], set[bytes]]:
    """For each type, its fields that can lead to such a tensor; and bytes of which every such tensor holds one."""
    users: dict[Descriptor, list[tuple[Descriptor, str]]] = {root: []}
    pending = [root]
    while pending:
        for field in (descriptor := pending.pop()).fields:
            if inner := field.message_type:
                if inner not in users:
                    pending.append(inner)
                users.setdefault(inner, []).append((descriptor, field.name))
    found = {each: described for each in users if (described := _external_format(each))}
    ways: dict[Descriptor, list[str]] = {}
    pending = list(found)
    while pending:
        for user, name in users[pending.pop()]:
            if user not in ways:
                pending.append(user)
            ways.setdefault(user, []).append(name)
    for descriptor, names in ways.items():
        names.sort(key=list(descriptor.fields_by_name).index)
    return ways, {_marker(described) for described in found.values()}


def _marker(described: TensorFormat) -> bytes:
    steps = FieldPath.parse(described.location).steps
    return next((unquoted(step.literal).encode() for step in steps if isinstance(step, Selector)), b"")
