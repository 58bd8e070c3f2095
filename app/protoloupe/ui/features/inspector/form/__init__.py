"""The form for a message: a row for each field, which is edited in place."""
