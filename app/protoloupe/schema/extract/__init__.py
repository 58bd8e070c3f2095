"""Extracts schemas from generated code, programs and archives. Sources are only read, never imported or run."""

from protoloupe.schema.extract.findings import ExtractedSchema
from protoloupe.schema.extract.search import extract_from_bytes, extract_schema

__all__ = ["ExtractedSchema", "extract_from_bytes", "extract_schema"]
