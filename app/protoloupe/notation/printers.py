"""The tables of names and roles that steer the printing kernels, and the printers of text format and JSON."""

from __future__ import annotations

from array import array
from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Final, NamedTuple

from protoloupe.notation import printer_kernel as kernel
from protoloupe.notation import well_known
from protoloupe.notation.context import JsonOptions, NotationName
from protoloupe.notation.field_names import NamedField, named_layout
from protoloupe.notation.json.printer_kernel import JsonPrinter
from protoloupe.notation.json.scalars import NULL_VALUE, quoted, spell
from protoloupe.notation.text.printer_kernel import TextPrinter
from protoloupe.schema.fields import ANY_TYPE, FieldInfo, MessageLayout
from protoloupe.schema.flat_layout import find_field
from protoloupe.schema.flat_types import FlatTypes, flat_types_of

if TYPE_CHECKING:
    from google.protobuf.descriptor import Descriptor

_TIME_ROLES: Final = {"google.protobuf.Timestamp": kernel.AS_TIMESTAMP, "google.protobuf.Duration": kernel.AS_DURATION}
_TIME_FIELDS: Final = [(1, "seconds", "int64", False), (2, "nanos", "int32", False)]


class Plan(NamedTuple):
    """What a printer is made from. Unlike a printer, it never changes."""

    types: FlatTypes
    arguments: tuple[array[int], array[int], bytes, array[int]]

    @staticmethod
    def of(types: FlatTypes, roles: Mapping[int, int], names: Mapping[int, str]) -> Plan:
        every_role = array("q", [roles.get(row, kernel.ORDINARY) for row in range(len(types.table))])
        packed = types.pack_names({row: name.encode() for row, name in names.items()})
        return Plan(types, (types.table, every_role, *packed))

    def row_of(self, field: FieldInfo) -> int:
        return find_field(self.types.table, self.types.type_rows[field.descriptor.containing_type], field.number)


def type_role(layout: MessageLayout) -> int:
    """What every printer must know about a type."""
    name = layout.descriptor.full_name
    if name in _TIME_ROLES:
        fields = [(field.number, field.name, field.kind, field.is_repeated) for field in layout.declared]
        return _TIME_ROLES[name] if fields == _TIME_FIELDS else kernel.DECLINED
    return kernel.DECLINED if name == ANY_TYPE or layout.is_message_set else kernel.ORDINARY


class Printers:
    """The printers of one piece of writing, made as their types are met. Use them from one thread at a time.

    The text is None where the kernel declines. A `margin` is as in `base_writer.py`.
    """

    def __init__(self, notation: NotationName, options: JsonOptions, *, one_line: bool) -> None:
        self._notation, self._options, self._one_line = notation, options, one_line
        self._by_type: dict[Descriptor, tuple[kernel.Printer, Plan]] = {}

    def for_type(self, descriptor: Descriptor) -> tuple[kernel.Printer, int]:
        """A printer, and the type's row in its table."""
        if descriptor not in self._by_type:
            is_json = self._notation == "json"
            plan = _json_plan(descriptor, self._options) if is_json else _text_plan(descriptor)
            printer: kernel.Printer = (JsonPrinter if is_json else TextPrinter)(*plan.arguments)
            printer.is_one_line = self._one_line
            self._by_type |= dict.fromkeys(plan.types.type_rows, (printer, plan))
        printer, plan = self._by_type[descriptor]
        return printer, plan.types.type_rows[descriptor]

    def _loaded(self, field: FieldInfo, data: bytes) -> tuple[kernel.Printer, int]:
        owner = field.descriptor.containing_type
        printer = self.for_type(owner)[0]
        printer.load(data)
        return printer, self._by_type[owner][1].row_of(field)

    def document(self, descriptor: Descriptor, data: bytes | memoryview) -> str | None:
        printer, row = self.for_type(descriptor)
        printer.load(bytes(data))
        printer.print_root(row, 0)
        return printer.take().decode() or None

    def value(self, field: FieldInfo, payload: bytes, margin: str) -> str | None:
        printer, row = self._loaded(field, payload)
        printer.print_value(row, _indent(margin))
        return _text(printer)

    def elements(
        self, field: FieldInfo, fields: bytes, at: int, margin: str, index: int
    ) -> tuple[str | None, int, int]:
        """Up to the first occurrence that is declined. Also gives its offset and its index."""
        printer, row = self._loaded(field, fields)
        at, index = printer.print_list(row, at, _indent(margin), index)
        return _text(printer), at, index

    def run(self, field: FieldInfo, run: bytes | memoryview, margin: str, index: int) -> tuple[str | None, int]:
        """Also gives the next index."""
        printer, row = self._loaded(field, bytes(run))
        following = printer.print_elements(row, _indent(margin), index)
        return _text(printer), max(following, index)

    def entries(self, field: FieldInfo, fields: bytes, margin: str) -> str | None:
        printer, row = self._loaded(field, fields)
        printer.print_map(row, _indent(margin))
        return _text(printer)

    def split_off_lists(self, descriptor: Descriptor, data: bytes) -> tuple[list[int], bytes] | None:
        """The numbers of the lists that have elements among some usual fields, and the other fields."""
        printer, row = self.for_type(descriptor)
        printer.load(data)
        rows = printer.split_off_lists(row)
        fields = self._by_type[descriptor][1].types.fields
        return None if rows is None else ([fields[each].number for each in rows], printer.take())


