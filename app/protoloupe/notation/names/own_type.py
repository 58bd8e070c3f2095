"""A message type made from a text's own names, so that text format and JSON open with no schema.

The type says only what the text shows: which names hold messages, lists, numbers, words or strings. Its field numbers
and enum numbers are made up, in the order of the text, and so must never leave the program as binary data.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import chain, count
from typing import Final, Literal

from google.protobuf import struct_pb2
from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.descriptor_pb2 import DescriptorProto, FieldDescriptorProto, FileDescriptorProto
from google.protobuf.descriptor_pool import DescriptorPool

from protoloupe import progress
from protoloupe.notation.context import NotationName
from protoloupe.notation.names.sample import SampledName, TokenKind
from protoloupe.notation.text.scalars import BOOL_WORDS
from protoloupe.schema.fields import OWN_NAMES_PACKAGE, has_own_names

_MAX_FIELDS: Final = 2000  # of one message; the runtime takes about twice as many
_MIN_MAP_KEYS: Final = 500  # a JSON object with more names than this is a map
_FIRST_WORD_NUMBER: Final = 1 << 30  # so that no number that a user types is taken for a word
IDENTIFIER: Final = re.compile(r"[A-Za-z_][A-Za-z_0-9]*")
_FLOAT_WORDS: Final = frozenset({"inf", "infinity", "nan"})
_INTEGERS: Final = frozenset[TokenKind]({"bit", "integer", "based"})

_Field = FieldDescriptorProto
# The first type whose kinds hold all that a name was seen with, and the kind that stands for it.
_TYPES: Final[tuple[tuple[_Field.Type.ValueType, frozenset[TokenKind], TokenKind], ...]] = (
    (_Field.TYPE_STRING, frozenset({"string"}), "string"),
    (_Field.TYPE_BYTES, frozenset({"string", "bytes"}), "bytes"),
    (_Field.TYPE_INT64, _INTEGERS | {"negative"}, "integer"),
    (_Field.TYPE_UINT64, _INTEGERS | {"huge"}, "huge"),
    (_Field.TYPE_DOUBLE, frozenset({"bit", "integer", "negative", "huge", "float"}), "float"),
    (_Field.TYPE_BOOL, frozenset({"bool", "bit"}), "bool"),
    (_Field.TYPE_ENUM, frozenset({"word"}), "word"),
    (_Field.TYPE_MESSAGE, frozenset({"message"}), "message"),
)


def own_type(
    names: SampledName, notation: NotationName, like: Descriptor | None = None, *, widens: bool = False
) -> Descriptor:
    """The type that reads these names, and keeps the fields of `like` with their numbers.

    Where the two disagree on what a name holds, the names decide; or `like` does, if they only widen it.
    """
    if like:
        names = _merged(_names_of(like, notation), [names], "ours" if widens else "theirs")
    file = FileDescriptorProto(name="own names", package=OWN_NAMES_PACKAGE, dependency=[struct_pb2.DESCRIPTOR.name])
    _Builder(file, is_json=notation == "json").build(names)
    pool = DescriptorPool()
    pool.AddSerializedFile(struct_pb2.DESCRIPTOR.serialized_pb)
    pool.AddSerializedFile(file.SerializeToString())
    root: Descriptor = pool.FindMessageTypeByName(f"{OWN_NAMES_PACKAGE}.T0.message")
    return root


def joint_type(one: Descriptor, other: Descriptor, notation: NotationName) -> Descriptor:
    """A type that reads the texts of both. A name that holds different kinds in them has no plain field."""
    return own_type(_merged(_names_of(one, notation), [_names_of(other, notation)]), notation)


def is_free_value(field: FieldDescriptor) -> bool:
    """Whether a name in JSON holds nulls, lists in lists or several kinds, and so is a `google.protobuf.Value`."""
    return has_own_names(field) and bool(field.message_type) and not has_own_names(field.message_type)


def is_of_unknown_kind(field: FieldDescriptor) -> bool:
    """Whether the text shows no value of a name, as in an empty list. An option with no effect marks such a field."""
    return field.GetOptions().HasField("deprecated")


def _type_of(name: SampledName) -> _Field.Type.ValueType | None:
    """None where no one type holds all its values."""
    kinds = name.kinds - {"alone"}
    if name.is_repeated and "alone" in name.kinds:
        return None
    if kinds != {"null"} and not name.is_repeated:
        kinds.discard("null")
    if name.words and name.words.keys() <= BOOL_WORDS:
        kinds = kinds - {"word"} | {"bool"}
    elif name.words and {word.lower() for word in name.words} <= _FLOAT_WORDS:
        kinds = kinds - {"word"} | {"float"}
    return next((code for code, held, _ in _TYPES if kinds <= held), None)


def _merged(
    names: SampledName, others: Iterable[SampledName], winner: Literal["ours", "theirs", ""] = ""
) -> SampledName:
    """Add the others to `names`. Where a name's kinds do not go together, it takes only those of any `winner`."""
    pending = [(names, other) for other in others][::-1]
    while pending:
        ours, theirs = pending.pop()
        both = SampledName(
            {}, ours.kinds | theirs.kinds, ours.words | theirs.words, ours.is_repeated | theirs.is_repeated
        )
        if winner and _type_of(both) is None:
            both = ours if winner == "ours" else theirs
        ours.kinds, ours.words, ours.is_repeated = set(both.kinds), dict(both.words), both.is_repeated
        if theirs.map_values:
            ours.map_values = ours.map_values or SampledName()
            pending.append((ours.map_values, theirs.map_values))
        pending += [(ours.child(name), child) for name, child in theirs.children.items()]
    return names


