"""The journal of unsaved edits, which brings them back after a crash."""
