"""Keeping journals of unsaved edits, and offering them back after a crash."""
