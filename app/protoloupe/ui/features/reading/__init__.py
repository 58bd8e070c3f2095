"""How a document is read: its type, its containers, and the notices about them."""

from protoloupe.ui.features.reading.actions import FIELD_ACTIONS
from protoloupe.ui.features.reading.pickers import change_reading, choose_any_type, takes_reading, type_choices

__all__ = ["FIELD_ACTIONS", "change_reading", "choose_any_type", "takes_reading", "type_choices"]
