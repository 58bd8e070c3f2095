"""The field editor: the panel that describes the selected node and edits its value."""
