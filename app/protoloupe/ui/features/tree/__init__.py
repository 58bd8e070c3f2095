"""The tree of fields: its rows, model, painting and view."""

from protoloupe.ui.features.tree.row_editor import row_text

__all__ = ["row_text"]
