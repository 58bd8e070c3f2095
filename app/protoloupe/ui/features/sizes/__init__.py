"""Sizes in the window: a sortable table beside a treemap."""
