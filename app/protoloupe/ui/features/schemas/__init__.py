"""Schemas in the window: their sources, the browser, and export."""

from protoloupe.ui.features.schemas.actions import SHOW_DEFINITION, definition_of
from protoloupe.ui.features.schemas.dropped_paths import is_schema_source, yields_schema
from protoloupe.ui.features.schemas.sources import load_sources, sources_of

__all__ = ["SHOW_DEFINITION", "definition_of", "is_schema_source", "load_sources", "sources_of", "yields_schema"]