def _names_of(root: Descriptor, notation: NotationName) -> SampledName:
    """The names that give this type again."""
    names = SampledName()
    pending = [(names, root)]
    while pending:
        node, message = pending.pop()
        for field in message.fields:
            child = node.child(field.json_name)
            if field.message_type and field.message_type.GetOptions().map_entry:
                child.kinds.add("message")
                child.map_values = child = SampledName()
                field = field.message_type.fields[1]
            child.is_repeated = field.is_repeated
            if notation == "json" and not field.is_repeated:
                child.kinds.add("alone")
            if is_free_value(field):
                child.kinds.add("list")
            elif not is_of_unknown_kind(field):
                child.kinds.add(next(kind for code, _, kind in _TYPES if code == field.type))
                child.words = dict.fromkeys(field.enum_type.values_by_name) if field.enum_type else {}
                pending += [(child, field.message_type)] if field.message_type else []
    return names


class _Builder:
    """Declares a type for each path of names. Each is called `message` or `enum`, inside a scope of its own."""

    def __init__(self, file: FileDescriptorProto, is_json: bool) -> None:
        self._file, self._is_json = file, is_json
        self._pending: list[tuple[DescriptorProto, str, SampledName]] = []

    def build(self, names: SampledName) -> None:
        self._message(names)
        while self._pending:
            progress.report("Reading the names")
            message, full_name, node = self._pending.pop()
            for number, name, spelled in self._numbered_names(node):
                field = _Field(name=name, number=number, json_name=spelled, label=_Field.LABEL_OPTIONAL)
                if self._is_map(child := node.children[spelled]):
                    self._make_map(field, child, message, full_name)
                elif not self._give_type(field, child):
                    continue
                message.field.append(field)

    def _numbered_names(self, node: SampledName) -> Iterator[tuple[int, str, str]]:
        """Each field's number, identifier and name in the text. In text format, a number still names itself."""
        given = set() if self._is_json else {name for name in node.children if name.isdigit()}
        numbers = (number for number in count(1) if str(number) not in given)
        taken = set(node.children)
        for spelled in [name for name in node.children if name not in given and name.isprintable()][:_MAX_FIELDS]:
            number, name = next(numbers), spelled
            if not IDENTIFIER.fullmatch(name):
                name = re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_")
                name = name if name[:1].isalpha() else f"_{name}"
                while name in taken:
                    name += f"_{number}"
                taken.add(name)
            yield number, name, spelled

    def _scope(self) -> tuple[DescriptorProto, str]:
        scope = self._file.message_type.add(name=f"T{len(self._file.message_type)}")
        return scope, f".{OWN_NAMES_PACKAGE}.{scope.name}"

    def _message(self, node: SampledName) -> str:
        scope, scope_name = self._scope()
        self._pending.append((scope.nested_type.add(name="message"), f"{scope_name}.message", node))
        return f"{scope_name}.message"

    def _enum(self, words: Iterable[str]) -> str:
        scope, scope_name = self._scope()
        declared = scope.enum_type.add(name="enum")
        for number, word in enumerate(words, _FIRST_WORD_NUMBER):
            declared.value.add(name=word, number=number)
            if word == declared.name:
                declared.name += "_"
        return f"{scope_name}.{declared.name}"

    def _is_map(self, node: SampledName) -> bool:
        is_wide = bool(node.map_values) or len(node.children) > _MIN_MAP_KEYS
        return self._is_json and is_wide and not node.is_repeated and _type_of(node) == _Field.TYPE_MESSAGE

    def _make_map(self, field: _Field, node: SampledName, message: DescriptorProto, full_name: str) -> None:
        entry = message.nested_type.add(name=field.name.title().replace("_", "") + f"{field.number}Entry")
        entry.options.map_entry = True
        entry.field.add(name="key", number=1, type=_Field.TYPE_STRING, label=_Field.LABEL_OPTIONAL)
        values = _merged(SampledName(), chain(filter(None, [node.map_values]), node.children.values()))
        if values.is_repeated or "null" in values.kinds:
            values = SampledName(kinds={"list"})
        self._give_type(entry.field.add(name="value", number=2, label=_Field.LABEL_OPTIONAL), values)
        field.type, field.type_name, field.label = (
            _Field.TYPE_MESSAGE,
            f"{full_name}.{entry.name}",
            _Field.LABEL_REPEATED,
        )

    def _give_type(self, field: _Field, node: SampledName) -> bool:
        """False for a name in text format whose values are of several kinds."""
        code = _type_of(node)
        if code is None and not self._is_json:
            return False
        field.type = code or _Field.TYPE_MESSAGE
        if node.is_repeated and "alone" not in node.kinds:
            field.label = _Field.LABEL_REPEATED
        if code is None:
            field.type_name = f".{struct_pb2.Value.DESCRIPTOR.full_name}"
        elif code == _Field.TYPE_MESSAGE:
            field.type_name = self._message(node)
        elif code == _Field.TYPE_ENUM:
            field.type_name = self._enum(node.words)
        elif not node.kinds - {"alone"}:
            field.options.deprecated = False
        return True
