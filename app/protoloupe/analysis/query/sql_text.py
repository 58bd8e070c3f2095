"""A user's SQL, parsed by DuckDB: the check that it only reads, and the columns that it mentions."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Final, NamedTuple

import duckdb

from protoloupe.errors import QueryError

TABLE: Final = "records"
SAFE_SETTINGS: Final[dict[str, Any]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
}

# Other table functions read files, run SQL from a string or change settings.
_TABLE_FUNCTIONS: Final = ("unnest", "range", "generate_series", "repeat", "json_each", "json_tree")
_READING_NODES: Final = ("SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE", "CTE_NODE")
_ONLY_SELECT: Final = f"only one SELECT statement can be run, on the table {TABLE}"
# Quoted text matches first, with an empty group.
_COMPARED_WORD: Final = re.compile(r"""'[^']*'|"[^"]*"|(?<![.\w])(\w+)\s*(?:[=<>]|!=|\b(?:like|in|is)\b)""", re.I)
_BEFORE_COMPARISON: Final = ("not", "null", "true", "false", "and", "or", "where")
_Json = dict[str, Any]


class Step(NamedTuple):
    """One step of a reference to a value: `.name`, `['name']`, or with no name any other subscript."""

    name: str
    is_subscript: bool = False


Chain = tuple[Step, ...]


@dataclass
class Mentions:
    """What a statement may read: more than it does, but never less."""

    chains: list[Chain] = field(default_factory=list)  # each from a column's name on
    names: Counter[str] = field(default_factory=Counter)  # every name in them, in lower case
    has_star: bool = False  # it takes columns without naming them


def quote_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def spelled_name(name: str) -> str:
    """As a user would type it: in quotes only where it needs them."""
    is_plain = re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) and name.lower() not in _keywords()
    return name if is_plain else quote_name(name)


def quote_text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def mentions_in(sql: str) -> Mentions:
    """Raises QueryError unless the text is one statement that only reads."""
    nodes = list(_nodes(_parse(sql)))
    tables = [node for node in nodes if node.get("type") == "BASE_TABLE"]
    own_tables = _own_tables(nodes)
    for node in nodes:
        _require_reading(node, own_tables)
    aliases = {TABLE, *(node["alias"].lower() for node in tables if node.get("alias"))}
    found = Mentions(has_star=any(_takes_all(node, aliases) for node in nodes))
    inner = {id(node["children"][0]) for node in nodes if _is_extraction(node)}
    for chain in (chain for node in nodes if id(node) not in inner for chain in _chains(node)):
        found.names.update(step.name.lower() for step in chain)
        starts = [0, *(at + 1 for at, step in enumerate(chain) if step.name.lower() in aliases)]
        found.chains += [chain[start:] for start in starts if start < len(chain)]
        found.has_star |= bool(chain) and len(chain) in starts
    return found


def expression(text: str, what: str = "a condition") -> str:
    """The text in brackets, to stand in a statement. Raises QueryError unless it is exactly one expression."""
    text = text.strip().removesuffix(";")
    if not text:
        raise QueryError(f"expected {what} in SQL, found nothing")
    _parse(f"SELECT {text}")  # so its own brackets match, and it cannot close ours
    try:
        _parse(f"SELECT ({text}\n)")
    except QueryError as error:
        raise QueryError(f"expected {what} in SQL, with nothing after it: {error}") from None
    return f"({text}\n)"


def keeps_row_order(sql: str) -> bool:
    return not any(node.get("class") in ("WINDOW", "SUBQUERY") for node in _nodes(_parse(sql)))


def spreads_rows(sql: str) -> bool:
    """Whether the outermost select list unnests a list, and so has any number of rows for one record."""
    pending = list(_parse(sql)["node"]["select_list"])
    while pending:
        node = pending.pop()
        if node.get("function_name", "").lower() in ("unnest", "unlist"):
            return True
        pending += [] if node.get("class") == "SUBQUERY" else _children(node)
    return False


def with_column(sql: str, name: str) -> str | None:
    """The statement with one more column of the table, last. None where that could change its rows."""
    statement = _parse(sql)
    node = statement["node"]
    if node["type"] != "SELECT_NODE" or node["from_table"]["type"] != "BASE_TABLE" or node["cte_map"]["map"]:
        return None
    is_distinct = any(each["type"] == "DISTINCT_MODIFIER" for each in node["modifiers"])
    if is_distinct or node["group_expressions"] or node["aggregate_handling"] != "STANDARD_HANDLING":
        return None
    node["select_list"] += _parse(f"SELECT {quote_name(name)}")["node"]["select_list"]
    return _written(statement)


