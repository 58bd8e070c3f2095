"""The form's edits that are more than setting one value."""

from __future__ import annotations

from typing import Final

from protoloupe.document.document import Document
from protoloupe.schema.fields import FieldInfo
from protoloupe.tree.message_node import MessageNode
from protoloupe.tree.nodes import Node
from protoloupe.ui.features.inspector.form.content import type_url_of
from protoloupe.ui.features.inspector.form.outline import chosen_member, packed_message

_TYPE_URL_HOST: Final = "type.googleapis.com"


def choose_member(document: Document, message: Node, first: FieldInfo, name: str) -> None:
    """Set this member of a oneof, which removes the others. With no name, remove them all."""
    current = document.node(message)
    assert isinstance(current, MessageNode)
    if member := current.get(name) if name else None:
        document.add(member)
    elif chosen := chosen_member(current, first):
        document.delete(current.child(chosen))


def choose_packed_type(document: Document, any_node: Node, type_name: str) -> None:
    """Give an Any a type. A value of another known type goes; bytes of no known type stay, to be read as this one."""
    current = document.node(any_node)
    assert isinstance(current, MessageNode) and current.layout
    host, _, old_name = type_url_of(current).rpartition("/")
    if old_name == type_name:
        return
    url = current.child(current.layout.declared[0])
    with document.transaction(f"Set the type of {current.label or 'the Any'}"):
        old = packed_message(current)
        document.set(url, f"{host or _TYPE_URL_HOST}/{type_name}")
        if old and old.is_present:
            retyped = document.node(any_node)
            assert isinstance(retyped, MessageNode)
            document.delete(retyped.child(current.layout.declared[1]))
