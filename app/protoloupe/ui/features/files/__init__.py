"""Opening, saving and exporting, and changes that other programs make to an open file."""

from protoloupe.ui.features.files.external_changes import ExternalChangeHandler

__all__ = ["ExternalChangeHandler"]
