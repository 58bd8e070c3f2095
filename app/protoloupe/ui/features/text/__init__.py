"""A document as text format or JSON: the Text view, the dialog for one message, and the editor that both use."""

from protoloupe.ui.features.text.actions import TEXT, edit_in_dialog, source_comments

__all__ = ["TEXT", "edit_in_dialog", "source_comments"]
