"""The tree of fields: its rows, model, painting and view."""
