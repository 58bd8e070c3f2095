"""Containers that spell bytes or fields as text: base64, hex, decimal, text format and JSON."""
