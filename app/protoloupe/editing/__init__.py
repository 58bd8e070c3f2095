"""Edits: the commands, the one gate that they pass, their history, and making them again on other bytes."""