def renamed(sql: str, rename: Callable[[list[str]], list[str]]) -> str:
    """The statement with other names in its references. `rename` gets those of one, from a column's on."""
    statement = _parse(sql)
    for node in reversed(list(_nodes(statement))):  # inner references first
        if node.get("class") == "COLUMN_REF":
            node["column_names"] = rename(node["column_names"])
        elif node.get("type") == "STRUCT_EXTRACT" and (chains := _chains(node)):
            names = [step.name for step in chains[0] if not step.is_subscript]
            node["children"][1]["literal"]["text"] = rename(names)[-1]
    return _written(statement) or sql


def _written(statement: _Json) -> str | None:
    tree = json.dumps({"error": False, "statements": [statement]})
    with _parser().cursor() as cursor:
        try:
            return str(cursor.execute(f"SELECT json_deserialize_sql({quote_text(tree)})").fetchall()[0][0])
        except duckdb.Error:
            return None


@cache
def _keywords() -> frozenset[str]:
    with _parser().cursor() as cursor:
        rows = cursor.execute("SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category != 'unreserved'")
        return frozenset(word for (word,) in rows.fetchall())


@cache
def _parser() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={**SAFE_SETTINGS, "threads": 1, "enable_external_access": False})


def _parse(sql: str) -> _Json:
    if "\0" in sql or sql != sql.encode(errors="replace").decode():
        raise QueryError("the SQL holds a NUL, or bytes that are not UTF-8")
    with _parser().cursor() as cursor:
        # As a parameter, the text would make DuckDB import pandas to look at its type.
        ((text,),) = cursor.execute(f"SELECT json_serialize_sql({quote_text(sql)})").fetchall()
    try:
        parsed = json.loads(text)
    except RecursionError:
        raise QueryError("the SQL is nested too deeply") from None
    if parsed["error"] and parsed["error_type"] == "parser":
        raise QueryError(f"bad SQL: {parsed['error_message']}{_keyword_hint(sql)}")
    if parsed["error"] or len(parsed["statements"]) != 1:
        raise QueryError(_ONLY_SELECT)
    statement: _Json = parsed["statements"][0]
    return statement


def _keyword_hint(sql: str) -> str:
    """Fields are often called `offset`, `order` or `from`, and DuckDB's message does not say why that fails."""
    for word in _COMPARED_WORD.findall(sql):
        if word.lower() in _keywords() and word.lower() not in _BEFORE_COMPARISON:
            return f". {word} is a word of SQL: for a field, write {quote_name(word)}"
    return ""


def _children(node: _Json) -> list[_Json]:
    found, pending = [], list(node.values())
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            found.append(value)
        elif isinstance(value, list):
            pending += value
    return found


def _nodes(top: _Json) -> Iterator[_Json]:
    pending = [top]
    while pending:
        yield (node := pending.pop())
        pending += _children(node)


def _own_tables(nodes: list[_Json]) -> set[str]:
    """Ours, and those that a WITH names."""
    return {TABLE, *(each["key"].lower() for node in nodes for each in node.get("cte_map", {}).get("map", ()))}


def _require_reading(node: _Json, tables: set[str]) -> None:
    kind = node.get("type")
    if "cte_map" in node and kind not in _READING_NODES:
        raise QueryError(_ONLY_SELECT)
    if kind == "BASE_TABLE" and node["table_name"].lower() not in tables:
        raise QueryError(f"there is no table {node['table_name']!r}: a query reads only the table {TABLE}")
    if kind == "TABLE_FUNCTION" and (name := node["function"].get("function_name", "")).lower() not in _TABLE_FUNCTIONS:
        raise QueryError(f"{name}() is not allowed: a query reads only the table {TABLE}")


def _takes_all(node: _Json, aliases: set[str]) -> bool:
    if node.get("class") == "STAR":
        return node.get("relation_name", "").lower() in ("", *aliases)
    return (
        node.get("class") == "POSITIONAL_REFERENCE"
        or node.get("type") in ("PIVOT", "SHOW_REF")
        or node.get("ref_type") == "NATURAL"
        or (node.get("type") == "BASE_TABLE" and bool(node.get("column_name_alias")))
    )


def _is_extraction(node: _Json) -> bool:
    return node.get("type") in ("STRUCT_EXTRACT", "ARRAY_EXTRACT")


def _chains(node: _Json) -> list[Chain]:
    steps: Chain = ()
    while _is_extraction(node):
        literal = node["children"][1].get("literal", {})
        name = literal["text"] if literal.get("kind") == "STRING" else ""
        steps, node = (Step(name, node["type"] == "ARRAY_EXTRACT"), *steps), node["children"][0]
    if node.get("class") == "COLUMN_REF":
        return [(*map(Step, node["column_names"]), *steps)]
    names = [[name] for name in (*node.get("using_columns", ()), node.get("relation_name")) if name]
    if node.get("class") == "FUNCTION":  # as in `name.upper()`
        names.append(node["qualified_name"]["path"][:-1])
    return [tuple(map(Step, each)) for each in names if each] + ([steps] if steps else [])
