"""The public Python API. It is a lasting promise, so it offers little, and no internal type shows through it."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

from protoloupe.containers.stack import split_layers
from protoloupe.document import document as core
from protoloupe.editing.set_from_text import require_message, require_read
from protoloupe.editing.validation import find_problems
from protoloupe.errors import EditError, FileError, FormatError, PathError, SchemaError
from protoloupe.query_result import QueryResult
from protoloupe.schema.registry import Registry
from protoloupe.storage.rope import Rope
from protoloupe.tree import paths
from protoloupe.tree.list_nodes import ListNode, MapNode, StreamNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import DamageNode, FieldStatus, Node, ScalarNode
from protoloupe.tree.traversal import Walk, flatten

if TYPE_CHECKING:
    from google.protobuf.message import Message

_PathLike = str | os.PathLike[str]
_Paths = _PathLike | Sequence[_PathLike]


@dataclass(frozen=True)
class Field:
    """One field or element that `Document.walk` gives. Pass `path` to `Document.get` for the value."""

    path: str
    type: str  # such as "int32", "NodeProto" or "float[]"
    size: int  # in bytes, with its tag and length
    is_scalar: bool


class Document:
    """An open message or stream, from `open` or `from_bytes`. Paths are those of the command line and the window."""

    def __init__(self, _opened: core.Document) -> None:
        if _opened.lacks_expected_type:
            raise SchemaError(f"{_opened.name} is text whose names no known type has: give a schema or a type")
        self._document = _opened

    @property
    def type(self) -> str | None:
        """The full name of the message type, or of each record's. None with no schema."""
        found = self._document.message_type
        return found.full_name if found else None

    @property
    def layers(self) -> tuple[str, ...]:
        """The containers, outermost first."""
        return self._document.layers

    def get(self, path: str, *, where: str | None = None) -> Any:
        """An int, float, bool, str or bytes; an enum's name; a message's bytes; a list or dict of those.

        A path with a wildcard gives a list of them. `where` is a SQL condition on the elements of its first wildcard.
        """
        if where is None and not paths.plural(self._document.root, path):
            return _value(self._document.node(path))
        return list(chain.from_iterable(_values(self._document.root, path, where)))

    def set(self, path: str, value: int | float | bool | str | bytes, *, where: str | None = None) -> None:
        """Change or add a value. A str is read as the command line reads it, and bytes are the field's payload."""
        if where is not None or paths.plural(self._document.root, path, creating=True):
            _set_many(self._document, path, value, where)
            return
        if self._document.has_own_names and not isinstance(value, bytes | bytearray | memoryview):  # it may be new
            self._document.set(path, value if isinstance(value, str) else str(value).lower())
            return
        node = self._document.node(path, creating=True)
        if isinstance(value, bytes | bytearray | memoryview):
            payload = Rope(bytes(value))
            require_message(node, payload)
            self._document.set_payload(path, payload)
        else:
            self._document.set(path, value if isinstance(value, str) else _number_text(node, value))

    def delete(self, path: str, *, where: str | None = None) -> None:
        """Remove a field with all its occurrences, one element of a list, or one entry of a map."""
        if where is None and not paths.plural(self._document.root, path):
            self._document.delete(path)
            return
        from protoloupe.analysis.wildcards.changing import delete_values

        delete_values(self._document, [path], where)

    def length(self, path: str = "") -> int:
        """The number of elements of a list, entries of a map, or records of a stream. None of them is decoded."""
        node = self._document.node(path)
        if not isinstance(node, ListNode):
            raise PathError(f"{node.path or 'the document'} holds {node.type_name}, which is not a list")
        return len(node.counted)

    def to_json(self, path: str = "", *, lossy: bool = False) -> str:
        """A message as ProtoJSON, or a stream as JSON Lines. Unless `lossy`, what JSON cannot hold is an error."""
        from protoloupe.document.convert import convert

        node = self._document.node(path)
        data, losses = convert(node, "json") if isinstance(node, StreamNode) else convert(_message_node(node), "json")
        if losses and not lossy:
            more = f", and {len(losses) - 1:,} more" if len(losses) > 1 else ""
            raise FormatError(f"JSON would lose {losses[0]}{more} (lossy=True allows it)")
        return data.read().decode()

    def to_message(self, path: str = "") -> Message:
        """A copy of a message as an object of Google's runtime. To store it, `set` its `SerializeToString()`."""
        from google.protobuf import message, message_factory

        node = _message_node(self._document.node(path))
        if node.descriptor is None:
            raise SchemaError(f"{node.path or 'the document'} has no type: give a schema or a type")
        try:
            return message_factory.GetMessageClass(node.descriptor).FromString(node.payload.read())
        except message.DecodeError as error:
            raise FormatError(f"Google's runtime cannot read {node.path or 'the document'}: {error}") from None

    def query(self, sql: str, path: str | None = None) -> QueryResult:
        """Run one SELECT on the table `records`: the list at a path, else the stream or the longest list."""
        from protoloupe.analysis.query.engine import Query  # DuckDB is slow to import
        from protoloupe.analysis.query.records import Records
        from protoloupe.analysis.table.table import list_at

        node = self._document.node(path or "")
        return QueryResult(Query(Records(node if path else list_at(node) or node), sql))

    def walk(self, path: str = "") -> Iterator[Field]:
        """Every field under a path, parents first, as the document was when the walk began."""
        yield from flatten(_fields_under(self._document.node(path)))

    def check(self) -> list[str]:
        """Read every field, and describe the damage. Empty for a sound document."""
        return [problem.message for problem in find_problems(self._document.snapshot) if problem.is_damage]

    def to_bytes(self) -> bytes:
        """What `save` would write, containers included."""
        return self._document.to_rope().read()

    def save(self, path: _PathLike | None = None) -> None:
        """Write atomically: to the document's file, or to another, which then becomes its file."""
        self._document.save(None if path is None else _path(path))


