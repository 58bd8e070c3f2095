"""Containers that put other bytes before or after one message."""
