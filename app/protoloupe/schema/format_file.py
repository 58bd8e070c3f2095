"""A format's `format.toml`, read into typed values. It is data only: nothing in it runs.

To add a key, add an attribute to `FormatFile`, and a NamedTuple if its value is a table. The annotations say how
each key is read and checked. docs/own-format.md explains the keys.
"""

import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Final, NamedTuple, get_args, get_origin

from protoloupe.schema.catalogue import FORMAT_FILE_NAME
from protoloupe.schema.model import mistake_in

VERSION: Final = 1
_TOML_TYPES: Final = {str: "a string", int: "an integer", bool: "true or false", list: "a list", dict: "a table"}

Choices = Annotated[Sequence[str], "or one"]  # a list of strings, or just the one


class TensorFormat(NamedTuple):
    """A `[[tensor]]` table: where one message type keeps a tensor's shape, element type and data."""

    message: str
    shape: Sequence[str]
    data: Sequence[str] = ()
    requires: str = ""
    name: str = ""
    type: str = ""
    types: Mapping[str, str] = {}
    elsewhere: str = ""
    location: str = ""
    offset: str = ""  # only with this is the data file read
    length: str = ""
    strides: str = ""  # with these, the offset too counts elements and not bytes
    unreadable: Mapping[str, str] = {}
    column_major: bool = False
    packs_bits: bool = False
    repeats_last: bool = False
    field_types: Mapping[str, str] = {}  # by data field, where that alone says what its bytes are
    in_model: bool = False  # the model's graph has its name, and its shape if `shape` is empty


class ModelFormat(NamedTuple):
    """The `[model]` table: the routes to a model's graphs, and from those to their nodes and values."""

    adapter: str
    main: Mapping[str, Choices]
    functions: Choices = ()
    facts: Mapping[str, Choices] = {}
    refusals: Mapping[str, str] = {}
    in_place: bool = False
    shares_names: bool = False  # all graphs have one set of names
    is_sorted: bool = True
    name_pattern: str = ""
    # From a graph
    graph_name: Choices = ("name",)
    nodes: Choices = ()
    inputs: Choices = ()
    outputs: Choices = ()
    implies_outputs: bool = False
    weights: Choices = ()
    weight_name: Choices = ("name",)
    annotations: Choices = ()
    mentions: Choices = ()
    # From a node
    node_name: str = "name"
    operator: str = ""
    domain: str = ""
    node_notes: Choices = ()
    node_inputs: Choices = ()
    first_input: Choices = ()
    node_outputs: Choices = ()
    node_weights: Choices = ()
    subgraphs: Choices = ()
    constants: Mapping[str, Choices] = {}
    constants_are_weights: bool = False
    input_operators: Sequence[str] = ()
    passing_operators: Sequence[str] = ("Identity",)
    without_results: Sequence[str] = ()
    # From a value's declaration
    value_name: Choices = ("name",)
    value_type: Choices = ()
    types: Mapping[str, str] = {}
    types_of: str = ""
    shape_holder: Choices = ()
    dimensions: str = ""
    dimension_size: Choices = ()
    unknown_size: int = 0


class Reference(NamedTuple):
    """A `[[reference]]` table: fields whose values name elements of one list."""

    within: str
    to: str
    fields: Sequence[str]
    key: str = ""
    zero_is_none: bool = False
    every: int = 1
    first: int = 0


class DetectionHints(NamedTuple):
    """A `[detect."TYPE"]` table: what tells files of one root type from other messages of the same shape."""

    needs: Choices = ()
    marks: Choices = ()
    layers: Choices = ()
    partial: bool = False


class FormatFile(NamedTuple):
    """The keys of one `format.toml`."""

    version: int
    title: str
    roots: Sequence[str]
    file_patterns: Sequence[str] = ()
    tie_order: int = 1000
    origin: str = ""
    licence: str = ""
    imports: Sequence[str] = ()
    detect: Mapping[str, DetectionHints] = {}
    signed: Mapping[str, str] = {}
    embedded: Mapping[str, str] = {}
    hex_in_json: Sequence[str] = ()
    enum_numbers_in_json: Sequence[str] = ()
    weights: Sequence[str] = ()
    tensor: Sequence[TensorFormat] = ()
    model: ModelFormat | None = None
    reference: Sequence[Reference] = ()
    kinds: Mapping[str, str] = {}
    overview: Mapping[str, Mapping[str, str]] = {}
    summaries: Mapping[str, Choices] = {}
    names: Mapping[str, Mapping[str, str]] = {}


def read_format_file(folder: Path) -> FormatFile:
    """Raises SchemaError, with the file and the key, for a mistake."""
    path = folder / FORMAT_FILE_NAME
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
        if table.get("version") != VERSION:
            raise ValueError(f"version must be {VERSION}, the only one that this release reads")
        keys: FormatFile = _convert(table, FormatFile, "")
    except (OSError, ValueError, RecursionError) as error:
        raise mistake_in(path, error) from None
    return keys


def _convert(value: Any, annotation: Any, key: str) -> Any:
    """A TOML value as the annotated type."""
    if annotation == Choices:
        return (value,) if isinstance(value, str) else _convert(value, Sequence[str], key)
    container = get_origin(annotation)
    if container is UnionType:  # a table that may be absent
        return _convert(value, get_args(annotation)[0], key)
    expected: type = list if container is Sequence else annotation if annotation in _TOML_TYPES else dict
    found = type(value)
    if found is not expected:
        raise ValueError(f"{key} must be {_TOML_TYPES[expected]}")
    if container is Sequence:
        return tuple(_convert(item, get_args(annotation)[0], f"{key}[{at}]") for at, item in enumerate(value))
    if container is Mapping:
        return {name: _convert(item, get_args(annotation)[1], f"{key}.{name}") for name, item in value.items()}
    if expected is not dict:
        return value
    prefix, known = f"{key}." if key else "", annotation.__annotations__
    if unknown := value.keys() - known.keys():
        raise ValueError(f"{prefix}{min(unknown)} is not a known key")
    if missing := known.keys() - value.keys() - annotation._field_defaults.keys():
        raise ValueError(f"{prefix}{min(missing)} is missing")
    return annotation(**{name: _convert(item, known[name], prefix + name) for name, item in value.items()})
