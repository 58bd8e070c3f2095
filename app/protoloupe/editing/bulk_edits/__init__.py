"""Edits of many elements of a list at once, as one streamed rewrite."""
