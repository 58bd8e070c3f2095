"""The field editor: the selected field's value, and all that is known about it."""
