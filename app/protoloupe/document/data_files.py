"""A document's data files: where they lie, which of them it names, and copying them on a save."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Final

from protoloupe import progress
from protoloupe.containers.protocols import Context
from protoloupe.containers.registry import traits_of
from protoloupe.containers.stack import Stack
from protoloupe.containers.traits import ContainerKind
from protoloupe.errors import FileError
from protoloupe.schema import catalogue
from protoloupe.storage.data_files import DataFolder, DataHome
from protoloupe.storage.rope import Rope
from protoloupe.storage.saving import is_replaced_atomically, write_file
from protoloupe.tree import routes
from protoloupe.tree.field_path import FieldPath, Selector, unquoted
from protoloupe.tree.list_nodes import ListNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import Node

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

    from protoloupe.schema.format_file import TensorFormat
    from protoloupe.tree.snapshot import Snapshot

_SEARCHED_SIZE: Final = 16 << 20  # up to this, a search of the bytes is quicker than a walk


def find_home(outer: Rope, stack: Stack, context: Context, folder: Path | None) -> DataHome | None:
    """The innermost archive that the message lies in, else the file's folder."""
    depths = [at for at, layer in enumerate(stack.transforms) if traits_of(layer).kind is ContainerKind.ARCHIVE]
    if not depths:
        return DataFolder(folder) if folder else None
    from protoloupe.containers.zip.neighbours import Neighbours

    depth = depths[-1]
    own_name = stack.lasting_layers[depth].partition(":")[2]
    return Neighbours(stack.opened[depth - 1].data if depth else outer, own_name, context)


@contextmanager
def brought_along(snapshot: Snapshot, target: Path) -> Iterator[None]:
    """Copy the data files to the folder of a model that is about to be written, and remove them if that fails.

    No file is overwritten: one of the same name with other bytes raises FileError. What cannot be read stays behind.
    """
    home, folder = snapshot.decoding.data_home, DataFolder(target.parent)
    copied: list[Path] = []
    try:
        if isinstance(home, DataFolder) and _is_other_folder(home.path, target):
            for name in _names_in(snapshot.root):
                try:
                    data = home.open(name)
                except FileError:
                    continue
                if path := _free_place(folder, name, data, target):
                    with suppress(OSError):  # the write then names the cause
                        path.parent.mkdir(parents=True, exist_ok=True)
                    write_file(path, data)
                    copied.append(path)
        yield
    except BaseException:
        for path in copied:
            with suppress(OSError):
                path.unlink()
        raise


def _is_other_folder(own: Path, target: Path) -> bool:
    is_file = os.path.isdir(target.parent) and is_replaced_atomically(target)
    return is_file and os.path.realpath(own) != os.path.realpath(target.parent)


def _free_place(folder: DataFolder, name: str, data: Rope, target: Path) -> Path | None:
    """Where a data file is to be written; None if it is there already."""
    try:
        path = folder.path_of(name)
        if path == Path(os.path.realpath(target)):
            raise FileError("would be the model itself")
        if not os.path.lexists(path):
            return path
        if not folder.open(name).equals(data):
            raise FileError("is another file of the same name: remove it, or choose another folder")
    except FileError as error:
        raise FileError(f"cannot save {target} with its data file, since {folder.path / name} {error}") from error
    return None


def _names_in(root: Node) -> list[str]:
    places = (routes.values(tensor, described.location) for tensor, described in external_tensors(root))
    return list(dict.fromkeys(str(name) for names in places for name in names))


def external_tensors(top: Node) -> Iterator[tuple[MessageNode, TensorFormat]]:
    """Every tensor in a message whose data lies in a data file, in the order of the schema's fields."""
    if not isinstance(top, MessageNode) or not top.descriptor:
        return
    ways, markers = _ways_to_tensors(top.descriptor)
    pending: list[Node] = [top] if markers else []
    while pending:
        node = pending.pop()
        progress.report("Looking for data files")
        span = node.span
        if not span or (span.size <= _SEARCHED_SIZE and not any(map(span.data.read().__contains__, markers))):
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
