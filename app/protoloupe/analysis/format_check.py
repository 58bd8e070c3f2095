"""Check a format's tables against its schema. A table that names what is not there would just never apply."""

from __future__ import annotations

import pkgutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

from google.protobuf.descriptor import FieldDescriptor

from protoloupe.analysis.models import adapters
from protoloupe.containers import registry as containers
from protoloupe.errors import FormatError, PathError, SchemaError
from protoloupe.schema import catalogue
from protoloupe.schema.model import SchemaProblem, message_in, mistake_in, problem_of
from protoloupe.tree.field_path import FieldPath
from protoloupe.tree.meanings.meaning import KINDS
from protoloupe.tree.summaries.checking import check_path, check_summaries

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor
    from google.protobuf.descriptor_pool import DescriptorPool

    from protoloupe.schema.format_file import FormatFile, Reference, TensorFormat
    from protoloupe.schema.registry import Registry


def withdraw_broken_formats(registry: Registry) -> list[SchemaProblem]:
    """The first mistake in each of the user's formats. Such a format is still detected, but its tables are not used."""
    problems = []
    for format, schema in registry.own_formats.items():
        path = str(format.folder / catalogue.FORMAT_FILE_NAME)
        try:
            check_format(format, schema.pool, registry)
        except SchemaError as error:
            catalogue.set_own(format.folder, None)
            problems.append(problem_of(error, path))
    return problems


def check_format(format: catalogue.Format, pool: DescriptorPool, registry: Registry) -> None:
    """Raises SchemaError, with the file and the key."""
    check_summaries(format, pool)
    try:
        _Checker(pool, registry).check(format.keys)
    except ValueError as error:
        raise mistake_in(format.folder / catalogue.FORMAT_FILE_NAME, error) from None


@contextmanager
def _at(key: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, PathError, FormatError) as error:
        raise ValueError(f"{key}: {error}") from None


class _Checker:
    def __init__(self, pool: DescriptorPool, registry: Registry) -> None:
        self._pool, self._registry = pool, registry

    def check(self, keys: FormatFile) -> None:
        self._check_fields(keys)
        for name, paths in keys.overview.items():
            self._check_routes(f"overview.{name}", name, {title: [path] for title, path in paths.items()})
        for name in keys.signed:
            with _at(f"signed.{name}"):
                self._message(name)
        for at, reference in enumerate(keys.reference):
            self._check_reference(f"reference[{at}]", reference)
        for at, tensor in enumerate(keys.tensor):
            self._check_tensor(f"tensor[{at}]", tensor)
        if keys.model:
            known = sorted(module.name for module in pkgutil.iter_modules(adapters.__path__))
            if keys.model.adapter not in known:
                raise ValueError(f"model.adapter: it must be one of {', '.join(known)}")
            for name, routes in keys.model.main.items():
                self._check_routes("model.main", name, {name: routes})

    def _check_fields(self, keys: FormatFile) -> None:
        for name, kind in keys.kinds.items():
            with _at(f"kinds.{name}"):
                self._field(name)
                if kind not in KINDS and not self._is_enum(kind):
                    raise ValueError(f"{kind} is not an enum's full name, nor one of {', '.join(KINDS)}")
        for key, names in {"embedded": keys.embedded, "hex_in_json": keys.hex_in_json, "weights": keys.weights}.items():
            for name in names:
                with _at(f"{key}.{name}"):
                    if self._field(name).type != FieldDescriptor.TYPE_BYTES:
                        raise ValueError("this is not a bytes field")
        for name, stated in keys.embedded.items():
            *layers, type_name = (part.strip() for part in stated.split(","))
            with _at(f"embedded.{name}"):
                for layer in layers:
                    containers.traits_of(layer)
                if type_name != catalogue.BY_CALL and not self._registry.lookup(type_name):
                    self._message(type_name)

    def _check_reference(self, key: str, reference: Reference) -> None:
        element_key = [f"{reference.to}.{reference.key}"] if reference.key else []
        self._check_routes(key, reference.within, {"to": [reference.to], "key": element_key})
        with _at(f"{key}.fields"):
            for name in reference.fields:
                self._field(name)
        if reference.every < 1:
            raise ValueError(f"{key}.every: it must be 1 or more")

    def _check_tensor(self, key: str, tensor: TensorFormat) -> None:
        single = ("requires", "name", "type", "elsewhere", "location", "offset", "length", "strides")
        routes: dict[str, Iterable[str]] = {name: [getattr(tensor, name)] for name in single}
        shape = [route for way in tensor.shape for route in way.split()]
        routes |= {"shape": shape, "data": tensor.data, "unreadable": tensor.unreadable}
        self._check_routes(key, tensor.message, routes)

    def _check_routes(self, key: str, message_name: str, routes: Mapping[str, Iterable[str]]) -> None:
        with _at(key):
            message = self._message(message_name)
        for inner, alternatives in routes.items():
            with _at(f"{key}.{inner}"):
                for route in alternatives:
                    if route not in ("", "."):
                        check_path(message, FieldPath.parse(route))

    def _message(self, name: str) -> Descriptor:
        if found := message_in(self._pool, name):
            return found
        raise ValueError(f"{name} is not the full name of a message type")

    def _field(self, name: str) -> FieldDescriptor:
        owner_name, _, field_name = name.rpartition(".")
        owner = message_in(self._pool, owner_name)
        if not owner or field_name not in list(owner.fields_by_name):
            raise ValueError(f"{name} is not the full name of a field")
        field: FieldDescriptor = owner.fields_by_name[field_name]
        return field

    def _is_enum(self, name: str) -> bool:
        try:
            return bool(self._pool.FindEnumTypeByName(name))
        except KeyError:
            return False
