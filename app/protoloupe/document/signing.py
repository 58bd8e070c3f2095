"""Which signatures an edit of a document breaks: those of its layers, and those that its format states."""

from __future__ import annotations

from typing import TYPE_CHECKING

from protoloupe.schema import catalogue

if TYPE_CHECKING:
    from protoloupe.tree.snapshot import Snapshot


def broken_signatures(snapshot: Snapshot) -> str:
    """Words that follow "breaks"; empty for a file that is not signed."""
    message_type = snapshot.decoding.message_type
    own = catalogue.signature_warning(message_type.full_name) if message_type else ""
    return "; and ".join(filter(None, [own, *(layer.signature for layer in snapshot.stack.opened)]))
