"""What a value means beyond its type: a time, a UUID, an IP address, JSON, or the name of an enum's value.

A `ValueKind` spells a value in its usual form and reads that form back. `likely_meaning` picks the kind for a node:
the one that the catalogue states, or else a guess. A meaning is only shown; what the commands print never has one.
"""

from protoloupe.tree.meanings.kinds import ValueKind
from protoloupe.tree.meanings.meaning import ChosenKinds, Meaning, likely_meaning, possible_meanings, shown_meaning

__all__ = ["ChosenKinds", "Meaning", "ValueKind", "likely_meaning", "possible_meanings", "shown_meaning"]
