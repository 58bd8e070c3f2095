"""The two notations, and what their readers and writers are told about the message at hand."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Final, Literal, NamedTuple, Protocol

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

    from protoloupe.schema.registry import Registry

NotationName = Literal["text", "json"]
TITLES: Final = {"text": "text format", "json": "JSON"}

# For fields with no schema, by their path of numbers: a scalar type's name, "message" or "packed <scalar type>".
Readings = Mapping[tuple[int, ...], str]


class JsonOptions(NamedTuple):
    """The usual options of ProtoJSON."""

    proto_names: bool = False
    defaults: bool = False  # write the fields without presence even where they are unset
    enum_numbers: bool = False


PLAIN_JSON: Final = JsonOptions()


class TypeContext(Protocol):
    """The type of a message, and the registry that knows what an Any in it holds."""

    @property
    def registry(self) -> Registry: ...

    @property
    def message_type(self) -> Descriptor | None: ...

    @property
    def readings(self) -> Readings: ...
