"""How a document's bytes are decoded, and the user's overrides for single fields."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Final

from protoloupe.containers.protocols import DEFAULT_MAX_UNPACKED, Context
from protoloupe.detection.verdict import Verdict
from protoloupe.storage.data_files import DataFiles
from protoloupe.tree.field_path import FieldPath, ReadAs
from protoloupe.wire import codec
from protoloupe.wire.scalars import SCALARS, ScalarType

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

    from protoloupe.schema.registry import Registry

MESSAGE: Final = "message"
PACKED: Final = "packed "

# The field numbers from the root to a field. A choice made for one occurrence holds for all with the same numbers.
NumberPath = tuple[int, ...]


@dataclass(frozen=True)
class FieldOverride:
    """The user's choice of type, layers or name for a field.

    `type` is a scalar type's name, "packed " and such a name, "message", a message's full name, or "" to guess.
    """

    type: str = ""
    layers: tuple[str, ...] = ()
    name: str = ""  # the user's name for a field that has no schema

    @property
    def scalar(self) -> ScalarType | None:
        return SCALARS.get(self.type.removeprefix(PACKED))

    @property
    def wire_type(self) -> int:
        """Of a new field that is read this way."""
        return SCALARS[self.type].wire_type if self.type in SCALARS and not self.layers else codec.LENGTH_DELIMITED

    @property
    def steps(self) -> tuple[ReadAs, ...]:
        """As a path spells it."""
        is_named_message = self.type not in ("", MESSAGE) and not self.scalar
        type_words = [f"({self.type})"] if is_named_message else self.type.split()
        return tuple(map(ReadAs, (*self.layers, *type_words)))

    @property
    def path_suffix(self) -> str:
        return str(FieldPath(self.steps))

    def fits(self, wire_type: int) -> bool:
        """A number type fits a length-delimited field too, as a packed list."""
        if wire_type == codec.START_GROUP:
            return not self.scalar and not self.layers
        return wire_type in (codec.LENGTH_DELIMITED, self.wire_type) or not (self.type or self.layers)


@dataclass(frozen=True)
class DecodeOptions:
    """The schemas, root type, overrides and limits with which a snapshot is decoded."""

    registry: Registry
    message_type: Descriptor | None = None
    overrides: Mapping[NumberPath, FieldOverride] = field(default_factory=dict)
    max_unpacked: int = DEFAULT_MAX_UNPACKED
    verdict: Verdict = field(default_factory=Verdict)
    data_files: DataFiles = field(default_factory=DataFiles)  # where the names of data files lead

    def reads_like(self, other: DecodeOptions) -> bool:
        """Whether both give the same fields. A save, for one, changes only where the data files are."""
        return replace(self, data_files=other.data_files) == other

    def context(self, message_type: Descriptor | None, numbers: NumberPath = ()) -> Context:
        """For the containers and notations of a message that lies at this number path."""
        overrides = {
            inner[len(numbers) :]: override.type if override.scalar else MESSAGE
            for inner, override in self.overrides.items()
            if inner[: len(numbers)] == numbers and len(inner) > len(numbers) and override.type and not override.layers
        }
        return Context(self.registry, message_type, self.max_unpacked, readings=overrides)
