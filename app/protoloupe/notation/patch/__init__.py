"""Saving edits into a text, so that its comments and layout stay."""