def open(
    path: _PathLike, *, schema: _Paths = (), type: str | None = None, raw: bool = False, container: str | None = None
) -> Document:
    """Open a file. The keywords are the command line's `-s`, `-t`, `--raw` and `--container`."""
    return Document(core.Document.open(_path(path), _options(schema, type, raw, container)))


def from_bytes(
    data: bytes, *, schema: _Paths = (), type: str | None = None, raw: bool = False, container: str | None = None
) -> Document:
    """Open bytes in memory. Empty bytes and a type make a new message."""
    return Document(core.Document(Rope(bytes(memoryview(data))), _options(schema, type, raw, container), "the data"))


def _message_node(node: Node) -> MessageNode:
    require_read(node)
    if not isinstance(node, MessageNode):
        raise PathError(f"{node.path or 'the document'} holds {node.type_name}, which is not a message")
    return node


def _fields_under(parent: Node) -> Walk[Field]:
    for node in parent.rows():
        if node.status is not FieldStatus.OVERRIDDEN and not isinstance(node, DamageNode):
            yield Field(node.path, node.type_name, node.size, isinstance(node, ScalarNode))
            yield _fields_under(node)


def _options(schema: _Paths, type_name: str | None, raw: bool, container: str | None) -> core.Options:
    sources = [_path(each) for each in ([schema] if isinstance(schema, str | os.PathLike) else schema)]
    layers = None if container is None else split_layers(container)
    return core.Options(Registry.load(sources) if sources else Registry(), type_name, raw, layers)


def _path(path: _PathLike) -> Path:
    name = os.fsdecode(path)
    if "\0" in name:
        raise FileError(f"{name!r} cannot name a file: it holds a NUL")
    return Path(name)


def _number_text(node: Node, value: object) -> str:
    """In the command line's form, with no digit lost."""
    is_whole = isinstance(value, Integral) and not isinstance(value, bool)
    is_untyped = node.is_guess and not node.is_present
    if is_untyped and not is_whole:
        raise EditError(f"{node.path} is new and has no type: give one, as in {node.path}:double or {node.path}:bool")
    if not (isinstance(node, ScalarNode) and (node.scalar.is_packable or is_untyped) and hasattr(value, "__float__")):
        raise EditError(f"{node.path} holds {node.type_name}, so it cannot take a value of type {type(value).__name__}")
    try:
        nearest = float(value)
    except (OverflowError, TypeError, ValueError):
        raise EditError(f"the value does not fit {node.type_name}") from None
    return repr(nearest) if isinstance(value, Real) and not isinstance(value, Integral) else str(value)


def _set_many(document: core.Document, path: str, value: object, where: str | None) -> None:
    from protoloupe.analysis.wildcards import changing, choosing

    new: str | Rope
    if isinstance(value, bytes | bytearray | memoryview):
        new = Rope(bytes(value))
    elif isinstance(value, str):
        new = value
    else:
        choice = choosing.choose(document.root, path, None, creating=True)
        sample = changing.sample_target(choice)
        new = _number_text(sample, value) if sample and not sample.is_guess else str(value)
    plain = [(path, new)] if isinstance(new, str) else []
    document.edit_values(plain, lambda editor: changing.set_values(editor, [(path, new)], where))


def _values(root: Node, path: str, where: str | None) -> Iterator[list[Any]]:
    from protoloupe.analysis.wildcards.choosing import choose
    from protoloupe.bulk import wildcards

    for each in wildcards.read(choose(root, path, where)):
        if isinstance(each, wildcards.FoundValue):
            yield [_value(each.node)]
        elif each.field and each.field.enum_type:
            names: dict[object, str] = {number: v.name for number, v in each.field.enum_type.values_by_number.items()}
            yield [names.get(number, number) for number in each.values()]
        else:
            yield each.values()


def _value(node: Node) -> Any:
    require_read(node)
    if isinstance(node, MapNode):
        return {element.place.key: _value(element) for element in node.elements}
    if isinstance(node, ListNode):
        return [_value(element) for element in node.elements]
    if not isinstance(node, ScalarNode):
        return node.payload.read()
    value = node.value
    named = node.enum_type.values_by_number.get(value) if node.enum_type and isinstance(value, int) else None
    return named.name if named else value
