"""Answers Google's conformance runner with Protoloupe's own readers and writers.

Binary input is opened as a document. Its problems decide a parse error, and the answer is built from the effective
value of each node. JSON and text input goes through the notations' readers first. Google's library handles only the
requests and responses themselves.
"""

import sys
from pathlib import Path

from google.protobuf import message_factory

from protoloupe.containers.encodings.text_json import JsonLayer
from protoloupe.containers.protocols import Context
from protoloupe.document.document import Document, Options
from protoloupe.editing.validation import find_problems
from protoloupe.errors import FormatError, LimitError
from protoloupe.notation import read_message, write_message
from protoloupe.schema.registry import Registry
from protoloupe.storage.rope import Rope
from protoloupe.tree.list_nodes import MapNode, OccurrenceList
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import FieldStatus
from protoloupe.wire import codec


def rebuild(message):
    """A canonical encoding of the values that the nodes give, then of the fields that they mark as unknown."""
    out = bytearray()
    for number in sorted(message.tags_by_number):
        if field := message.declared(number):
            out += _rebuild_field(field, message.child(field))
    for node in _unknown_nodes(message):
        wire_type = node.occurrence.wire_type
        out += codec.encode_field(node.number, wire_type, node.occurrence.content.read())
    return bytes(out)


def _rebuild_field(field, node):
    if not node.is_present:
        return b""
    if isinstance(node, MapNode):
        key_field, value_field = node.key_field, node.value_field
        entries = [
            _encode(key_field, node.key_type.encode(value.place.key))
            + _encode(value_field, _payload(value_field, value))
            for value in node.elements
        ]
        return b"".join(_encode(field, entry) for entry in entries)
    if not field.is_repeated:
        payload = _payload(field, node)
        is_unset = field.scalar and not field.has_presence and payload == field.scalar.encode(field.scalar.default)
        return b"" if is_unset else _encode(field, payload)
    payloads = [_payload(field, element) for element in node.elements]
    if field.is_packed and payloads:
        return codec.encode_field(field.number, codec.LENGTH_DELIMITED, b"".join(payloads))
    return b"".join(_encode(field, payload) for payload in payloads)


def _payload(field, node):
    if field.message_type:
        return rebuild(node)
    if isinstance(node, MessageNode):  # the value of an Any
        return node.payload.read()
    return field.scalar.encode(node.value)


def _encode(field, payload):
    return codec.encode_field(field.number, field.wire_type, payload)


def _unknown_nodes(message):
    found = []
    for row in message.rows():
        is_list = isinstance(row, OccurrenceList) or (row.field and row.field.is_repeated and not row.place.is_single)
        found += [node for node in (row.rows() if is_list else [row]) if node.status is FieldStatus.UNKNOWN]
    nodes = [node.entry or node for node in found]
    return sorted(nodes, key=lambda node: node.occurrence.start)


def answer(request, registry):
    """The name and the value of the response's one field."""
    if request.message_type == "conformance.FailureSet":
        return "protobuf_payload", b""
    context = Context(registry, registry.lookup(request.message_type))
    kind, output = request.WhichOneof("payload"), _enum_name(request, "requested_output_format")
    if context.message_type is None or "JSPB" in (kind[:4].upper(), output):
        return "skipped", "this type or format is not public"
    try:
        if kind == "protobuf_payload":
            data = request.protobuf_payload
        elif _enum_name(request, "test_category") == "JSON_IGNORE_UNKNOWN_PARSING_TEST":
            data = JsonLayer().unwrap(Rope(request.json_payload.encode()), context).data.read()
        else:
            data = read_message(getattr(request, kind), context, kind.removesuffix("_payload"))
    except (FormatError, LimitError) as error:
        return "parse_error", str(error)
    snapshot = Document(Rope(data), Options(registry, request.message_type, layers=())).snapshot
    if damage := [problem.message for problem in find_problems(snapshot) if problem.is_damage]:
        return "parse_error", damage[0]
    data = rebuild(snapshot.root)
    if output == "PROTOBUF":
        return "protobuf_payload", data
    losses = None if request.print_unknown_fields else []
    text = "".join(write_message(Rope(data), context, "json" if output == "JSON" else "text", losses=losses))
    # Google's printers drop unknown fields and the payload of a NaN, and refuse the other losses.
    refused = [loss for loss in losses or () if not any(word in loss for word in ("lacks", "not fit", "NaN"))]
    if refused:
        return "serialize_error", refused[0]
    return "json_payload" if output == "JSON" else "text_payload", text


def _enum_name(message, field):
    return message.DESCRIPTOR.fields_by_name[field].enum_type.values_by_number[getattr(message, field)].name


def main(descriptor_set, tally):
    """`tally` gets a line with the formats of each case, which the runner does not report."""
    sys.setrecursionlimit(20 * codec.MAX_NESTING)  # for `rebuild`
    registry = Registry.load([descriptor_set])
    request_class, response_class = (
        message_factory.GetMessageClass(registry.find_message(f"conformance.Conformance{name}"))
        for name in ("Request", "Response")
    )
    while length := sys.stdin.buffer.read(4):
        request = request_class.FromString(sys.stdin.buffer.read(int.from_bytes(length, "little")))
        name, value = answer(request, registry)
        if request.WhichOneof("payload") and request.message_type != "conformance.FailureSet":
            outcome = f"{request.message_type} skipped" if name == "skipped" else "answered"
            with tally.open("a") as file:
                print(
                    request.WhichOneof("payload"),
                    "to",
                    _enum_name(request, "requested_output_format"),
                    outcome,
                    file=file,
                )
        response = response_class(**{name: value}).SerializeToString()
        sys.stdout.buffer.write(len(response).to_bytes(4, "little") + response)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
