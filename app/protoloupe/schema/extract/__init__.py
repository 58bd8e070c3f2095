"""Schemas recovered from generated code, programs and archives. Sources are only read, never imported or run."""

from protoloupe.schema.extract.findings import Recovered
from protoloupe.schema.extract.search import recover, recover_bytes

__all__ = ["Recovered", "recover", "recover_bytes"]
