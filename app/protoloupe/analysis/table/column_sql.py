"""A table's column as a SQL expression. A column is a path within a row, and counts from 0 where SQL counts from 1."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping

from protoloupe.analysis.query.records import Records
from protoloupe.analysis.query.shapes import fields_of
from protoloupe.analysis.query.sql_text import quote_text, spelled_name
from protoloupe.analysis.query.untyped import given_names
from protoloupe.analysis.table.cells import Column
from protoloupe.bulk.columns.arrow_arrays import is_timestamp
from protoloupe.errors import QueryError
from protoloupe.schema.fields import FieldInfo
from protoloupe.tree.field_path import Index, Key, Name, Number, Step, Subscript, unquoted
from protoloupe.tree.list_nodes import MapNode
from protoloupe.tree.overrides import NumberPath


def column_sql(records: Records, column: Column) -> str:
    """Raises QueryError for a column that SQL cannot see, such as an unknown field or the inside of an Any."""
    if column.fact:
        return spelled_name(records.fact_names[column.fact])
    if feature := _feature_name(records, column):
        return spelled_name(feature)
    steps, fields, parts = deque(column.field_path.steps), records.fields, []
    if isinstance(records.items, MapNode) or records.message_type is None:
        steps.appendleft(Name("value"))
    given = given_names(records.items)
    numbers: NumberPath = ()
    while steps:
        step = steps.popleft()
        name, field = _field_at(step, fields)
        if field is None:
            break
        numbers += (field.number,)
        part = spelled_name(given.get(numbers, name))
        if not field.is_repeated and steps and steps[0] == Index.of(0):  # with no schema, a message that no row repeats
            steps.popleft()
        if field.is_repeated and steps:
            # With no schema, a field that this row has once is a list if any row repeats it.
            subscript = steps.popleft() if isinstance(steps[0], Subscript) else Index.of(0)
            if field.is_map and field.message_type:
                key, field = fields_of(field.message_type).values()
                part += f"[{_key_sql(subscript, key)}]"
            elif isinstance(subscript, Index):
                part += f"[{subscript.position + 1}]"
        parts.append(part)
        if not steps:
            return ".".join(parts)
        fields = fields_of(field.message_type) if field.message_type and not is_timestamp(field) else {}
    raise QueryError(f"the column {column.path or 'value'} is no field of the rows' own type, so SQL cannot see it")


def _field_at(step: Step, fields: Mapping[str, FieldInfo]) -> tuple[str, FieldInfo | None]:
    return next(((name, field) for name, field in fields.items() if _names(step, field, name)), ("", None))


def _names(step: Step, field: FieldInfo, sql_name: str) -> bool:
    return step in (Name(field.name), Number(field.number)) or step == Name(sql_name) == Name("value")


def _key_sql(step: Step, key: FieldInfo) -> str:
    assert isinstance(step, Subscript)
    return quote_text(unquoted(step.text)) if key.kind == "string" else step.text


def _feature_name(records: Records, column: Column) -> str | None:
    """The name of the tf.Example feature that the column shows, if that is a plain column in SQL."""
    features, steps = records.features, column.field_path.steps
    if not features or not column.key or not records.message_type:
        return None
    holder, name = features.holder_in(records.message_type), column.key[1]
    taken = {each.lower() for each in (*records.fields, records.index_name, *records.facts)}
    if not holder or steps[0] != Name(holder.name) or name.lower() in taken or not name.isprintable():
        return None
    found = features.named([name.encode()]) if any(isinstance(step, Key) for step in steps) else []
    return name if found and len(found[0].kinds) == 1 else None
