"""The list of a document's problems."""

from protoloupe.ui.features.problems.pane import ProblemsPane

__all__ = ["ProblemsPane"]
