"""Find and replace. The bytes are searched first, and only the fields that hold a hit become nodes."""

from protoloupe.analysis.search.listing import Listed, list_matches
from protoloupe.analysis.search.query import Mode, SearchQuery
from protoloupe.analysis.search.replacing import Replacement, preview, replace_all
from protoloupe.analysis.search.walk import Match, find

__all__ = ["Listed", "Match", "Mode", "Replacement", "SearchQuery", "find", "list_matches", "preview", "replace_all"]
