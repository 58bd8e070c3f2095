"""Give two documents the same message type, so that they can be compared field by field."""

from dataclasses import replace

from protoloupe.document.document import Document


def read_alike(model: Document, other: Document) -> None:
    """Read the other document as the model's type; or the model as the other's, where only that one has a type."""
    if not model.message_type:
        model, other = other, model
    if model.message_type and model.message_type is not other.message_type:
        other.reread(replace(model.options, type_name=model.message_type.full_name, layers=other.options.layers))
