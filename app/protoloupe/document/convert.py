"""Write a message or a stream in another form: binary, text format or JSON, inside any layers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Literal, NamedTuple

from protoloupe import notation
from protoloupe.containers import registry
from protoloupe.containers.protocols import Context
from protoloupe.containers.stack import Stack, wrap_message
from protoloupe.containers.traits import ContainerKind
from protoloupe.editing.set_from_text import context_of
from protoloupe.errors import FormatError
from protoloupe.index.regions import Layered
from protoloupe.notation.context import PLAIN_JSON, TITLES, JsonOptions
from protoloupe.notation.notes import TextNote
from protoloupe.schema.fields import has_own_names
from protoloupe.storage.rope import Rope
from protoloupe.tree.list_nodes import StreamNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import DamageNode, Node

Form = Literal["binary", "text", "json"]


class Converted(NamedTuple):
    """The whole result of a conversion."""

    data: Rope
    losses: list[str]  # what the form cannot hold, and so lacks


def convert(node: Node, to: Form, wrap: Sequence[str] = ()) -> Converted:
    """All at once. A large result waits in a temporary file."""
    conversion = Conversion(node, to, wrap)
    return Converted(Rope.from_chunks(conversion.chunks()), conversion.losses)


class Conversion:
    """A message or a stream in another form, written as it is asked for.

    `wrap` lists layers, outermost first. Unless it has a framing, a stream becomes delimited or JSON Lines.
    With `by_number`, text format writes the fields that the schema lacks, in place of losing them.
    """

    def __init__(
        self,
        node: Node,
        to: Form,
        wrap: Sequence[str] = (),
        *,
        options: JsonOptions = PLAIN_JSON,
        by_number: bool = False,
    ) -> None:
        if not isinstance(node, MessageNode | StreamNode):
            raise FormatError(f"{node.path} is not a message or a stream")
        own = registry.notation_of(node.snapshot.stack.layers) if has_own_names(node.descriptor) else None
        if own and (registry.notation_of(wrap) or to) != own:
            raise FormatError(
                f"with no schema, {TITLES[own]} can only be written as {TITLES[own]}: "
                "its names have no numbers, and its values no certain types"
            )
        if to == "text" and registry.notation_of([layer for layer in wrap if _is_framing(layer)]) == to:
            to = "binary"  # the framing spells each record
        self._node, self._to, self._options, self._by_number = node, to, options, by_number
        self._layers = [layer for layer in wrap if not _is_framing(layer) or registry.notation_of([layer]) != to]
        self._is_one_line = len(self._layers) < len(wrap)
        self.losses: list[str] = []  # whole once the chunks have run out

    def chunks(self) -> Iterator[bytes]:
        node, layers = self._node, self._layers
        self.losses = [] if node.parent else _lost(node.snapshot.stack)
        if isinstance(node, MessageNode):
            return _wrapped(self._message(node, self.losses, self._is_one_line), layers, context_of(node))
        framed = next((at for at, layer in enumerate(layers) if _is_framing(layer)), len(layers))
        around_each = layers[framed:] or ([registry.DEFAULT_FRAMING] if self._to == "binary" else [])
        context = node.snapshot.decoding.context(node.descriptor)
        return _wrapped(self._records(node, around_each), layers[:framed], context)

    def _records(self, stream: StreamNode, layers: Sequence[str]) -> Iterator[bytes]:
        if self._to == "binary" and list(layers) == [registry.DEFAULT_FRAMING] and stream.has_plain_lines:
            from protoloupe.bulk.lines import delimited_lines

            for line in delimited_lines(stream):
                yield from self._record(line, layers) if isinstance(line, Node) else [line]
            return
        if self._to == "binary" or layers or stream.parent or stream.record_layers or not stream.descriptor:
            for record in stream.rows():
                yield from self._record(record, layers)
            return
        from protoloupe.bulk.printing import printed_elements
        from protoloupe.notation.printers import Printers

        printer, row = Printers(self._to, self._options, one_line=self._to == "json").for_type(stream.descriptor)
        for each in printed_elements(stream, printer, type_row=row):
            yield from self._record(each, layers) if isinstance(each, Node) else [printer.take()]

    def _record(self, record: Node, layers: Sequence[str]) -> Iterator[bytes]:
        if isinstance(record, DamageNode):
            self.losses.append(f"{record.path}: {record.cause}")
        elif isinstance(record, MessageNode):
            self.losses += _lost_in_layers(record)
            lost: list[str] = []
            if self._to == "text" and not layers:
                yield f"# {record.path}\n".encode()
            yield from _wrapped(self._message(record, lost, self._to == "json"), layers, context_of(record))
            self.losses += [f"{record.path}.{loss}" for loss in lost]

    def _message(self, message: MessageNode, losses: list[str], one_line: bool) -> Rope | Iterator[bytes]:
        if self._to == "binary":
            return message.payload
        pieces = notation.write_message(
            message.payload,
            context_of(message),
            self._to,
            losses=losses,
            one_line=one_line,
            by_number=self._by_number,
            options=self._options,
        )
        return (piece.encode() for piece in chain(pieces, ["\n"] if one_line else []))


def _is_framing(layer: str) -> bool:
    return registry.traits_of(layer).kind is ContainerKind.FRAMING


def _wrapped(content: Rope | Iterator[bytes], layers: Sequence[str], context: Context) -> Iterator[bytes]:
    if layers:
        content = wrap_message(content if isinstance(content, Rope) else Rope.from_chunks(content), layers, context)
    return content.chunks("Writing") if isinstance(content, Rope) else content


def _lost(stack: Stack) -> list[str]:
    lost = [each for each in stack.problems if not isinstance(each, TextNote) or each.kind.is_left_out]
    if registry.has_source(stack.layers):  # its notes are about what is no message
        lost = [each for each in lost if each.is_damage]
    return [each.located if isinstance(each, TextNote) else each.message for each in lost]


def _lost_in_layers(record: MessageNode) -> list[str]:
    enclosure = record.content.enclosure if record.content else None
    lost = [f"{record.path}: {each}" for each in _lost(enclosure.stack)] if isinstance(enclosure, Layered) else []
    is_cut = record.occurrence and record.occurrence.missing
    return [*lost, f"{record.path}.(end): the record is cut off"] if is_cut else lost
