"""How a document is read: its type, its containers, and the notices about them."""

from protoloupe.ui.features.reading.pickers import change_reading, choose_any_type, takes_reading, type_choices

__all__ = ["change_reading", "choose_any_type", "takes_reading", "type_choices"]