def _indent(margin: str) -> int:
    """In steps of two blanks."""
    return len(margin) // 2


def _text(printer: kernel.Printer) -> str | None:
    """Without the comma and the margin at its start, which the writer adds."""
    return printer.take().lstrip(b", \n").decode() or None


def _named_fields(types: FlatTypes) -> dict[int, NamedField]:
    return {
        row: named_layout(field.descriptor.containing_type, {}).fields[field.number]
        for row, field in types.fields.items()
    }


@lru_cache(maxsize=64)
def _text_plan(descriptor: Descriptor) -> Plan:
    types = flat_types_of(descriptor)
    names = {row: value.name for row, value in types.enum_values.items()}
    for row, field in _named_fields(types).items():
        names[row] = field.text_name + (" " if field.kind == "message" else ": ")
    return Plan.of(types, {row: type_role(layout) for row, layout in types.layouts.items()}, names)


@lru_cache(maxsize=64)
def _json_plan(descriptor: Descriptor, options: JsonOptions) -> Plan:
    types = flat_types_of(descriptor)
    names = {row: value.name for row, value in types.enum_values.items()}
    roles = {row: _json_role(layout) for row, layout in types.layouts.items()}
    for row, value in types.enum_values.items():
        if value.type.full_name == NULL_VALUE and not value.number:
            roles[row] = kernel.AS_NULL
    for row, field in _named_fields(types).items():
        names[row] = quoted(field.name_in_json(options.proto_names)) + ": "
        if options.defaults and field.has_json_default:
            names[row + 1] = _default_text(field, options)
        if field.kind == "bytes" and field.is_hex:
            roles[row] = kernel.AS_HEX
        elif (field.enum and (options.enum_numbers or field.is_enum_number)) or (
            field.is_own and field.kind.endswith("64")
        ):
            roles[row] = kernel.AS_NUMBER
    return Plan.of(types, roles, names)


def _default_text(field: NamedField, options: JsonOptions) -> str:
    if field.is_repeated:
        return "{}" if field.is_map else "[]"
    return spell(field, field.default_payload, "0" if field.enum and options.enum_numbers else "")


def _json_role(layout: MessageLayout) -> int:
    """A schema may give a well-known name to a type of another shape, which could recurse without end."""
    name, fields = layout.descriptor.full_name, layout.declared
    if name == well_known.VALUE:
        fits = all(field.oneof and field.message_type is not layout.descriptor for field in fields)
        return kernel.AS_VALUE if fits else kernel.DECLINED
    if name in (well_known.STRUCT, well_known.LIST_VALUE, *well_known.WRAPPERS):
        fits = list(layout.by_number) == [1] and (fields[0].is_repeated or fields[0].kind != "message")
        return kernel.AS_FIELD if fits else kernel.DECLINED
    return type_role(layout) or (kernel.DECLINED if name in well_known.SPECIAL else kernel.ORDINARY)
