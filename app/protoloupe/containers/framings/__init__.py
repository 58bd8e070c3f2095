"""Containers that cut their bytes into records."""
