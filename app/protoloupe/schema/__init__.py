"""Schemas: bundled, compiled or extracted from code, and ways to look into them."""
