"""What the ONNX standard says of a node's operator, inputs, outputs and attributes, in the model's own opset."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Final

from protoloupe import progress
from protoloupe.tree.field_path import Index
from protoloupe.tree.list_nodes import ListNode
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import Node, ScalarNode

if TYPE_CHECKING:
    from onnx.defs import OpSchema

_NODE: Final = "onnx.NodeProto"
_DEFAULT_DOMAIN: Final = "ai.onnx"  # the same as none
_MAX_OPSET: Final = 2**31 - 1
_OPERATOR_LENGTH: Final = 180
_PART_LENGTH: Final = 42
_SENTENCE_END: Final = re.compile(r"(?<=[.!?;])(?<!e\.g\.)(?<!i\.e\.) ")
_MARKDOWN_LINK: Final = re.compile(r"\[([^]]+)]\([^)]*\)")


def documentation(row: Node) -> str:
    """For a node's `op_type`, or one of its inputs, outputs or attributes. Empty for any other row."""
    is_element = isinstance(row.parent, ListNode)
    member = row.parent if row.parent and is_element else row
    node, name = member.parent, member.field.name if member.field else ""
    if not (isinstance(node, MessageNode) and node.descriptor and node.descriptor.full_name == _NODE):
        return ""
    if name not in (("input", "output", "attribute") if is_element else ("op_type",)) or not (schema := _schema(node)):
        return ""
    if name == "op_type":
        return f"{_opening(schema.doc or '', _OPERATOR_LENGTH)} Since opset {schema.since_version}.".strip()
    if name == "attribute":
        attribute = schema.attributes.get(str(_value(row, "name")))
        return _opening(attribute.description, _PART_LENGTH) if attribute else ""
    step = row.place.steps[-1]
    return _parameter(schema, name == "input", step.position) if isinstance(step, Index) else ""


def _parameter(schema: OpSchema, is_input: bool, position: int) -> str:
    formal = schema.inputs if is_input else schema.outputs
    repeats = bool(formal) and formal[-1].option == schema.FormalParameterOption.Variadic
    if position >= len(formal) and not repeats:
        return f"{schema.name} has no such {'input' if is_input else 'output'}."
    if position >= len(formal):
        return formal[-1].name
    return f"{formal[position].name}: {_opening(formal[position].description, _PART_LENGTH)}".rstrip(": ")


def _schema(node: MessageNode) -> OpSchema | None:
    definitions, domain = progress.slow_import("onnx.defs"), _domain(node)
    try:
        found: OpSchema = definitions.get_schema(str(_value(node, "op_type")), _opset(node, domain), domain)
    except (definitions.SchemaError, TypeError):  # the latter for a name that is not UTF-8
        return None
    return found


def _opset(node: Node, domain: str) -> int:
    """That of the enclosing function or model, and otherwise the latest."""
    around = node.parent
    while around:
        imports = around.get("opset_import") if isinstance(around, MessageNode) else None
        for each in imports.rows() if isinstance(imports, ListNode) else ():
            if _domain(each) == domain and isinstance(version := _value(each, "version"), int):
                return min(max(version, 0), _MAX_OPSET)
        around = around.parent
    return _MAX_OPSET


def _domain(message: Node) -> str:
    domain = str(_value(message, "domain"))
    return "" if domain == _DEFAULT_DOMAIN else domain


def _value(message: Node, name: str) -> object:
    found = message.get(name) if isinstance(message, MessageNode) else None
    return found.value if isinstance(found, ScalarNode) else ""


def _opening(text: str, length: int) -> str:
    """As many whole sentences of the first paragraph as fit."""
    paragraph = _MARKDOWN_LINK.sub(r"\1", " ".join(text.strip().partition("\n\n")[0].split())).replace("`", "")
    kept, *rest = _SENTENCE_END.split(paragraph)
    for sentence in rest:
        if len(kept) + len(sentence) >= length:
            break
        kept += f" {sentence}"
    kept = kept.removesuffix(";")
    return kept if len(kept) <= length else f"{kept[:length].rpartition(' ')[0]}…"
