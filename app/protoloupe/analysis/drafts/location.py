"""Whether a node's field belongs to a draft schema."""

from pathlib import Path

from protoloupe.schema.draft import draft_file
from protoloupe.tree.nodes import Node


def draft_of(node: Node) -> Path | None:
    """The draft that declares the node's field, or that would."""
    message = node.containing_message and node.containing_message.descriptor
    if not message or message.GetOptions().map_entry:
        return None
    return draft_file(node.snapshot.decoding.registry, message)
