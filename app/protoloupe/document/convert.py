"""Write a message or a stream in another form: binary, text format or JSON, inside any layers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from protoloupe import notation
from protoloupe.containers import registry
from protoloupe.containers.stack import Stack, wrap_message
from protoloupe.containers.traits import ContainerKind
from protoloupe.editing.set_from_text import context_of
from protoloupe.errors import FormatError
from protoloupe.index.regions import Layered
from protoloupe.notation.notes import TextNote
from protoloupe.storage.rope import Rope
from protoloupe.tree.list_nodes import StreamNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import DamageNode, Node

Form = Literal["binary", "text", "json"]


class Converted(NamedTuple):
    data: Rope
    losses: list[str]  # what the form cannot hold, and so lacks


def convert(node: Node, to: Form, wrap: Sequence[str] = ()) -> Converted:
    """`wrap` lists layers, outermost first. Unless it has a framing, a stream becomes delimited or JSON Lines."""
    if not isinstance(node, MessageNode | StreamNode):
        raise FormatError(f"{node.path} is not a message or a stream")
    losses = [] if node.parent else _lost(node.snapshot.stack)
    layers = [layer for layer in wrap if not _is_framing(layer) or registry.notation_of([layer]) != to]
    framed = next((at for at, layer in enumerate(layers) if _is_framing(layer)), len(layers))
    if isinstance(node, MessageNode):
        data = _written(node, to, losses, one_line=len(layers) < len(wrap))
        return Converted(wrap_message(data, layers, context_of(node)), losses)
    around_each = layers[framed:] or ([registry.DEFAULT_FRAMING] if to == "binary" else [])
    data = Rope.from_chunks(_records(node, to, around_each, losses))
    return Converted(wrap_message(data, layers[:framed], node.snapshot.decoding.context(node.descriptor)), losses)


def _is_framing(layer: str) -> bool:
    return registry.traits_of(layer).kind is ContainerKind.FRAMING


def _records(stream: StreamNode, to: Form, layers: Sequence[str], losses: list[str]) -> Iterator[bytes]:
    for record in stream.rows():
        if isinstance(record, DamageNode):
            losses.append(f"{record.path}: {record.cause}")
        elif isinstance(record, MessageNode):
            losses += _lost_in_layers(record)
            lost: list[str] = []
            data = _written(record, to, lost, one_line=to == "json")
            losses += [f"{record.path}.{loss}" for loss in lost]
            if to == "text" and not layers:
                yield f"# {record.path}\n".encode()
            yield wrap_message(data, layers, context_of(record)).read()


def _lost(stack: Stack) -> list[str]:
    lost = (each for each in stack.problems if not isinstance(each, TextNote) or each.kind.is_left_out)
    return [each.located if isinstance(each, TextNote) else each.message for each in lost]


def _lost_in_layers(record: MessageNode) -> list[str]:
    enclosure = record.content.enclosure if record.content else None
    lost = [f"{record.path}: {each}" for each in _lost(enclosure.stack)] if isinstance(enclosure, Layered) else []
    is_cut = record.occurrence and record.occurrence.missing
    return [*lost, f"{record.path}.(end): the record is cut off"] if is_cut else lost


def _written(message: MessageNode, to: Form, losses: list[str], one_line: bool) -> Rope:
    if to == "binary":
        return message.payload
    pieces = notation.write_message(message.payload, context_of(message), to, losses=losses, one_line=one_line)
    if one_line:
        return Rope(("".join(pieces) + "\n").encode())
    return Rope.from_chunks(piece.encode() for piece in pieces)
