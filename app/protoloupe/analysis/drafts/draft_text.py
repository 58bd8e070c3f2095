"""The text of a draft schema, in which one field is changed while the user's comments and layout stay."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final, NamedTuple

from protoloupe.analysis.schema_inference import InferredField
from protoloupe.errors import EditError
from protoloupe.schema.load.source_scan import ProtoToken, heading, tokens_of

_NOT_FIELDS: Final = ("option", "reserved", "extensions")


class FieldStatement(NamedTuple):
    """Where a field is declared in .proto text."""

    tokens: list[ProtoToken]  # from its label or type to its semicolon
    name: ProtoToken
    is_in_oneof: bool


class DraftText:
    """.proto text, and the fields of one message in it, which is named without its package, as `Outer.Inner`."""

    def __init__(self, text: str, message: str) -> None:
        self._text = text
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._tokens = list(tokens_of(text))
        self.fields: dict[int, FieldStatement] = {}
        self.type_names: set[str] = set()
        self._end: int | None = None
        scopes: list[list[str]] = []
        for statement in self._statements():
            words = [each.text for each in statement]
            is_inside = ".".join(each[1] for each in scopes if each[0] != "oneof") == message
            if words[-1] == "{":
                scopes.append([*words, ""][:2])
                self.type_names.update(words[1:2] if words[0] in ("message", "enum") else ())
            elif words[-1] == "}" and scopes:
                if scopes.pop()[0] == "message" and is_inside:
                    self._end = statement[-1].start
            elif is_inside and "=" in words[1:-2] and words[0] not in _NOT_FIELDS:
                at = words.index("=")
                if words[at + 1].isdecimal():
                    self.fields[int(words[at + 1])] = FieldStatement(
                        statement, statement[at - 1], scopes[-1][0] == "oneof"
                    )
        if self._end is None:
            raise EditError(f"the draft no longer has the message {message}")

    def renamed(self, number: int, name: str) -> str:
        old = self.fields[number].name
        return self._text[: old.start] + name + self._text[old.end :]

    def declaring(self, number: int, field: InferredField) -> str:
        """With this in place of the field's declaration, or as the message's last field."""
        text, newline = self._text, self._newline
        line, messages = field.line.partition("  //")[0], "".join(f"\n{each}" for each in field.messages)
        old = self.fields.get(number)
        if not any(each.text == '"proto2"' for each in self._tokens[:4]):
            line = line.removeprefix("optional ").replace(" [packed = true]", "")
            messages = messages.replace("\n  optional ", "\n  ").replace(" [packed = true]", "")
        if old:
            line = line.removeprefix("optional ") if old.is_in_oneof else line
            if old.tokens[0].text == "repeated":  # other samples may repeat it
                line = "repeated " + line.removeprefix("optional ").removeprefix("repeated ")
            text = text[: old.tokens[0].start] + line + text[old.tokens[-1].end :]
        else:
            text = f"{text[: self._end]}  {line}{newline}{text[self._end :]}"
        missing = sorted({*field.imports} - {each.name for each in heading(text)[1]})
        first = next(each.start for each in self._tokens if each.text in ("message", "enum"))
        first = text.rfind(newline * 2, 0, first) + len(newline) if newline * 2 in text[:first] else first
        imports = "".join(f'{newline}import "{each}";{newline}' for each in missing)
        return text[:first] + imports + text[first:] + messages.replace("\n", newline)

    def _statements(self) -> Iterator[list[ProtoToken]]:
        """Runs of tokens that end in `;`, `{` or `}`. Those within a field's options end nothing."""
        statement: list[ProtoToken] = []
        depth = 0
        for token in self._tokens:
            statement.append(token)
            depth += (token.text == "[") - (token.text == "]")
            if not depth and token.text in (";", "{", "}"):
                yield statement
                statement = []
